#include "daemon/collect/attempt.h"

#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "daemon/collect/recipes.h"
#include "daemon/collect/sweep.h"
#include "daemon/server.h"
#include "daemon/target/background_gc.h"
#include "daemon/target/session.h"
#include "daemon/workers.h"

#define STREAMING_DEADLINE_MS 5000
/* Events come up to 100 ms late, so this sees at least as long of the application's collections. */
#define LISTEN_MS 200
/* Longer than the young collections that interrupt a background one. */
#define QUIET_MS 25
#define CALM_LOOK_MS 5
#define CALM_DEADLINE_MS 10000
#define LAST_WORDS_DEADLINE_MS 1000

struct attempt {
    struct target *target;
    struct plan plan;
    uint64_t extra_keywords;
    double budget_ms;
    struct ingest *ingest;
    struct attempt_handler handler;

    const struct step *step;
    bool step_has_begun;
    double step_began_ms;
    struct session *sessions[SESSION_COUNT];
    struct sweep sweep;
    struct worker *worker;
    bool worker_has_last_stream;
    struct event *timer;
    struct background_gc_watch collector;

    /* As the worker has reported. */
    json_t *sighting;
    bool overflowed;

    bool has_failed, is_over_budget, is_decided;
    struct attempt_result result;
};

static void schedule(struct attempt *attempt)
{
    timer_start(attempt->timer, 0);
}

static void set_failure(struct attempt *attempt, enum attempt_end end, const struct error *error)
{
    if (!attempt->has_failed && !attempt->is_decided) {
        attempt->result.end = end;
        attempt->result.error = *error;
    }
    attempt->has_failed = true;
    schedule(attempt);
}

static bool is_in_state(const struct attempt *attempt, enum session_name name, enum session_state state)
{
    return attempt->sessions[name] && attempt->sessions[name]->state == state;
}

/* While a forced collection is pending, the runtime serves no command, and walks the heap after each of the
 * application's own. Only the end of both other sessions takes the keyword that makes it do so. */
static void cut_walks_short(struct attempt *attempt)
{
    if (!is_in_state(attempt, TRIGGER, SESSION_STARTING) && !is_in_state(attempt, TRIGGER, SESSION_STOPPING))
        return;
    session_cut(attempt->sessions[LISTENER]);
    session_cut(attempt->sessions[FLUSH]);
}

static void check_walks(struct attempt *attempt)
{
    const json_t *seen = attempt->sighting;
    int64_t wasted = json_int_at(seen, "wasted_walks");
    bool is_kept = json_bool_at(seen, "kept");
    double pause_ms = json_number_at(seen, "pause_ms");
    struct error error;
    if (is_kept ? pause_ms > attempt->budget_ms && json_int_at(seen, "walks") > wasted + 2
                : wasted && pause_ms + pause_ms / (double)wasted > attempt->budget_ms) {
        error_set(&error, OUTCOME_REFUSED,
                  "its own collections kept being walked too, and the limit is %s; try when it allocates less, or "
                  "raise --max-pause",
                  format_duration(attempt->plan.max_pause_ms).text);
        attempt->is_over_budget = true;
        set_failure(attempt, ATTEMPT_FAILED, &error);
        cut_walks_short(attempt);
    } else if (!is_kept && wasted && json_bool_at(seen, "background_gc") &&
               is_in_state(attempt, TRIGGER, SESSION_STARTING)) {
        error_set(&error, OUTCOME_FAILED,
                  "a background collection kept the runtime walking its heap again and again, so the attempt was cut "
                  "short; try when it allocates less");
        set_failure(attempt, ATTEMPT_STORMED, &error);
        cut_walks_short(attempt);
    }
}

static void on_worker_event(void *context, const json_t *event, struct cursor data)
{
    struct attempt *attempt = context;
    if (json_has(event, "chunk") && attempt->has_failed)
        return;
    if (ingest_take(attempt->ingest, event, data))
        return;
    if (json_bool_at(event, "overflowed")) {
        attempt->overflowed = true;
        return;
    }
    json_decref(attempt->sighting);
    attempt->sighting = json_incref((json_t *)event);
    if (json_int_at(event, "objects")) {
        char *text = xasprintf("reading its heap: %s objects", format_count(json_int_at(event, "objects")).text);
        attempt->handler.progress(attempt->handler.context, text);
        free(text);
    }
    check_walks(attempt);
    schedule(attempt);
}

