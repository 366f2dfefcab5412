#include "daemon/leaks/analyser.h"

#include <inttypes.h>
#include <sys/queue.h>

#include "daemon/assemblies/resolver.h"
#include "daemon/command.h"
#include "daemon/log.h"
#include "daemon/server.h"
#include "daemon/workers.h"
#include "store/analyses.h"

struct waiter {
    TAILQ_ENTRY(waiter) siblings;
    struct request *request;
    void (*proceed)(struct request *request);
    size_t next; /* the request's snapshot that it waits for */
};

static TAILQ_HEAD(, waiter) waiters = TAILQ_HEAD_INITIALIZER(waiters);
/* Snapshots that no one waits for. The last goes first, since the newest is the one that will be asked about. */
static ARRAY(int64_t) backlog;

static struct {
    int64_t snapshot; /* 0 while idle */
    json_t *owner;    /* {uid, process, pid} */
    struct worker *worker;
    bool is_in_background;
    struct buffer routes, retained;
    json_t *result;
    struct error failure;
} current;

static void start_next(void);

static int64_t awaited(const struct waiter *waiter)
{
    return waiter->request->snapshots.items[waiter->next];
}

static void release(struct waiter *waiter, const struct error *error)
{
    struct waiter copy = *waiter;
    TAILQ_REMOVE(&waiters, waiter, siblings);
    free(waiter);
    copy.request->on_abandon = NULL;
    if (error)
        request_done(copy.request, NULL, error);
    else
        copy.proceed(copy.request);
}

static void forget_current(void)
{
    worker_cancel(current.worker);
    ARRAY_FREE(&current.routes);
    ARRAY_FREE(&current.retained);
    json_decref(current.result);
    json_decref(current.owner);
    memset(&current, 0, sizeof current);
}

/* A task_done. `error` is the store's, so not even a failure could be recorded. */
static void finish_current(void *context, json_t *result, const struct error *error)
{
    (void)context, (void)result;
    if (error)
        log_event(LOG_ERR, "cannot analyse snapshot %" PRId64 ": %s", current.snapshot, error->message);
    for (struct waiter *waiter = TAILQ_FIRST(&waiters), *after; waiter; waiter = after) {
        after = TAILQ_NEXT(waiter, siblings);
        if (awaited(waiter) == current.snapshot && ++waiter->next == waiter->request->snapshots.count)
            release(waiter, NULL);
    }
    forget_current();
    server_note_activity();
    start_next();
}

static json_t *save_outcome(struct store *writer, void *context)
{
    (void)context;
    if (current.result)
        analysis_save(writer, current.snapshot, current.result, cursor_over(current.routes.items, current.routes.count),
                      cursor_over(current.retained.items, current.retained.count));
    else
        analysis_save_failure(writer, current.snapshot, current.failure.message);
    return NULL;
}

static void on_worker_done(void *context, json_t *result, const struct error *error)
{
    (void)context;
    current.worker = NULL;
    current.result = json_incref(result);
    if (error) {
        current.failure = *error;
        log_event(LOG_WARNING, "cannot analyse snapshot %" PRId64 ": %s", current.snapshot, error->message);
    }
    store_write(save_outcome, finish_current, NULL);
}

static void on_worker_event(void *context, const json_t *event, struct cursor data)
{
    (void)context;
    struct buffer *buffer = json_has(event, "routes") ? &current.routes : &current.retained;
    buffer->count = 0;
    buffer_put(buffer, data.next, data.left);
}

static void on_worker_progress(void *context, const char *text)
{
    (void)context;
    struct waiter *waiter;
    TAILQ_FOREACH(waiter, &waiters, siblings)
        if (awaited(waiter) == current.snapshot)
            request_progress(waiter->request, "analysing snapshot %zu of %zu: %s", waiter->next + 1,
                             waiter->request->snapshots.count, text);
}

static void start_worker(void *context)
{
    (void)context;
    if (server.is_stopping) {
        forget_current();
        return;
    }
    current.is_in_background = TAILQ_EMPTY(&waiters);
    current.worker = worker_start_on_graph(
        current.snapshot, current.is_in_background ? "analyse-in-background" : "analyse", NULL, (struct cursor){0},
        NULL,
        (struct worker_handler){.event = on_worker_event, .progress = on_worker_progress, .done = on_worker_done});
}

static json_t *read_owner_if_due(struct store *reader, void *context)
{
    (void)context;
    return store_row(reader,
                     "SELECT s.uid, p.name AS process, p.pid FROM snapshot s JOIN process p ON p.id = s.process"
                     " WHERE s.id = ? AND" SQL_AWAITS_ANALYSIS,
                     SQL_INT(current.snapshot));
}

