/* The commands series, which is `collect --every D --count N`, and cancel. A series belongs to the daemon from the
 * start. Its request only waits for the first snapshot of each target, and answers as collect does, with "series". */
#include <inttypes.h>
#include <math.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/units.h"
#include "daemon/collect/queue.h"
#include "daemon/command.h"
#include "daemon/log.h"
#include "daemon/server.h"
#include "proto/control.h"
#include "store/naming.h"

#define LONGEST_SERIES 1000
#define SHORTEST_INTERVAL_MS 100
#define LONGEST_INTERVAL_MS (7 * 86400000LL)
#define MOST_FAILURES_IN_A_ROW 3
/* However short the interval, the process runs for this many times as long as it was paused. */
#define LEAST_RUN_A_PAUSE 4

struct series {
    TAILQ_ENTRY(series) siblings;
    struct target *target;
    json_t *options;
    int64_t taken, failures;
    double due_ms;
    struct event *timer;
    struct ticket *ticket;
    struct request *request; /* while it waits for the first snapshot; its state is the result */
};

static TAILQ_HEAD(, series) all_series = TAILQ_HEAD_INITIALIZER(all_series);

static json_t *series_json(const struct series *series)
{
    return json_pack("{si so sI sI sI sI}", "pid", target_pid(series->target), "process",
                     json_text(series->target->process.name), "taken", (json_int_t)series->taken, "count",
                     (json_int_t)json_int_at(series->options, "count"), "every_ms",
                     (json_int_t)json_int_at(series->options, "every"), "next_in_ms",
                     (json_int_t)fmax(series->due_ms - monotonic_ms(), 0));
}

static void answer_request(struct series *series, json_t *snapshot, const struct error *error)
{
    struct request *request = series->request;
    if (!request)
        return;
    series->request = NULL;
    json_t *result = request->state;
    if (error) {
        json_array_append_new(json_object_get(result, "failures"), control_error(error));
    } else {
        json_array_append(json_object_get(result, "snapshots"), snapshot);
        json_array_append_new(json_object_get(result, "series"), series_json(series));
    }
    TAILQ_FOREACH(series, &all_series, siblings)
        if (series->request == request)
            return;
    request_done(request, result, request->targets.count == 1 ? error : NULL);
    json_decref(result);
}

static void end_series(struct series *series, const char *reason)
{
    struct error error;
    error_set(&error, OUTCOME_FAILED, "the series of %s ended after %" PRId64 " of %" PRId64 " snapshots: %s",
              target_title(series->target).text, series->taken, json_int_at(series->options, "count"), reason);
    log_event(LOG_INFO, "%s", error.message);
    TAILQ_REMOVE(&all_series, series, siblings);
    answer_request(series, NULL, &error);
    if (series->ticket)
        collect_withdraw(series->ticket, reason);
    event_free(series->timer);
    target_release(series->target);
    json_decref(series->options);
    free(series);
}

static void on_progress(void *context, const char *text)
{
    const struct series *series = context;
    if (series->request)
        request_progress(series->request, "%s", text);
}

static void on_collected(void *context, json_t *snapshot, const struct error *error)
{
    struct series *series = context;
    series->ticket = NULL;
    series->taken += !error;
    series->failures = error ? series->failures + 1 : 0;
    series->due_ms = fmax(series->due_ms + json_number_at(series->options, "every"),
                          monotonic_ms() + LEAST_RUN_A_PAUSE * json_number_at(snapshot, "pause_ms"));
    answer_request(series, snapshot, error);
    bool has_exited = series->target->folder >= 0 && process_read_vitals(series->target->folder).has_exited;
    if (error && (!series->taken || series->failures == MOST_FAILURES_IN_A_ROW || has_exited))
        end_series(series, error->message);
    else if (series->taken == json_int_at(series->options, "count"))
        end_series(series, "it is complete");
    else
        timer_start(series->timer, series->due_ms - monotonic_ms());
}

static char *numbered_label(const char *label, int64_t number)
{
    return xasprintf("%s-%" PRId64, label, number);
}