static void lose_worker(struct attempt *attempt)
{
    attempt->worker = NULL;
    for (int name = 0; name < SESSION_COUNT; name++)
        if (attempt->sessions[name])
            session_drain(attempt->sessions[name]);
    schedule(attempt);
}

static void on_worker_done(void *context, json_t *facts, const struct error *cause)
{
    struct attempt *attempt = context;
    lose_worker(attempt);
    if (!cause) {
        attempt->result.facts = json_incref(facts);
        return;
    }
    struct error error = *cause;
    enum attempt_end end = ATTEMPT_FAILED;
    if (attempt->overflowed) {
        end = ATTEMPT_OVERFLOWED;
        error_set(&error, OUTCOME_FAILED, "events were lost: %s (%s); try when the machine is less busy%s",
                  cause->message, format_size(attempt->plan.buffer_mib * MIB).text,
                  attempt->plan.headroom_bytes < 2 * GIB ? ", or give the process more headroom" : "");
    } else if (json_bool_at(attempt->sighting, "heap_ended") && !json_int_at(attempt->sighting, "walks")) {
        end = ATTEMPT_NO_WALK;
        error_set(&error, OUTCOME_FAILED,
                  "the runtime did not walk its heap: it may be suspended in start-up, waiting for another tool");
    }
    set_failure(attempt, end, &error);
    /* With no one to count the walks, none is risked that can be avoided. */
    if (attempt->plan.is_busy)
        cut_walks_short(attempt);
}

static void on_session_changed(void *context)
{
    struct attempt *attempt = context;
    const struct step *step = attempt->step;
    struct session *session = attempt->sessions[step->session];
    if (session->has_failed) {
        set_failure(attempt, ATTEMPT_FAILED, &session->error);
    } else if (step->action == START && step->role != STREAM_UNREAD && attempt->worker) {
        attempt->worker_has_last_stream |= step->is_last_stream;
        worker_send(attempt->worker, json_pack("{si sb}", "role", step->role, "last", step->is_last_stream),
                    session_lend_stream(session));
    }
    schedule(attempt);
}

static void start_session(struct attempt *attempt, const struct step *step)
{
    struct session_request request = step->request;
    if (step->role == STREAM_HEAP) {
        request.buffer_mib = attempt->plan.buffer_mib;
        request.keywords |= attempt->extra_keywords;
    } else if (request.buffer_mib > attempt->plan.buffer_mib) {
        request.buffer_mib = attempt->plan.buffer_mib;
    }
    if (request.keywords & KEYWORD_COLLECT)
        attempt->handler.progress(attempt->handler.context, "pausing it for a collection and a heap walk");
    attempt->sessions[step->session] = session_start(attempt->target, &request, on_session_changed, attempt);
}

/* Returns true once `deadline_ms` have passed since the step began, and otherwise comes back then. */
static bool has_waited(struct attempt *attempt, double deadline_ms)
{
    double left_ms = attempt->step_began_ms + deadline_ms - monotonic_ms();
    if (left_ms > 0)
        timer_start(attempt->timer, left_ms);
    return left_ms <= 0;
}

static bool await_streaming(struct attempt *attempt)
{
    if (attempt->has_failed || json_bool_at(attempt->sighting, "streaming"))
        return true;
    if (!has_waited(attempt, STREAMING_DEADLINE_MS))
        return false;
    struct error error;
    error_set(&error, OUTCOME_FAILED,
              "the runtime sent no event within %s, so no walk was asked for; it may be suspended in start-up",
              format_duration(STREAMING_DEADLINE_MS).text);
    set_failure(attempt, ATTEMPT_FAILED, &error);
    return true;
}

static bool await_calm(struct attempt *attempt, bool begins)
{
    if (attempt->has_failed || !attempt->plan.is_busy)
        return true;
    if (begins)
        attempt->collector = background_gc_watch_begin(attempt->target->folder, attempt->target->runtime_major);
    /* The collector's threads start with its first collection. .NET 3.1 does not name them. */
    if (!attempt->collector.threads.count && attempt->target->folder >= 0 && attempt->target->runtime_major >= 5)
        return true;
    bool is_quiet = background_gc_quiet_ms(&attempt->collector) >= QUIET_MS;
    bool is_in_background_gc = json_bool_at(attempt->sighting, "background_gc");
    double waited_ms = monotonic_ms() - attempt->step_began_ms;
    if (waited_ms >= (is_quiet && !is_in_background_gc ? LISTEN_MS : CALM_DEADLINE_MS))
        return true;
    if (is_in_background_gc)
        attempt->handler.progress(attempt->handler.context, "waiting for its background collection to end");
    timer_start(attempt->timer, CALM_LOOK_MS);
    return false;
}

