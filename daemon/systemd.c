#include "daemon/systemd.h"

#ifdef WITHOUT_SYSTEMD

bool systemd_take_socket(int *fd, struct error *error)
{
    (void)error;
    *fd = -1;
    return true;
}

#else

#include <systemd/sd-daemon.h>

#include "daemon/server.h"

static struct event *heartbeat;
static uint64_t watchdog_us;

bool systemd_take_socket(int *fd, struct error *error)
{
    int count = sd_listen_fds(true);
    *fd = count > 0 ? SD_LISTEN_FDS_START : -1;
    return count <= 0 || (count == 1 && sd_is_socket_unix(*fd, SOCK_STREAM, true, NULL, 0) > 0) ||
           fail(error, "cannot use the sockets from systemd: expected one listening Unix stream socket");
}

/* It runs on the loop, so the first beat follows the start of every service, and a stuck loop sends none. */
static void on_heartbeat(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    static bool is_ready;
    sd_notify(false, is_ready ? "WATCHDOG=1" : "READY=1");
    is_ready = true;
    if (watchdog_us)
        timer_start(heartbeat, (double)watchdog_us / 1000 / 3);
}

/* A private daemon may have inherited the variables of the service that ran its client. */
static bool start_heartbeat(struct error *error)
{
    (void)error;
    if (server.is_private)
        return true;
    sd_watchdog_enabled(false, &watchdog_us);
    timer_start(heartbeat = timer_new(on_heartbeat, NULL), 0);
    return true;
}

static void announce_stop(void)
{
    if (heartbeat)
        sd_notify(false, "STOPPING=1");
}

static const struct service systemd_service = {.start = start_heartbeat, .stop = announce_stop};
REGISTER_SERVICE(systemd_service);

#endif
