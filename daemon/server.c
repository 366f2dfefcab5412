#include "daemon/server.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/log.h"

#define IDLE_EXIT_MS (10 * 60 * 1000)
#define SETTLE_MS 2000
#define WIND_DOWN_POLL_MS 2
#define LONGEST_WIND_DOWN_MS (60 * 1000)

struct server server;
const struct error SHUTTING_DOWN = {OUTCOME_FAILED, "the daemon is shutting down"};
static struct event *idle_timer;
static double last_activity_ms;

struct event *timer_new(void (*expired)(evutil_socket_t, short, void *), void *context)
{
    return must(evtimer_new(server.loop, expired, context));
}

void timer_start(struct event *timer, double milliseconds)
{
    int64_t microseconds = milliseconds > 0 ? (int64_t)(milliseconds * 1000) : 0;
    event_add(timer, &(struct timeval){microseconds / 1000000, microseconds % 1000000});
}

void event_clear(struct event **event)
{
    if (*event)
        event_free(*event);
    *event = NULL;
}

static bool any_service_is_busy(void)
{
    REGISTRY_EACH(service, services)
        if ((*service)->is_busy && (*service)->is_busy())
            return true;
    return false;
}

void server_note_activity(void)
{
    if (server.is_stopping)
        return;
    last_activity_ms = monotonic_ms();
    timer_start(idle_timer, SETTLE_MS);
}

static void on_idle_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    bool is_busy = any_service_is_busy();
    if (server.is_stopping) {
        if (!is_busy || monotonic_ms() - last_activity_ms > LONGEST_WIND_DOWN_MS)
            event_base_loopbreak(server.loop);
        timer_start(idle_timer, WIND_DOWN_POLL_MS);
        return;
    }
    malloc_trim(0);
    if (!server.is_private)
        return;
    if (is_busy)
        last_activity_ms = monotonic_ms();
    if (access(server.socket_path, F_OK) < 0)
        server_stop("its store is gone");
    else if (monotonic_ms() - last_activity_ms > IDLE_EXIT_MS)
        server_stop("idle");
    else
        timer_start(idle_timer, 5 * SETTLE_MS);
}

void server_stop(const char *reason)
{
    if (server.is_stopping)
        return;
    log_event(LOG_INFO, "stopping: %s", reason);
    server.is_stopping = true;
    last_activity_ms = monotonic_ms();
    SERVICES_CALL(stop);
    timer_start(idle_timer, 0);
}

static void on_stop_signal(evutil_socket_t signal_number, short what, void *context)
{
    (void)what, (void)context;
    server_stop(strsignal(signal_number));
}

bool server_run(struct error *error)
{
    server.started_ms = wall_ms();
    idle_timer = timer_new(on_idle_timer, NULL);
    static const int stop_signals[] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        evsignal_add(must(evsignal_new(server.loop, stop_signals[i], on_stop_signal, NULL)), NULL);
    REGISTRY_EACH(service, services)
        if ((*service)->start && !(*service)->start(error))
            return false;
    if (server.is_private)
        log_to_file(server.store_folder);
    log_event(LOG_INFO, "gcdumpd " GCDUMPD_VERSION " serves %s on %s", server.store_folder, server.socket_path);
    server_note_activity();
    return event_base_dispatch(server.loop) == 0 || fail(error, "the event loop failed");
}
