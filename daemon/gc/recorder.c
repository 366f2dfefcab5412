#include "daemon/gc/recorder.h"

#include <sys/queue.h>

#include "base/clock.h"
#include "base/units.h"
#include "daemon/gc/session.h"
#include "daemon/server.h"
#include "daemon/target/identify.h"
#include "daemon/target/session.h"
#include "daemon/workers.h"
#include "store/recordings.h"

#define ANSWER_DEADLINE_MS 10000
/* A process that exits ends its sessions first. */
#define EXIT_GRACE_MS 200
#define MOST_RECORDINGS_A_PROCESS 4
#define LARGEST_RECORDING (256 * MIB)
#define LARGEST_BACKLOG (4 * MIB)

struct recording {
    LIST_ENTRY(recording) siblings;
    struct request *request;
    struct target *target;
    struct session_request wanted;
    struct session *session;
    struct worker *worker;
    struct event *step_timer, *answer_timer, *end_timer;
    unsigned streams_open, writes;
    json_t *description; /* NULL until the first session has opened */
    int64_t id;          /* the writer's, until `writes` is 0 */
    int64_t rows_not_sent;
    double began_ms;
    bool is_ending, worker_was_told;
    bool has_cause; /* to end early; with no `description`, to fail */
    struct error cause;
};

static LIST_HEAD(, recording) recordings;
static struct target *walked_target;
static void (*proceed_with_walk)(void);

static void schedule(struct recording *recording)
{
    timer_start(recording->step_timer, 0);
}

/* `cause` is NULL when the time is up. */
static void end(struct recording *recording, const char *cause)
{
    if (cause && !recording->has_cause)
        error_set(&recording->cause, OUTCOME_FAILED, "%s", cause);
    recording->has_cause |= cause != NULL;
    recording->is_ending = true;
    schedule(recording);
}

static bool is_being_walked(const struct recording *recording)
{
    return walked_target && targets_are_same(walked_target, recording->target);
}

static void let_walk_proceed_if_clear(void)
{
    struct recording *recording;
    LIST_FOREACH(recording, &recordings, siblings)
        if (recording->session && is_being_walked(recording))
            return;
    void (*proceed)(void) = proceed_with_walk;
    proceed_with_walk = NULL;
    if (proceed)
        proceed();
}

/* The store */

struct batch {
    struct recording *recording;
    json_t *collections;
    struct buffer log;
    int64_t duration_ms;
};

static void on_written(struct recording *recording, const struct error *error)
{
    recording->writes--;
    if (error)
        end(recording, error->message);
    schedule(recording);
}

static json_t *write_beginning(struct store *writer, void *context)
{
    struct recording *recording = context;
    return recording_json(writer, recording->id = recording_begin(writer, recording->description));
}

static void on_beginning_written(void *context, json_t *row, const struct error *error)
{
    struct recording *recording = context;
    if (error) {
        json_decref(recording->description);
        recording->description = NULL;
    } else {
        request_send(recording->request, json_pack("{sO}", "recording", row), NULL, 0);
    }
    on_written(recording, error);
}

static json_t *write_batch(struct store *writer, void *context)
{
    const struct batch *batch = context;
    return json_integer(recording_extend(writer, batch->recording->id, cursor_over(batch->log.items, batch->log.count),
                                         batch->collections, batch->duration_ms));
}

static void on_batch_written(void *context, json_t *bytes, const struct error *error)
{
    struct batch *batch = context;
    if (json_integer_value(bytes) > LARGEST_RECORDING)
        end(batch->recording, "it reached the limit of 256 MiB for one recording");
    on_written(batch->recording, error);
    json_decref(batch->collections);
    ARRAY_FREE(&batch->log);
    free(batch);
}

static json_t *write_end(struct store *writer, void *context)
{
    const struct recording *recording = context;
    recording_end(writer, recording->id, recording->has_cause ? recording->cause.message : NULL);
    return json_pack("{sI sI}", "id", (json_int_t)recording->id, "rows_not_sent", (json_int_t)recording->rows_not_sent);
}

