#include "daemon/collect/collection.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/units.h"
#include "daemon/collect/attempt.h"
#include "daemon/collect/failure.h"
#include "daemon/collect/forecast.h"
#include "daemon/log.h"
#include "daemon/server.h"
#include "daemon/target/port.h"

#define MOST_ATTEMPTS 4
#define RETRY_NO_WALK_MS 500
#define WATCH_INTERVAL_MS 10
#define LEAST_DEFAULT_TIMEOUT_MS 120000
#define WIND_DOWN_DEADLINE_MS 30000
/* A process that exits ends its sessions first, so a broken stream waits this long to be told apart from an exit. */
#define EXIT_GRACE_MS 200

static struct {
    struct target *target;
    json_t *options;
    struct collection_handler handler;
    struct forecast forecast;
    size_t services_told;
    bool walk_was_announced;

    enum {
        FORECASTING,
        ANNOUNCING,
        ATTEMPTING,
        PAUSING,
        FINISHED
    } stage;
    struct attempt *attempt;
    struct ingest *ingest;
    struct attempt_result last;
    int attempts;
    bool is_committing, is_answered, has_failed;
    json_t *snapshot; /* stored, but held back until the sessions are over */
    struct error error;

    struct event *watch_timer, *next_timer;
    double deadline_ms, timeout_ms, pause_ms;
    int64_t time_ms, peak_anonymous_bytes;
    struct vitals vitals_before;
} current;

static void answer(json_t *snapshot, const struct error *error)
{
    current.is_answered = true;
    current.handler.answered(snapshot, error);
}

static void end_if_finished(void);

static void on_failure_recorded(void)
{
    current.is_committing = false;
    if (!current.is_answered)
        answer(NULL, &current.error);
    end_if_finished();
}

/* Written before the answer unless that is urgent, so that `status` lists what the user was just told. */
static void record_failure(void)
{
    current.has_failed = false;
    current.is_committing = true;
    report_failed_collection(current.target, &current.error, current.pause_ms, on_failure_recorded);
}

static void end_if_finished(void)
{
    if (current.stage != FINISHED || current.is_committing)
        return;
    if (current.has_failed) {
        record_failure();
        return;
    }
    if (current.snapshot)
        answer(current.snapshot, NULL);
    json_decref(current.snapshot);
    ingest_abandon(current.ingest);
    event_clear(&current.watch_timer);
    event_clear(&current.next_timer);
    target_release(current.target);
    json_decref(current.options);
    struct collection_handler handler = current.handler;
    memset(&current, 0, sizeof current);
    handler.over();
}

static void set_failure(const struct error *cause)
{
    if (current.has_failed || current.is_answered || current.snapshot)
        return;
    current.has_failed = true;
    error_set(&current.error, cause->outcome, "%s %s: %s",
              cause->outcome == OUTCOME_REFUSED ? "refused to collect from" : "cannot collect from",
              target_title(current.target).text, cause->message);
}

static void finish(void)
{
    current.stage = FINISHED;
    if (current.walk_was_announced)
        SERVICES_CALL(after_walk, current.target, current.pause_ms);
    end_if_finished();
}

static void on_committed(void *context, json_t *snapshot, const struct error *error)
{
    (void)context;
    current.is_committing = false;
    if (error) {
        set_failure(error);
    } else {
        log_event(LOG_INFO, "snapshot %lld of %s: %s objects, paused for %s", (long long)json_int_at(snapshot, "id"),
                  target_title(current.target).text, format_count(json_int_at(snapshot, "objects")).text,
                  format_duration(current.pause_ms).text);
        /* A port that the client listens on goes when it exits, and the last sessions are stopped through it. */
        if (current.target->port && current.target->port != port_of_daemon())
            current.snapshot = json_incref(snapshot);
        else
            answer(snapshot, NULL);
    }
    end_if_finished();
}

static void set_unless_zero(json_t *facts, const char *key, int64_t value)
{
    json_object_set_new(facts, key, value ? json_integer(value) : json_null());
}

/* What the worker says never stands in for what the daemon knows. */
static void commit(const json_t *worker_facts)
{
    const struct plan *plan = &current.forecast.plan;
    const struct vitals *before = &current.vitals_before;
    json_t *facts = json_is_object(worker_facts) ? json_deep_copy(worker_facts) : json_object();
    json_set_int(facts, "time_ms", current.time_ms);
    json_set_text(facts, "label", json_string_at(current.options, "label"));
    json_set_text(facts, "recipe", recipe_name(plan->recipe));
    json_object_set_new(facts, "pause_ms", json_real(current.pause_ms));
    json_object_set_new(facts, "predicted_pause_ms", plan->is_blind ? json_null() : json_real(plan->pause_ms));
    set_unless_zero(facts, "predicted_extra_bytes", plan->extra_bytes);
    set_unless_zero(facts, "rss_bytes", before->rss_bytes);
    set_unless_zero(facts, "anonymous_bytes", before->anonymous_bytes);
    set_unless_zero(facts, "limit_bytes", current.forecast.circumstances.headroom.limit_bytes);
    json_object_set_new(facts, "extra_bytes",
                        current.target->folder >= 0
                            ? json_integer(MAX(current.peak_anonymous_bytes - before->anonymous_bytes, 0))
                            : json_null());
    SERVICES_CALL(walked, current.target, facts);
    current.is_committing = true;
    current.handler.progress("storing the snapshot");
    struct ingest *ingest = current.ingest;
    current.ingest = NULL;
    ingest_publish(ingest, facts, current.target, on_committed, NULL);
}

