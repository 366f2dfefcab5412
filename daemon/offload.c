#include "daemon/offload.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#include "daemon/log.h"
#include "daemon/server.h"
#include "store/snapshots.h"

#define MOST_THREADS_A_POOL 4
#define IDLE_THREAD_LIFE_S 3

struct task {
    STAILQ_ENTRY(task) link;
    store_task *on_store;
    blocking_task *blocking; /* with neither, the task tidies the store */
    struct caller caller;
    task_done *done;
    void *context;
    json_t *result;
    bool succeeded;
    struct error error;
};

STAILQ_HEAD(tasks, task);

struct pool_thread {
    struct pool *pool; /* NULL while no thread has this place */
    struct store *store;
};

/* Threads start when they are needed, and end when they are not. */
struct pool {
    struct tasks waiting;
    pthread_cond_t wake;
    unsigned most_threads, thread_count, unfinished;
    struct pool_thread threads[MOST_THREADS_A_POOL];
};

#define POOL(name, limit)                                                                                              \
    {                                                                                                                  \
        STAILQ_HEAD_INITIALIZER(name.waiting), PTHREAD_COND_INITIALIZER, .most_threads = limit                         \
    }
static struct pool writing = POOL(writing, 1), reading = POOL(reading, MOST_THREADS_A_POOL),
                   blocking = POOL(blocking, MOST_THREADS_A_POOL);
static struct tasks finished = STAILQ_HEAD_INITIALIZER(finished);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int finished_signal;
static unsigned unreported; /* the loop's own count */
static char *store_path;

static bool perform(struct pool_thread *thread, struct task *task)
{
    if (task->blocking)
        return task->blocking(task->context, &task->error);
    if (!thread->store && !(thread->store = store_open_reader(store_path, &task->error)))
        return false;
    if (!task->on_store) {
        store_tidy(thread->store);
        return true;
    }
    thread->store->caller = task->caller;
    store_begin(thread->store);
    task->result = task->on_store(thread->store, task->context);
    return store_end(thread->store, &task->error);
}

/* With the lock held. False if none came in time. */
static bool await_task(struct pool *pool)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += IDLE_THREAD_LIFE_S;
    for (int status = 0; STAILQ_EMPTY(&pool->waiting) && status != ETIMEDOUT;)
        status = pthread_cond_clockwait(&pool->wake, &lock, CLOCK_MONOTONIC, &deadline);
    return !STAILQ_EMPTY(&pool->waiting);
}

/* With the lock held. Connections and the allocator's caches for each thread are most of an idle daemon's memory. */
static void retire(struct pool_thread *thread)
{
    if (thread->pool == &writing) {
        store_shrink(thread->store);
    } else {
        store_close(thread->store);
        thread->store = NULL;
    }
    thread->pool->thread_count--;
    thread->pool = NULL;
}

static void *run_thread(void *context)
{
    struct pool_thread *thread = context;
    struct pool *pool = thread->pool;
    pthread_detach(pthread_self());
    pthread_mutex_lock(&lock);
    while (await_task(pool)) {
        struct task *task = STAILQ_FIRST(&pool->waiting);
        STAILQ_REMOVE_HEAD(&pool->waiting, link);
        pthread_mutex_unlock(&lock);
        task->succeeded = perform(thread, task);
        pthread_mutex_lock(&lock);
        pool->unfinished--;
        STAILQ_INSERT_TAIL(&finished, task, link);
        eventfd_write(finished_signal, 1);
    }
    retire(thread);
    pthread_mutex_unlock(&lock);
    malloc_trim(0);
    return NULL;
}

static void start_thread(struct pool *pool)
{
    struct pool_thread *thread = pool->threads;
    while (thread->pool)
        thread++;
    thread->pool = pool;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&(pthread_t){0}, NULL, run_thread, thread) == 0)
        pool->thread_count++;
    else
        thread->pool = NULL;
    if (!pool->thread_count)
        memory_exhausted();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void submit(struct pool *pool, const struct task *description)
{
    struct task *task = xmemdup(description, sizeof *task);
    unreported++;
    pthread_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&pool->waiting, task, link);
    if (++pool->unfinished > pool->thread_count && pool->thread_count < pool->most_threads)
        start_thread(pool);
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&pool->wake);
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
    (void)what, (void)context;
    eventfd_read(fd, &(eventfd_t){0});
    pthread_mutex_lock(&lock);
    struct task *next = STAILQ_FIRST(&finished);
    STAILQ_INIT(&finished);
    pthread_mutex_unlock(&lock);
    for (struct task *task; (task = next); free(task)) {
        next = STAILQ_NEXT(task, link);
        unreported--;
        if (task->done)
            task->done(task->context, task->succeeded ? task->result : NULL, task->succeeded ? NULL : &task->error);
        else if (!task->succeeded)
            log_event(LOG_ERR, "%s", task->error.message);
        json_decref(task->result);
    }
}

void store_read(struct caller caller, store_task *task, task_done *done, void *context)
{
    submit(&reading, &(struct task){.on_store = task, .caller = caller, .done = done, .context = context});
}

void store_write(store_task *task, task_done *done, void *context)
{
    submit(&writing, &(struct task){.on_store = task, .caller = CALLER_DAEMON, .done = done, .context = context});
}

void store_write_tidy(task_done *done, void *context)
{
    store_write(NULL, done, context);
}

void run_blocking(blocking_task *task, task_done *done, void *context)
{
    submit(&blocking, &(struct task){.blocking = task, .done = done, .context = context});
}

static json_t *delete_unfinished(struct store *store, void *context)
{
    (void)context;
    snapshots_delete_unfinished(store);
    return NULL;
}

bool offload_open(struct error *error)
{
    store_path = xasprintf("%s/" STORE_FILE_NAME, server.store_folder);
    if (!(writing.threads[0].store = store_open_writer(store_path, error)))
        return false;
    if ((finished_signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return fail(error, "cannot make an eventfd: %m");
    event_add(must(event_new(server.loop, finished_signal, EV_READ | EV_PERSIST, on_finished, NULL)), NULL);
    store_write(delete_unfinished, NULL, NULL);
    store_write_tidy(NULL, NULL);
    return true;
}

void offload_close(void)
{
    if (unreported)
        return;
    pthread_mutex_lock(&lock); /* for good: no thread may touch its store again */
    for (unsigned i = 0; i < reading.most_threads; i++)
        store_close(reading.threads[i].store);
    store_close(writing.threads[0].store);
}

static bool has_tasks(void)
{
    return unreported;
}

static const struct service offload_service = {.is_busy = has_tasks};
REGISTER_SERVICE(offload_service);