static void conclude(void *context, json_t *result, const struct error *cause)
{
    struct recording *recording = context;
    struct error error;
    if (cause)
        error_set(&error, cause->outcome, "%s record %s: %s",
                  cause->outcome == OUTCOME_REFUSED ? "refused to" : "cannot", target_title(recording->target).text,
                  cause->message);
    else
        error_set(&error, OUTCOME_FAILED, "the daemon was shut down; recording %lld is kept", (long long)recording->id);
    LIST_REMOVE(recording, siblings);
    request_done(recording->request, result, cause || server.is_stopping ? &error : NULL);
    event_clear(&recording->step_timer);
    event_clear(&recording->answer_timer);
    event_clear(&recording->end_timer);
    json_decref(recording->description);
    free(recording);
}

/* The worker */

static void on_worker_event(void *context, const json_t *event, struct cursor data)
{
    struct recording *recording = context;
    if (json_has(event, "store") && recording->description) {
        struct batch *batch = xmalloc(sizeof *batch);
        *batch = (struct batch){recording, json_deep_copy(json_object_get(event, "store")),
                                .duration_ms = (int64_t)(monotonic_ms() - recording->began_ms)};
        buffer_put(&batch->log, data.next, data.left);
        recording->writes++;
        store_write(write_batch, on_batch_written, batch);
    } else if (json_has(event, "rows") && request_backlog(recording->request) > LARGEST_BACKLOG) {
        recording->rows_not_sent += json_int_at(event, "count");
    } else if (json_has(event, "rows")) {
        request_send(recording->request, json_incref((json_t *)event), data.next, data.left);
    } else if (json_has(event, "stream_ended") && !--recording->streams_open && recording->session &&
               recording->session->state == SESSION_OPEN) {
        timer_start(recording->answer_timer, EXIT_GRACE_MS);
    }
}

static void on_worker_done(void *context, json_t *result, const struct error *error)
{
    (void)result;
    struct recording *recording = context;
    recording->worker = NULL;
    if (recording->session)
        session_drain(recording->session);
    end(recording, error ? error->message : NULL);
}

/* Sessions */

static void begin(struct recording *recording)
{
    const json_t *arguments = recording->request->arguments;
    json_t *description = recording->description = target_record(recording->target);
    json_set_int(description, "time_ms", wall_ms());
    json_set_int(description, "allocations", json_bool_at(arguments, "allocations"));
    json_set_int(description, "detail", json_bool_at(arguments, "detail"));
    recording->began_ms = monotonic_ms();
    timer_start(recording->end_timer, json_number_at(arguments, "duration"));
    recording->writes++;
    store_write(write_beginning, on_beginning_written, recording);
}

static void on_session_changed(void *context)
{
    struct recording *recording = context;
    struct session *session = recording->session;
    event_del(recording->answer_timer);
    if (session->has_failed) {
        end(recording, session->error.message);
    } else if (session->state == SESSION_OPEN && recording->worker) {
        recording->streams_open++;
        worker_send(recording->worker, json_pack("{sb}", "stream", true), session_lend_stream(session));
        if (!recording->began_ms)
            begin(recording);
    }
    schedule(recording);
}

/* The runtime has not answered, or has ended the stream by itself. */
static void on_answer_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct recording *recording = context;
    struct error error;
    if (target_check_running(recording->target, &error))
        error_set(&error, OUTCOME_FAILED, "%s",
                  recording->session->state == SESSION_OPEN ? "the runtime ended the session"
                                                            : "the runtime stopped answering");
    session_cut(recording->session);
    end(recording, error.message);
}

static void steer_session(struct recording *recording)
{
    bool should_be_open = !recording->is_ending && !is_being_walked(recording);
    if (!recording->session && should_be_open) {
        recording->session = session_start(recording->target, &recording->wanted, on_session_changed, recording);
        timer_start(recording->answer_timer, ANSWER_DEADLINE_MS);
    } else if (recording->session && recording->session->state == SESSION_OPEN && !should_be_open) {
        session_stop(recording->session);
        timer_start(recording->answer_timer, ANSWER_DEADLINE_MS);
    }
    if (recording->session && recording->session->state == SESSION_OVER) {
        event_del(recording->answer_timer);
        session_free(recording->session);
        recording->session = NULL;
        schedule(recording);
        let_walk_proceed_if_clear();
    }
}

static void on_step_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct recording *recording = context;
    steer_session(recording);
    /* One whose time runs out during a snapshot waits for that snapshot's events. */
    if (recording->session || !recording->is_ending || (is_being_walked(recording) && !recording->has_cause))
        return;
    if (recording->worker && !recording->worker_was_told)
        worker_send(recording->worker, json_pack("{sb}", "end", true), -1);
    recording->worker_was_told = true;
    if (recording->worker || recording->writes)
        return;
    recording->request->on_abandon = NULL;
    event_clear(&recording->step_timer);
    event_clear(&recording->end_timer);
    if (recording->description)
        store_write(write_end, conclude, recording);
    else
        conclude(recording, NULL, &recording->cause);
}