static void on_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct series *series = context;
    json_t *options = json_copy(series->options);
    if (json_string_at(options, "label")) {
        char *label = numbered_label(json_string_at(options, "label"), series->taken + 1);
        json_set_text(options, "label", label);
        free(label);
    }
    series->ticket =
        collect_request(series->target, options, (struct ticket_handler){on_progress, on_collected, series});
    json_decref(options);
}

static struct series *series_of(const struct target *target)
{
    struct series *series = TAILQ_FIRST(&all_series);
    while (series && !targets_are_same(series->target, target))
        series = TAILQ_NEXT(series, siblings);
    return series;
}

static void on_abandon(struct request *request)
{
    struct series *series;
    TAILQ_FOREACH(series, &all_series, siblings)
        if (series->request == request)
            series->request = NULL;
    json_decref(request->state);
    request_done(request, NULL, &SHUTTING_DOWN);
}

static bool check_series(const struct request *request, struct error *error)
{
    int64_t every = json_int_at(request->arguments, "every"), count = json_int_at(request->arguments, "count");
    if (every < SHORTEST_INTERVAL_MS || every > LONGEST_INTERVAL_MS)
        return fail_usage(error, "--every must be from %s to %s", format_duration(SHORTEST_INTERVAL_MS).text,
                          format_duration(LONGEST_INTERVAL_MS).text);
    if (count < 1 || count > LONGEST_SERIES)
        return fail_usage(error, "--count must be from 1 to %d; for more, write a rule: see gcdumpd.conf(5)",
                          LONGEST_SERIES);
    ARRAY_EACH(target, &request->targets)
        if (series_of(*target))
            return fail(error, "%s has a series under way; end it with gcdump-cli cancel %d",
                        target_title(*target).text, target_pid(*target));
    const char *label = json_string_at(request->arguments, "label");
    char *longest = label ? numbered_label(label, count) : NULL;
    bool is_valid = !label || label_is_valid(longest, error);
    free(longest);
    return is_valid;
}

static void run_series(struct request *request)
{
    struct error error;
    if (!check_series(request, &error)) {
        request_done(request, NULL, &error);
        return;
    }
    request->state = json_pack("{s[] s[] s[]}", "snapshots", "failures", "series");
    request->on_abandon = on_abandon;
    ARRAY_EACH(target, &request->targets) {
        struct series *series = xmalloc(sizeof *series);
        *series = (struct series){.target = target_retain(*target),
                                  .options = json_deep_copy(request->arguments),
                                  .due_ms = monotonic_ms(),
                                  .timer = timer_new(on_due, series),
                                  .request = request};
        TAILQ_INSERT_TAIL(&all_series, series, siblings);
        timer_start(series->timer, 0);
    }
}

static void run_cancel(struct request *request)
{
    json_t *cancelled = json_array();
    ARRAY_EACH(target, &request->targets) {
        struct series *series = series_of(*target);
        if (!series)
            continue;
        json_array_append_new(cancelled, series_json(series));
        end_series(series, "it was cancelled");
    }
    request_finish(request, json_pack("{so}", "cancelled", cancelled));
}

static const struct command series_command = {
    .name = "series", .access = EVERYONE_THEIR_OWN, .targets = ONE_TARGET, .run = run_series};
static const struct command cancel_command = {
    .name = "cancel", .access = EVERYONE_THEIR_OWN, .targets = ONE_TARGET, .run = run_cancel};
REGISTER_COMMAND(series_command);
REGISTER_COMMAND(cancel_command);

static void end_all_series(void)
{
    for (struct series *series = TAILQ_FIRST(&all_series), *next; series; series = next) {
        next = TAILQ_NEXT(series, siblings);
        end_series(series, SHUTTING_DOWN.message);
    }
}

static bool has_series(void)
{
    return !TAILQ_EMPTY(&all_series);
}

static void add_series(struct caller caller, json_t *status)
{
    json_t *rows = json_array();
    const struct series *series;
    TAILQ_FOREACH(series, &all_series, siblings)
        if (caller_may_access(caller, series->target->process.uid))
            json_array_append_new(rows, series_json(series));
    json_object_set_new(status, "series", rows);
}

static const struct service series_service = {.stop = end_all_series, .is_busy = has_series, .status = add_series};
REGISTER_SERVICE(series_service);
