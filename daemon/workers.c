#include "daemon/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "daemon/link.h"
#include "daemon/server.h"
#include "daemon/spawn.h"
#include "daemon/target/headroom.h"
#include "daemon/worker/job.h"
#include "store/snapshots.h"

/* Workers that share a limit each see the same headroom, so it is also watched while they run. */
#define WATCH_INTERVAL_MS 50
#define LEAST_HEADROOM (16 * MIB)

/* Lasts until its handler is done with and its process has been reaped. */
struct worker {
    LIST_ENTRY(worker) siblings;
    struct worker_handler handler; /* zeroed once it is done with */
    pid_t pid;                     /* 0 before it starts, and after it is reaped */
    int status;
    struct link *link;
    bool is_loading;

    /* Until it starts. */
    const char *job;
    json_t *arguments;
    struct buffer data;
    struct descriptors descriptors;
    int64_t snapshot;
    struct event *failure_timer;
    struct error failure;
};

static LIST_HEAD(, worker) workers;
static struct event *watch_timer;

static void free_if_over(struct worker *worker)
{
    if (worker->pid || worker->is_loading || worker->handler.done)
        return;
    LIST_REMOVE(worker, siblings);
    json_decref(worker->arguments);
    ARRAY_FREE(&worker->data);
    descriptors_close(&worker->descriptors);
    event_clear(&worker->failure_timer);
    free(worker);
    server_note_activity();
}

void worker_cancel(struct worker *worker)
{
    if (!worker)
        return;
    worker->handler = (struct worker_handler){0};
    link_free(worker->link);
    worker->link = NULL;
    event_clear(&worker->failure_timer);
    if (worker->pid)
        kill(worker->pid, SIGKILL);
    free_if_over(worker);
}

static void finish(struct worker *worker, json_t *result, const struct error *error)
{
    struct worker_handler handler = worker->handler;
    struct error copy = error ? *error : (struct error){0};
    worker_cancel(worker);
    handler.done(handler.context, result, error ? &copy : NULL);
}

static void finish_if_dead(struct worker *worker)
{
    if (worker->pid || worker->link)
        return;
    struct error error;
    if (!WIFSIGNALED(worker->status))
        error_set(&error, OUTCOME_FAILED, "the worker exited with code %d", WEXITSTATUS(worker->status));
    else if (WTERMSIG(worker->status) == SIGKILL)
        error_set(&error, OUTCOME_FAILED, "the worker was killed, by someone or for lack of memory");
    else
        error_set(&error, OUTCOME_FAILED, "the worker crashed (%s)", strsignal(WTERMSIG(worker->status)));
    finish(worker, NULL, &error);
}

static void on_message(void *context, const struct message *message)
{
    struct worker *worker = context;
    const struct worker_handler *handler = &worker->handler;
    struct error error;
    if (control_is_error(message->json, &error))
        finish(worker, NULL, &error);
    else if (json_has(message->json, "result"))
        finish(worker, json_object_get(message->json, "result"), NULL);
    else if (json_has(message->json, "event") && handler->event)
        handler->event(handler->context, json_object_get(message->json, "event"), message->data);
    else if (json_has(message->json, "progress") && handler->progress)
        handler->progress(handler->context, json_string_or(message->json, "progress", ""));
}

static void on_closed(void *context, const struct error *error)
{
    struct worker *worker = context;
    if (error) {
        finish(worker, NULL, error);
        return;
    }
    link_free(worker->link);
    worker->link = NULL;
    if (worker->pid)
        kill(worker->pid, SIGKILL);
    finish_if_dead(worker);
}

static void on_child_signal(evutil_socket_t signal_number, short what, void *context)
{
    (void)signal_number, (void)what, (void)context;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct worker *worker = LIST_FIRST(&workers);
        while (worker && worker->pid != pid)
            worker = LIST_NEXT(worker, siblings);
        if (!worker)
            continue;
        worker->pid = 0;
        worker->status = status;
        if (worker->handler.done)
            finish_if_dead(worker);
        else
            free_if_over(worker);
    }
}

static void on_watch_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    struct worker *newest = LIST_FIRST(&workers);
    while (newest && !newest->link)
        newest = LIST_NEXT(newest, siblings);
    if (!newest)
        return;
    timer_start(watch_timer, WATCH_INTERVAL_MS);
    struct headroom headroom = headroom_of_self();
    if (headroom.free_bytes >= LEAST_HEADROOM)
        return;
    struct error error;
    error_set(&error, OUTCOME_FAILED, "the worker was stopped, as only %s of memory was left",
              format_size(headroom.free_bytes).text);
    finish(newest, NULL, &error);
}