static void on_end_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    end(context, NULL);
}

static void on_abandon(struct request *request)
{
    struct recording *recording = request->state;
    if (!recording->is_ending || is_being_walked(recording))
        end(recording, server.is_stopping ? "the daemon was shut down" : "it was interrupted");
}

/* Getting ready */

static bool choose_session(void *context, struct error *error)
{
    struct recording *recording = context;
    return recording_session(recording->target, recording->request->arguments, &recording->wanted, error);
}

static void on_session_chosen(void *context, json_t *result, const struct error *error)
{
    struct recording *recording = context;
    struct request *request = recording->request;
    if (error) {
        conclude(recording, result, error);
        return;
    }
    recording->step_timer = timer_new(on_step_timer, recording);
    recording->answer_timer = timer_new(on_answer_timer, recording);
    recording->end_timer = timer_new(on_end_timer, recording);
    recording->worker =
        worker_start("gc-record", json_deep_copy(request->arguments), (struct cursor){0}, NULL,
                     (struct worker_handler){.event = on_worker_event, .done = on_worker_done, .context = recording});
    request->on_abandon = on_abandon;
    if (request->abandoned)
        on_abandon(request);
    schedule(recording);
}

static void on_identified(void *context, json_t *result, const struct error *error)
{
    if (error)
        conclude(context, result, error);
    else
        run_blocking(choose_session, on_session_chosen, context);
}

void recorder_start(struct request *request)
{
    struct recording *recording = request->state = xcalloc(1, sizeof *recording), *other;
    recording->request = request;
    recording->target = request->targets.items[0];
    unsigned others = 0;
    LIST_FOREACH(other, &recordings, siblings)
        others += targets_are_same(other->target, recording->target);
    LIST_INSERT_HEAD(&recordings, recording, siblings);
    struct error error;
    error_set(&error, OUTCOME_REFUSED, "%u recordings of it are running already; gcdump-cli gc --list shows them",
              others);
    if (others < MOST_RECORDINGS_A_PROCESS && target_check_running(recording->target, &error))
        target_identify(recording->target, ANSWER_DEADLINE_MS, on_identified, recording);
    else
        conclude(recording, NULL, &error);
}

/* Snapshots */

static void schedule_all(void)
{
    struct recording *recording;
    LIST_FOREACH(recording, &recordings, siblings)
        if (recording->step_timer)
            schedule(recording);
}

static void before_walk(struct target *target, void (*proceed)(void))
{
    walked_target = target;
    proceed_with_walk = proceed;
    schedule_all();
    let_walk_proceed_if_clear();
}

static void walked(struct target *target, const json_t *facts)
{
    (void)target;
    struct recording *recording;
    LIST_FOREACH(recording, &recordings, siblings)
        if (recording->worker && is_being_walked(recording) && json_has(facts, "gc_events"))
            worker_send(recording->worker,
                        json_pack("{so}", "snapshot", json_deep_copy(json_object_get(facts, "gc_events"))), -1);
}

static void after_walk(struct target *target, double pause_ms)
{
    (void)target, (void)pause_ms;
    walked_target = NULL;
    schedule_all();
}

/* The service */

static void add_status(struct caller caller, json_t *status)
{
    struct recording *recording;
    LIST_FOREACH(recording, &recordings, siblings)
        if (caller_may_access(caller, recording->target->process.uid))
            json_array_append_new(
                json_object_get(status, "jobs"),
                json_pack("{ss ss so si ss}", "job", "gc", "state", "running", "process",
                          json_text(recording->target->process.name), "pid", target_pid(recording->target), "progress",
                          is_being_walked(recording) ? "standing aside for a snapshot" : "recording"));
}

static json_t *end_unfinished(struct store *writer, void *context)
{
    (void)context;
    recordings_end_unfinished(writer);
    return NULL;
}

static bool start(struct error *error)
{
    (void)error;
    store_write(end_unfinished, NULL, NULL);
    return true;
}

static const struct service recorder_service = {
    .start = start, .status = add_status, .before_walk = before_walk, .walked = walked, .after_walk = after_walk};
REGISTER_SERVICE(recorder_service);
