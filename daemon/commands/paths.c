/* Paths depend on the type that is asked about, so a worker finds them in the graph each time. */
#include "daemon/command.h"
#include "daemon/server.h"
#include "daemon/workers.h"
#include "store/snapshots.h"

struct search {
    struct request *request;
    struct worker *worker;
    json_t *result;
};

static void end_search(void *context, json_t *found, const struct error *error)
{
    struct search *search = context;
    json_object_update(search->result, found);
    search->request->on_abandon = NULL;
    request_done(search->request, search->result, error);
    json_decref(search->result);
    free(search);
}

static void on_abandon(struct request *request)
{
    struct search *search = request->state;
    worker_cancel(search->worker);
    end_search(search, NULL, &SHUTTING_DOWN);
}

static json_t *read_snapshot(struct store *reader, void *context)
{
    const struct request *request = context;
    return json_pack("{so?}", "snapshot", snapshot_json(reader, request->snapshots.items[0]));
}

static void on_snapshot_read(void *context, json_t *result, const struct error *error)
{
    struct request *request = context;
    struct search *search = request->state =
        xmemdup(&(struct search){request, NULL, json_incref(result)}, sizeof *search);
    if (error) {
        end_search(search, NULL, error);
    } else if (request->abandoned) {
        on_abandon(request);
    } else {
        request->on_abandon = on_abandon;
        request_progress(request, "following the references from the roots");
        json_t *arguments = json_pack("{sO sI}", "type", json_object_get(request->arguments, "type"), "top",
                                      (json_int_t)request_top(request));
        search->worker = worker_start_on_graph(request->snapshots.items[0], "paths", arguments, (struct cursor){0},
                                               NULL, (struct worker_handler){.done = end_search, .context = search});
    }
}

static void run_paths(struct request *request)
{
    struct error error;
    if (*json_string_or(request->arguments, "type", "")) {
        store_read(request->caller, read_snapshot, on_snapshot_read, request);
        return;
    }
    error_set(&error, OUTCOME_USAGE, "paths needs --type PATTERN; gcdump-cli report lists the types");
    request_done(request, NULL, &error);
}

static const struct command paths_command = {
    .name = "paths", .access = EVERYONE_THEIR_OWN, .snapshots = ONE_SNAPSHOT, .needs = NEEDS_NAMES, .run = run_paths};
REGISTER_COMMAND(paths_command);
