/* The protocols of sd_listen_fds(3) and sd_notify(3), which systemd keeps stable. libsystemd and the libraries that it
 * loads would add an eighth to an idle daemon's memory, and be loaded again by every worker. */
#include "daemon/systemd.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/io.h"
#include "daemon/server.h"

#define FIRST_PASSED_FD 3
#define BEATS_A_WATCHDOG_PERIOD 3

static struct event *heartbeat;
static double beat_ms;

static long long number_in(const char *variable, long long otherwise)
{
    const char *text = environment_value(variable);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

static int socket_option(int fd, int name)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

bool systemd_take_socket(int *fd, struct error *error)
{
    long long count = number_in("LISTEN_PID", 0) == getpid() ? number_in("LISTEN_FDS", 0) : 0;
    *fd = count ? FIRST_PASSED_FD : -1;
    if (!count)
        return true;
    if (count != 1 || socket_option(*fd, SO_DOMAIN) != AF_UNIX || socket_option(*fd, SO_TYPE) != SOCK_STREAM ||
        !socket_option(*fd, SO_ACCEPTCONN))
        return fail(error, "cannot use the sockets from systemd: expected one listening Unix stream socket");
    fcntl(*fd, F_SETFD, FD_CLOEXEC);
    return true;
}

/* A path that starts with '@' is in the abstract namespace. */
static void notify(const char *state)
{
    const char *path = environment_value("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = path ? strlen(path) : 0;
    if (!length || length >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, length + 1);
    if (*path == '@')
        address.sun_path[0] = 0;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        sendto(fd, state, strlen(state), 0, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    close_fd(&fd);
}

/* It runs on the loop, so the first beat follows the start of every service, and a stuck loop sends none. */
static void on_heartbeat(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    static bool is_ready;
    notify(is_ready ? "WATCHDOG=1" : "READY=1");
    is_ready = true;
    if (beat_ms > 0)
        timer_start(heartbeat, beat_ms);
}

/* A private daemon may have inherited the variables of the service that ran its client. */
static bool start_heartbeat(struct error *error)
{
    (void)error;
    if (server.is_private)
        return true;
    if (number_in("WATCHDOG_PID", getpid()) == getpid())
        beat_ms = (double)number_in("WATCHDOG_USEC", 0) / 1000 / BEATS_A_WATCHDOG_PERIOD;
    timer_start(heartbeat = timer_new(on_heartbeat, NULL), 0);
    return true;
}

static void announce_stop(void)
{
    if (heartbeat)
        notify("STOPPING=1");
}

static const struct service systemd_service = {.start = start_heartbeat, .stop = announce_stop};
REGISTER_SERVICE(systemd_service);
