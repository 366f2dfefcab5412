#include "daemon/target/gauge.h"

#include "daemon/server.h"
#include "daemon/target/session.h"
#include "daemon/workers.h"

/* A trimmed app has no counters. */
#define STEP_DEADLINE_MS 4000

struct gauge {
    struct session *session;
    struct worker *worker;
    struct event *deadline;
    task_done *done;
    void *context;
};

static void end_gauge(struct gauge *gauge)
{
    session_free(gauge->session);
    event_free(gauge->deadline);
    gauge->done(gauge->context, NULL, NULL);
    free(gauge);
}

static void stop_session(struct gauge *gauge)
{
    gauge->worker = NULL;
    timer_start(gauge->deadline, STEP_DEADLINE_MS);
    session_drain(gauge->session);
    session_stop(gauge->session);
    if (gauge->session->state == SESSION_OVER)
        end_gauge(gauge);
}

static void on_worker_done(void *context, json_t *result, const struct error *error)
{
    struct gauge *gauge = context;
    int64_t bytes = json_int_at(result, "resident_bytes");
    if (!error)
        gauge->session->target->process.vitals = (struct vitals){.rss_bytes = bytes, .anonymous_bytes = bytes};
    stop_session(gauge);
}

static void on_session_changed(void *context)
{
    struct gauge *gauge = context;
    if (gauge->session->state != SESSION_OPEN) {
        end_gauge(gauge);
        return;
    }
    struct descriptors stream = {0};
    ARRAY_PUSH(&stream, session_lend_stream(gauge->session));
    gauge->worker = worker_start("gauge", NULL, (struct cursor){0}, &stream,
                                 (struct worker_handler){.done = on_worker_done, .context = gauge});
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct gauge *gauge = context;
    worker_cancel(gauge->worker);
    if (gauge->worker)
        stop_session(gauge);
    else
        end_gauge(gauge);
}

void target_gauge(struct target *target, task_done *done, void *context)
{
    struct gauge *gauge = xmalloc(sizeof *gauge);
    *gauge = (struct gauge){.deadline = timer_new(on_deadline, gauge), .done = done, .context = context};
    timer_start(gauge->deadline, STEP_DEADLINE_MS);
    gauge->session = session_start(target, &(struct session_request){.source = SOURCE_COUNTERS, .buffer_mib = 1},
                                   on_session_changed, gauge);
}