static void on_attempt_progress(void *context, const char *text)
{
    (void)context;
    current.handler.progress(text);
}

static void on_attempt_decided(void *context, const struct attempt_result *result)
{
    (void)context;
    current.pause_ms += result->pause_ms;
    current.last = *result;
    if (result->end == ATTEMPT_WHOLE)
        commit(result->facts);
}

/* Plans again, if another attempt could go better and the budget has room for it. */
static bool may_try_again(void)
{
    struct forecast *forecast = &current.forecast;
    enum attempt_end end = current.last.end;
    if (current.has_failed || current.attempts == MOST_ATTEMPTS || end == ATTEMPT_FAILED)
        return false;
    forecast->circumstances.must_stream |= end == ATTEMPT_OVERFLOWED;
    forecast->circumstances.is_busy |= end != ATTEMPT_NO_WALK;
    struct error refusal;
    struct plan plan;
    if (!plan_collection(&forecast->circumstances, &plan, &refusal) ||
        current.pause_ms + plan.pause_ms > plan.max_pause_ms ||
        (end == ATTEMPT_OVERFLOWED && plan.recipe == forecast->plan.recipe))
        return false;
    forecast->plan = plan;
    return true;
}

static void on_attempt_over(void *context)
{
    (void)context;
    current.attempt = NULL;
    if (current.last.end == ATTEMPT_WHOLE || current.has_failed) {
        finish();
        return;
    }
    current.stage = PAUSING;
    enum attempt_end end = current.last.end;
    timer_start(current.next_timer, end == ATTEMPT_NO_WALK  ? RETRY_NO_WALK_MS
                                    : end == ATTEMPT_FAILED ? EXIT_GRACE_MS
                                                            : 0);
}

static void start_attempt(void)
{
    const struct plan *plan = &current.forecast.plan;
    current.stage = ATTEMPTING;
    current.attempts++;
    current.time_ms = wall_ms();
    ingest_discard_chunks(current.ingest);
    current.attempt =
        attempt_start(current.target, plan, current.options, plan->max_pause_ms - current.pause_ms, current.ingest,
                      (struct attempt_handler){on_attempt_progress, on_attempt_decided, on_attempt_over, NULL});
}

static void on_next_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    if (may_try_again()) {
        log_event(LOG_NOTICE, "trying %s again: %s", target_title(current.target).text, current.last.error.message);
        start_attempt();
    } else {
        set_failure(&current.last.error);
        finish();
    }
}

static void tell_next_service(void)
{
    while (!current.has_failed && __start_services + current.services_told < __stop_services) {
        const struct service *service = __start_services[current.services_told++];
        if (service->before_walk) {
            service->before_walk(current.target, tell_next_service);
            return;
        }
    }
    if (current.has_failed)
        finish();
    else
        start_attempt();
}

void collection_cancel(const struct error *reason)
{
    if (!collection_can_be_joined())
        return;
    set_failure(reason);
    current.deadline_ms =
        monotonic_ms() + MIN(WIND_DOWN_DEADLINE_MS + 2 * current.forecast.plan.pause_ms, LEAST_DEFAULT_TIMEOUT_MS);
    if (current.attempt)
        attempt_cancel(current.attempt, reason);
    answer(NULL, &current.error);
}

bool collection_can_be_joined(void)
{
    return current.target && !current.is_answered && !current.is_committing && !current.has_failed && !current.snapshot;
}

static void on_watch_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    timer_start(current.watch_timer, WATCH_INTERVAL_MS);
    struct error error;
    bool is_running = target_check_running(current.target, &error);
    current.peak_anonymous_bytes = MAX(current.peak_anonymous_bytes, current.target->process.vitals.anonymous_bytes);
    if (is_running && monotonic_ms() < current.deadline_ms)
        return;
    if (is_running)
        error_set(&error, OUTCOME_FAILED, "timed out after %s; allow longer with --timeout",
                  format_duration(current.timeout_ms).text);
    if (is_running && collection_can_be_joined()) {
        collection_cancel(&error);
        return;
    }
    if (!current.is_committing)
        set_failure(&error);
    if (current.attempt)
        attempt_abort(current.attempt, &error);
}

static void on_forecast(void *context, const struct forecast *forecast, const struct error *error)
{
    (void)context;
    if (error)
        set_failure(error);
    if (!forecast || current.has_failed) {
        finish();
        return;
    }
    current.forecast = *forecast;
    current.vitals_before = current.target->process.vitals;
    current.peak_anonymous_bytes = 0;
    if (!json_has(current.options, "timeout")) {
        current.deadline_ms += 10 * forecast->plan.pause_ms;
        current.timeout_ms += 10 * forecast->plan.pause_ms;
    }
    current.ingest = ingest_new(target_record(current.target), false);
    current.stage = ANNOUNCING;
    current.walk_was_announced = true;
    tell_next_service();
}

void collection_start(struct target *target, json_t *options, struct collection_handler handler)
{
    current.target = target_retain(target);
    current.options = json_incref(options);
    current.handler = handler;
    current.timeout_ms = json_has(options, "timeout") ? json_number_at(options, "timeout") : LEAST_DEFAULT_TIMEOUT_MS;
    current.deadline_ms = monotonic_ms() + current.timeout_ms;
    current.next_timer = timer_new(on_next_timer, NULL);
    current.watch_timer = timer_new(on_watch_timer, NULL);
    timer_start(current.watch_timer, WATCH_INTERVAL_MS);
    forecast_start(target, options, on_forecast, NULL);
}