static void on_owner_read(void *context, json_t *owner, const struct error *error)
{
    current.owner = json_incref(owner);
    if (owner && !error)
        names_when_ready(current.snapshot, start_worker, NULL);
    else
        finish_current(context, NULL, error);
}

static void start_next(void)
{
    if (current.snapshot || server.is_stopping || (TAILQ_EMPTY(&waiters) && !backlog.count))
        return;
    current.snapshot = TAILQ_EMPTY(&waiters) ? backlog.items[--backlog.count] : awaited(TAILQ_FIRST(&waiters));
    store_read(CALLER_DAEMON, read_owner_if_due, on_owner_read, NULL);
}

static void on_abandon(struct request *request)
{
    release(request->state, &SHUTTING_DOWN);
}

/* Runs before the waiter is queued, so that what is analysed already is never held up by what is not. */
static json_t *skip_those_analysed(struct store *reader, void *context)
{
    struct waiter *waiter = context;
    while (waiter->next < waiter->request->snapshots.count &&
           !store_integer(reader, "SELECT 1 FROM snapshot s WHERE id = ? AND" SQL_AWAITS_ANALYSIS,
                          SQL_INT(awaited(waiter))))
        waiter->next++;
    return NULL;
}

static void queue_waiter(void *context, json_t *result, const struct error *error)
{
    (void)result;
    struct waiter *waiter = context;
    struct request *request = waiter->request;
    TAILQ_INSERT_TAIL(&waiters, waiter, siblings);
    request->state = waiter;
    if (error || waiter->next == request->snapshots.count) {
        release(waiter, error);
        return;
    }
    if (request->abandoned) {
        on_abandon(request);
        return;
    }
    request->on_abandon = on_abandon;
    request_progress(request, "waiting for the analysis");
    /* A worker's priority cannot be raised, and at the lowest a busy service starves it. So it starts over. */
    if (current.worker && current.is_in_background) {
        ARRAY_PUSH(&backlog, current.snapshot);
        forget_current();
    }
    start_next();
}

void analyser_await(struct request *request, void (*proceed)(struct request *request))
{
    struct waiter waiter = {.request = request, .proceed = proceed};
    request->on_abandon = NULL;
    store_read(request->caller, skip_those_analysed, queue_waiter, xmemdup(&waiter, sizeof waiter));
}

static void prepare(struct request *request, void (*proceed)(struct request *request))
{
    if (request->command->needs & NEEDS_ANALYSIS)
        analyser_await(request, proceed);
    else
        proceed(request);
}

static void on_published(int64_t snapshot, struct target *target)
{
    (void)target;
    if (snapshot > 0)
        ARRAY_PUSH(&backlog, snapshot);
    start_next();
}

static json_t *read_backlog(struct store *reader, void *context)
{
    (void)context;
    return store_rows(reader, "SELECT id FROM snapshot s WHERE id > 0 AND" SQL_IS_UNTRIED "ORDER BY id");
}

static void on_backlog_read(void *context, json_t *rows, const struct error *error)
{
    (void)context;
    if (error)
        log_event(LOG_ERR, "cannot find the snapshots that are yet to be analysed: %s", error->message);
    size_t index;
    const json_t *row;
    json_array_foreach(rows, index, row)
        on_published(json_int_at(row, "id"), NULL);
}

static bool start(struct error *error)
{
    (void)error;
    store_read(CALLER_DAEMON, read_backlog, on_backlog_read, NULL);
    return true;
}

/* The next daemon takes up what is left. */
static void stop(void)
{
    if (current.worker)
        forget_current();
    ARRAY_FREE(&backlog);
}

static bool is_busy(void)
{
    return current.snapshot;
}

static void add_status(struct caller caller, json_t *status)
{
    if (!current.owner || !caller_may_access(caller, (uid_t)json_int_at(current.owner, "uid")))
        return;
    json_array_append_new(json_object_get(status, "jobs"),
                          json_pack("{ss ss sO sO so}", "job", "analyse", "state", "running", "process",
                                    json_object_get(current.owner, "process"), "pid",
                                    json_object_get(current.owner, "pid"), "progress",
                                    json_sprintf("snapshot %" PRId64, current.snapshot)));
}

static const struct service analyser_service = {.start = start,
                                                .stop = stop,
                                                .is_busy = is_busy,
                                                .status = add_status,
                                                .prepare = prepare,
                                                .published = on_published};
REGISTER_SERVICE(analyser_service);