/* Returns true when the step is over. */
static bool take_step(struct attempt *attempt)
{
    const struct step *step = attempt->step;
    bool begins = !attempt->step_has_begun;
    attempt->step_has_begun = true;
    if (begins)
        attempt->step_began_ms = monotonic_ms();
    switch (step->action) {
    case SWEEP:
        return sweep_advance(&attempt->sweep, attempt->timer, attempt->has_failed);
    case START:
        if (begins && !attempt->has_failed)
            start_session(attempt, step);
        return !is_in_state(attempt, step->session, SESSION_STARTING);
    case STOP:
        if (is_in_state(attempt, step->session, SESSION_OPEN))
            session_stop(attempt->sessions[step->session]);
        return !is_in_state(attempt, step->session, SESSION_STOPPING);
    case AWAIT_STREAMING:
        return await_streaming(attempt);
    case AWAIT_CALM:
        return await_calm(attempt, begins);
    case AWAIT_WORKER:
        /* After a failure it is kept only for its count of the pauses. */
        if (attempt->worker && attempt->has_failed &&
            has_waited(attempt, LAST_WORDS_DEADLINE_MS * attempt->worker_has_last_stream)) {
            worker_cancel(attempt->worker);
            lose_worker(attempt);
        }
        return !attempt->worker;
    default:
        return false;
    }
}

static void decide(struct attempt *attempt)
{
    struct attempt_result *result = &attempt->result;
    result->pause_ms = json_number_at(attempt->sighting, "pause_ms");
    /* Before .NET 10 a stop forces a collection, after its own stream has ended and before its reply. */
    const struct session *single = attempt->sessions[SINGLE];
    double ended_ms = json_number_at(attempt->sighting, "heap_ended_ms");
    if (single && ended_ms > 0)
        result->pause_ms += fmax(single->stopped_ms - ended_ms, 0);
    /* Said only now, as walks go on for a while after the cut. */
    if (attempt->is_over_budget && result->error.outcome == OUTCOME_REFUSED)
        error_set(&result->error, OUTCOME_REFUSED, "gave up after %s of pauses: %s",
                  format_duration(result->pause_ms).text, result->error.message);
    attempt->is_decided = true;
    attempt->handler.decided(attempt->handler.context, result);
}

static void advance(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct attempt *attempt = context;
    while (take_step(attempt)) {
        attempt->step++;
        attempt->step_has_begun = false;
    }
    bool is_over = attempt->step->action == END;
    if (!attempt->is_decided && (is_over || (attempt->result.facts && !attempt->has_failed)))
        decide(attempt);
    if (!is_over)
        return;
    struct attempt_handler handler = attempt->handler;
    for (int name = 0; name < SESSION_COUNT; name++)
        session_free(attempt->sessions[name]);
    event_free(attempt->timer);
    background_gc_watch_end(&attempt->collector);
    json_decref(attempt->sighting);
    json_decref(attempt->result.facts);
    free(attempt);
    handler.over(handler.context);
}

struct attempt *attempt_start(struct target *target, const struct plan *plan, const json_t *options, double budget_ms,
                              struct ingest *ingest, struct attempt_handler handler)
{
    struct attempt *attempt = xmalloc(sizeof *attempt);
    *attempt = (struct attempt){.target = target,
                                .plan = *plan,
                                .extra_keywords = json_bool_at(options, "generations") ? KEYWORD_SURVIVAL : 0,
                                .budget_ms = budget_ms,
                                .ingest = ingest,
                                .handler = handler,
                                .step = recipe_steps(plan->recipe, target->runtime_major),
                                .sweep = {target, &attempt->sessions[SWEEPER], on_session_changed, attempt},
                                .timer = timer_new(advance, attempt)};
    attempt->worker =
        worker_start("collect", json_deep_copy(options), (struct cursor){0}, NULL,
                     (struct worker_handler){.event = on_worker_event, .done = on_worker_done, .context = attempt});
    schedule(attempt);
    return attempt;
}

void attempt_cancel(struct attempt *attempt, const struct error *reason)
{
    set_failure(attempt, ATTEMPT_FAILED, reason);
}

void attempt_abort(struct attempt *attempt, const struct error *reason)
{
    set_failure(attempt, ATTEMPT_FAILED, reason);
    for (int name = 0; name < SESSION_COUNT; name++)
        if (attempt->sessions[name])
            session_cut(attempt->sessions[name]);
}
