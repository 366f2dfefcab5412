/* Answers {"snapshots": [...], "failures": [{"error", "outcome"}]}, or for a dry run {"forecasts": ...}, with one item
 * for each target in turn. With a single target, its failure is the request's. */
#include "daemon/collect/forecast.h"
#include "daemon/collect/queue.h"
#include "daemon/command.h"
#include "daemon/server.h"
#include "proto/control.h"
#include "store/naming.h"

struct round {
    struct request *request;
    size_t next_target;
    struct ticket *ticket;
    json_t *result;
};

static void take_next(struct round *round);

static void end_round(struct round *round, const struct error *error)
{
    request_done(round->request, round->result, error);
    json_decref(round->result);
    free(round);
}

static void on_progress(void *context, const char *text)
{
    const struct round *round = context;
    request_progress(round->request, "%s", text);
}

static void on_collected(void *context, json_t *snapshot, const struct error *error)
{
    struct round *round = context;
    round->ticket = NULL;
    if (error && round->request->targets.count == 1) {
        end_round(round, error);
        return;
    }
    if (error)
        json_array_append_new(json_object_get(round->result, "failures"), control_error(error));
    else
        json_array_append(json_object_get(round->result, "snapshots"), snapshot);
    take_next(round);
}

static void on_forecast(void *context, const struct forecast *forecast, const struct error *cause)
{
    struct round *round = context;
    const struct target *target = round->request->targets.items[round->next_target - 1];
    if (forecast) {
        json_t *item = forecast_json(target, forecast);
        json_set_text(item, "refusal", cause ? cause->message : NULL);
        json_array_append_new(json_object_get(round->result, "forecasts"), item);
    }
    if (cause) {
        struct error error;
        error_set(&error, cause->outcome, "%s collect from %s: %s", forecast ? "would refuse to" : "cannot",
                  target_title(target).text, cause->message);
        json_array_append_new(json_object_get(round->result, "failures"), control_error(&error));
    }
    take_next(round);
}

static void on_abandon(struct request *request)
{
    struct round *round = request->state;
    if (!round->ticket)
        return;
    struct error error;
    error_set(&error, OUTCOME_FAILED, "%s",
              server.is_stopping ? SHUTTING_DOWN.message : "interrupted: the client went away");
    collect_withdraw(round->ticket, error.message);
    end_round(round, &error);
}

static void take_next(struct round *round)
{
    struct request *request = round->request;
    if (round->next_target == request->targets.count || request->abandoned) {
        end_round(round, NULL);
        return;
    }
    struct target *target = request->targets.items[round->next_target++];
    if (json_bool_at(request->arguments, "dry_run"))
        forecast_start(target, request->arguments, on_forecast, round);
    else
        round->ticket =
            collect_request(target, request->arguments, (struct ticket_handler){on_progress, on_collected, round});
}

static void run_collect(struct request *request)
{
    const char *label = json_string_at(request->arguments, "label");
    struct error error;
    if (label && !label_is_valid(label, &error)) {
        request_done(request, NULL, &error);
        return;
    }
    struct round *round = request->state = xcalloc(1, sizeof *round);
    round->request = request;
    round->result = json_pack("{s[] s[] s[]}", "snapshots", "forecasts", "failures");
    request->on_abandon = on_abandon;
    take_next(round);
}

static const struct command collect_command = {
    .name = "collect", .access = EVERYONE_THEIR_OWN, .targets = ONE_TARGET, .run = run_collect};
REGISTER_COMMAND(collect_command);
