#include "daemon/target/named_port.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/units.h"
#include "daemon/offload.h"
#include "daemon/peer.h"
#include "daemon/server.h"

#define LOOK_INTERVAL_MS 20
#define DEFAULT_WAIT_MS (30 * 1000)

struct port_search {
    struct request *request;
    targets_found *found;
    const char *path;
    int fd;
    struct port *port;
    struct event *timer;
    double started_ms;
};

static void conclude(void *context, json_t *result, const struct error *cause)
{
    (void)result;
    struct port_search *search = context;
    struct error error;
    if (cause)
        error_set(&error, OUTCOME_FAILED, "cannot attach through %s: %s", search->path, cause->message);
    close_fd(&search->fd);
    event_clear(&search->timer);
    port_release(search->port);
    search->found(search->request, cause ? &error : NULL);
    free(search);
}

static bool meet_listener(void *context, struct error *error)
{
    struct port_search *search = context;
    struct caller caller = search->request->caller;
    struct stat file;
    if (fstat(search->fd, &file) < 0 || !S_ISSOCK(file.st_mode))
        return fail(error, "it is not a socket");
    if (!caller_may_access(caller, file.st_uid))
        return fail(error, "permission denied: the socket belongs to uid %u", file.st_uid);
    int connection = unix_connect_file(search->fd, SOCK_NONBLOCK);
    if (connection < 0)
        return fail(error, "%m; the socket may be stale, or another user's");
    struct ucred peer = peer_credentials(connection);
    close_fd(&connection);
    if (!caller_may_access(caller, peer.uid))
        return fail(error, "permission denied: the process behind it runs as uid %u", peer.uid);
    struct target *target = target_of_peer(peer);
    target->socket_file = search->fd;
    search->fd = -1;
    /* Until the runtime gives its own, which .NET 3.1 never does. */
    uint64_t identity[] = {file.st_ino, (uint64_t)file.st_mtim.tv_sec << 32 | (uint64_t)file.st_mtim.tv_nsec};
    if (!peer.pid)
        memcpy(target->cookie, identity, IPC_COOKIE_SIZE);
    ARRAY_PUSH(&search->request->targets, target);
    return true;
}

static void on_dialers_scanned(void *context, struct scan *scan, const struct error *error)
{
    struct port_search *search = context;
    struct error denied;
    error_set(&denied, OUTCOME_FAILED, "permission denied: the runtime that dialled is another user's");
    if (scan->targets.count)
        ARRAY_PUSH(&search->request->targets, target_retain(scan->targets.items[0]));
    conclude(search, NULL, error ? error : scan->targets.count ? NULL : &denied);
}

static void on_look_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct port_search *search = context;
    struct request *request = search->request;
    double wait_ms =
        json_has(request->arguments, "timeout") ? json_number_at(request->arguments, "timeout") : DEFAULT_WAIT_MS;
    struct dialers dialers = {0};
    port_list_dialers(search->port, &dialers);
    if (dialers.count) {
        targets_scan(request->caller, NULL, search->port, on_dialers_scanned, search);
    } else if (request->abandoned || monotonic_ms() - search->started_ms > wait_ms) {
        struct error error;
        error_set(&error, OUTCOME_FAILED, "no runtime dialled it within %s; start one with DOTNET_DiagnosticPorts=%s",
                  format_duration(wait_ms).text, search->path);
        conclude(search, NULL, &error);
    } else {
        timer_start(search->timer, LOOK_INTERVAL_MS);
    }
    ARRAY_FREE(&dialers);
}

void target_find_behind_port(struct request *request, targets_found *found)
{
    const json_t *query = json_object_get(request->arguments, "target");
    struct port_search *search = xmalloc(sizeof *search);
    *search = (struct port_search){.request = request,
                                   .found = found,
                                   .path = json_string_or(query, "port", ""),
                                   .fd = descriptors_take(&request->descriptors),
                                   .started_ms = monotonic_ms()};
    int is_listening = 0;
    getsockopt(search->fd, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &(socklen_t){sizeof is_listening});
    if (!is_listening) {
        run_blocking(meet_listener, conclude, search);
        return;
    }
    request_progress(request, "waiting for a runtime to dial %s", search->path);
    search->port = port_adopt(search->fd);
    search->fd = -1;
    search->timer = timer_new(on_look_timer, search);
    timer_start(search->timer, 0);
}