int64_t worker_memory_allowance(void)
{
    struct headroom headroom = headroom_of_self();
    return headroom.limit_bytes ? headroom.free_bytes / 2 : headroom.free_bytes / 4 * 3;
}

static void on_failure_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct worker *worker = context;
    finish(worker, NULL, &worker->failure);
}

static void launch(struct worker *worker)
{
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ||
        !(worker->pid = spawn_self(WORKER_OPTION, (int[]){-1, -1, STDERR_FILENO, [WORKER_LINK_FD] = ends[1]}))) {
        error_set(&worker->failure, OUTCOME_FAILED, "cannot start a worker: %m");
        close_fd(&ends[0]);
        close_fd(&ends[1]);
        worker->failure_timer = timer_new(on_failure_timer, worker);
        timer_start(worker->failure_timer, 0);
        return;
    }
    close_fd(&ends[1]);
    worker->link = link_new(ends[0], LONGEST_MESSAGE, (struct link_handler){on_message, on_closed, worker});
    *link_outgoing(worker->link) = worker->descriptors;
    worker->descriptors = (struct descriptors){0};
    json_t *request = control_request(worker->job, json_incref(worker->arguments));
    json_set_int(request, "memory_limit", worker_memory_allowance());
    link_send(worker->link, request, worker->data.items, worker->data.count);
    ARRAY_FREE(&worker->data);
    timer_start(watch_timer, WATCH_INTERVAL_MS);
}

static struct worker *new_worker(const char *job, json_t *arguments, struct cursor data,
                                 struct descriptors *descriptors, struct worker_handler handler)
{
    struct worker *worker = xcalloc(1, sizeof *worker);
    worker->handler = handler;
    worker->job = job;
    worker->arguments = arguments ? arguments : json_object();
    buffer_put(&worker->data, data.next, data.left);
    if (descriptors) {
        worker->descriptors = *descriptors;
        *descriptors = (struct descriptors){0};
    }
    LIST_INSERT_HEAD(&workers, worker, siblings);
    return worker;
}

struct worker *worker_start(const char *job, json_t *arguments, struct cursor data, struct descriptors *descriptors,
                            struct worker_handler handler)
{
    struct worker *worker = new_worker(job, arguments, data, descriptors, handler);
    launch(worker);
    return worker;
}

static json_t *load_image(struct store *reader, void *context)
{
    struct worker *worker = context;
    int image = memfd_create("graph", MFD_CLOEXEC);
    if (image < 0) {
        store_fail(reader, "cannot hold the graph in memory: %m");
        return NULL;
    }
    struct descriptors *descriptors = &worker->descriptors;
    ARRAY_RESERVE(descriptors, 1);
    memmove(descriptors->items + 1, descriptors->items, descriptors->count++ * sizeof image);
    descriptors->items[0] = image;
    snapshot_write_image(reader, worker->snapshot, image);
    return NULL;
}

static void on_image_loaded(void *context, json_t *result, const struct error *error)
{
    struct worker *worker = context;
    worker->is_loading = false;
    if (!worker->handler.done)
        free_if_over(worker);
    else if (error)
        finish(worker, result, error);
    else
        launch(worker);
}

struct worker *worker_start_on_graph(int64_t snapshot, const char *job, json_t *arguments, struct cursor data,
                                     struct descriptors *descriptors, struct worker_handler handler)
{
    struct worker *worker = new_worker(job, arguments, data, descriptors, handler);
    worker->snapshot = snapshot;
    worker->is_loading = true;
    store_read(CALLER_DAEMON, load_image, on_image_loaded, worker);
    return worker;
}

void worker_send(struct worker *worker, json_t *json, int fd)
{
    if (!worker->link) {
        json_decref(json);
        close_fd(&fd);
        return;
    }
    if (fd >= 0)
        ARRAY_PUSH(link_outgoing(worker->link), fd);
    link_send(worker->link, json, NULL, 0);
}

static bool watch_workers(struct error *error)
{
    (void)error;
    watch_timer = timer_new(on_watch_timer, NULL);
    evsignal_add(must(evsignal_new(server.loop, SIGCHLD, on_child_signal, NULL)), NULL);
    return true;
}

/* Those left when the daemon stops die with it. */
static bool has_workers(void)
{
    return !server.is_stopping && !LIST_EMPTY(&workers);
}

static const struct service workers_service = {.start = watch_workers, .is_busy = has_workers};
REGISTER_SERVICE(workers_service);
