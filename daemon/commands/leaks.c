/* Chooses the life to judge, waits for the analyses that it lacks, and then asks for the verdict. */
#include "daemon/command.h"
#include "daemon/leaks/analyser.h"
#include "daemon/leaks/verdict.h"
#include "daemon/offload.h"
#include "heap/trend.h"
#include "store/analyses.h"
#include "store/lives.h"
#include "store/snapshots.h"

static json_t *give_verdict(struct store *reader, void *context)
{
    const struct request *request = context;
    json_t *filter = request_filter(request);
    struct life_choice choice = life_choose(reader, filter, FEWEST_SNAPSHOTS);
    json_t *result = verdict_of_life(reader, choice.chosen, json_int_at(filter, "since_ms"));
    json_object_set_new(result, "other_pids", life_replicas(reader, choice.chosen, filter));
    json_decref(filter);
    if (!result)
        return NULL;
    bool has_unjudged = !choice.is_other_life && choice.newest != json_int_at(json_object_get(result, "to"), "id");
    json_object_set_new(result, "newer_snapshot", has_unjudged ? snapshot_json(reader, choice.newest) : json_null());
    json_object_set_new(result, "newer_process",
                        choice.is_other_life ? snapshot_json(reader, choice.newest) : json_null());
    struct error why;
    ARRAY_EACH(snapshot, &request->snapshots)
        if (!analysis_exists(reader, *snapshot, &why))
            json_set_text(result, "no_analysis", why.message);
    keep_top_rows(request, result, "suspects");
    keep_top_rows(request, result, "largest");
    return result;
}

static json_t *find_unanalysed(struct store *reader, void *context)
{
    struct request *request = context;
    json_t *filter = request_filter(request);
    struct life life;
    life_load(reader, life_choose(reader, filter, FEWEST_SNAPSHOTS).chosen, json_int_at(filter, "since_ms"), &life);
    ARRAY_EACH(moment, &life)
        if (!moment->is_analysed)
            ARRAY_PUSH(&request->snapshots, moment->snapshot);
    ARRAY_FREE(&life);
    json_decref(filter);
    return NULL;
}

static void on_analysed(struct request *request)
{
    store_read(request->caller, give_verdict, request_done, request);
}

static void on_unanalysed_found(void *request, json_t *result, const struct error *error)
{
    if (error)
        request_done(request, result, error);
    else
        analyser_await(request, on_analysed);
}

static void run_leaks(struct request *request)
{
    store_read(request->caller, find_unanalysed, on_unanalysed_found, request);
}

static const struct command leaks_command = {.name = "leaks", .access = EVERYONE_THEIR_OWN, .run = run_leaks};
REGISTER_COMMAND(leaks_command);
