#include "daemon/assemblies/resolver.h"

#include <inttypes.h>
#include <sys/queue.h>

#include "daemon/assemblies/resolution.h"
#include "daemon/log.h"
#include "daemon/request.h"
#include "daemon/server.h"

/* A file system that does not answer holds up no command for longer. */
#define LONGEST_WAIT_MS 10000

struct pending {
    LIST_ENTRY(pending) siblings;
    int64_t snapshot;
    uid_t owner;
};

struct waiter {
    LIST_ENTRY(waiter) siblings;
    struct event *timer;
    bool has_looked;
    /* Either a snapshot with its callback, or a request with its. */
    int64_t snapshot;
    void (*ready)(void *context);
    void *context;
    struct request *request;
    void (*proceed)(struct request *request);
};

static LIST_HEAD(, pending) pendings;
static LIST_HEAD(, waiter) waiters;

/* Noted before the walk, so that a process which is stopped right after its snapshot still gets its names. */
static struct mapped_files files_of_collection = NO_MAPPED_FILES;
static const struct target *noted_target; /* only compared */
static void (*begin_walk)(void);

/* A request that names no snapshot may be about any that its caller can see. */
static bool is_awaited(const struct waiter *waiter, const struct pending *pending)
{
    if (!waiter->request)
        return waiter->snapshot == pending->snapshot;
    ARRAY_EACH(snapshot, &waiter->request->snapshots)
        if (*snapshot == pending->snapshot)
            return true;
    return !waiter->request->snapshots.count && caller_may_access(waiter->request->caller, pending->owner);
}

static bool must_wait(const struct waiter *waiter)
{
    const struct pending *pending;
    LIST_FOREACH(pending, &pendings, siblings)
        if (is_awaited(waiter, pending))
            return true;
    return false;
}

static void on_waiter_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct waiter *waiter = context;
    if (!waiter->has_looked && must_wait(waiter)) {
        waiter->has_looked = true;
        timer_start(waiter->timer, LONGEST_WAIT_MS);
        return;
    }
    LIST_REMOVE(waiter, siblings);
    event_free(waiter->timer);
    if (waiter->request)
        waiter->proceed(waiter->request);
    else
        waiter->ready(waiter->context);
    free(waiter);
}

/* The first look is put off, as another service may hear of a snapshot before this one does. */
static void add_waiter(struct waiter description)
{
    struct waiter *waiter = xmemdup(&description, sizeof description);
    LIST_INSERT_HEAD(&waiters, waiter, siblings);
    waiter->timer = timer_new(on_waiter_timer, waiter);
    event_active(waiter->timer, EV_TIMEOUT, 0);
}

void names_when_ready(int64_t snapshot, void (*ready)(void *context), void *context)
{
    add_waiter((struct waiter){.snapshot = snapshot, .ready = ready, .context = context});
}

static void wait_for_names(struct request *request, void (*proceed)(struct request *request))
{
    request->on_abandon = NULL;
    add_waiter((struct waiter){.request = request, .proceed = proceed});
}

static void on_resolved(void *context, json_t *result, const struct error *error)
{
    (void)result;
    struct pending *pending = context;
    if (error)
        log_event(LOG_WARNING, "snapshot %" PRId64 " keeps the runtime's own names: %s", pending->snapshot,
                  error->message);
    LIST_REMOVE(pending, siblings);
    free(pending);
    const struct waiter *waiter;
    LIST_FOREACH(waiter, &waiters, siblings)
        if (!must_wait(waiter))
            event_active(waiter->timer, EV_TIMEOUT, 0);
}

static void resolve(int64_t snapshot, struct target *target)
{
    if (!target)
        return;
    struct pending *pending =
        xmemdup(&(struct pending){.snapshot = snapshot, .owner = target->process.uid}, sizeof *pending);
    LIST_INSERT_HEAD(&pendings, pending, siblings);
    resolution_start(snapshot, target, files_of_collection, on_resolved, pending);
    files_of_collection = NO_MAPPED_FILES;
    noted_target = NULL;
}

static bool read_mappings(void *context, struct error *error)
{
    (void)error;
    const struct target *target = context;
    mapped_files_update(&files_of_collection, target->folder);
    return true;
}

static void on_mappings_read(void *context, json_t *result, const struct error *error)
{
    (void)context, (void)result, (void)error;
    begin_walk();
}

static void note_files(struct target *target, void (*proceed)(void))
{
    mapped_files_free(&files_of_collection);
    noted_target = target;
    begin_walk = proceed;
    run_blocking(read_mappings, on_mappings_read, target);
}

/* The target's root would otherwise stay mounted. A rule may fail to reach some other process at any moment, even
 * while a thread is reading the mappings. */
static void forget_files(struct target *target, const json_t *failure)
{
    (void)failure;
    if (target != noted_target)
        return;
    noted_target = NULL;
    mapped_files_free(&files_of_collection);
}

static bool is_resolving(void)
{
    return !LIST_EMPTY(&pendings) || !LIST_EMPTY(&waiters);
}

static const struct service names_service = {.is_busy = is_resolving,
                                             .prepare = wait_for_names,
                                             .before_walk = note_files,
                                             .published = resolve,
                                             .failed = forget_files};
REGISTER_SERVICE(names_service);
