#include "daemon/listener.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "daemon/log.h"
#include "daemon/server.h"

#define RETRY_ACCEPT_MS 500

struct listener {
    int fd;
    char *path;
    struct event *readable, *retry;
    listener_handler *accepted;
    void *context;
};

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct listener *listener = context;
    int connection = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection >= 0) {
        listener->accepted(listener->context, connection);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
        log_event(LOG_WARNING, "cannot accept a connection: %m");
        event_del(listener->readable);
        timer_start(listener->retry, RETRY_ACCEPT_MS);
    }
}

static void on_retry(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct listener *listener = context;
    event_add(listener->readable, NULL);
}

struct listener *listener_adopt(int fd, listener_handler *accepted, void *context)
{
    struct listener *listener = xcalloc(1, sizeof *listener);
    *listener = (struct listener){.fd = fd, .accepted = accepted, .context = context};
    evutil_make_socket_nonblocking(fd);
    listener->readable = must(event_new(server.loop, fd, EV_READ | EV_PERSIST, on_readable, listener));
    listener->retry = timer_new(on_retry, listener);
    event_add(listener->readable, NULL);
    return listener;
}

struct listener *listener_bind(const char *path, listener_handler *accepted, struct error *error)
{
    bool is_in_store = text_starts_with(path, server.store_folder) && path[strlen(server.store_folder)] == '/';
    int fd = unix_listen_replacing_stale(path, is_in_store ? 0600 : 0666);
    if (fd < 0) {
        error_set(error, OUTCOME_FAILED, "cannot listen on %s: %m", path);
        return NULL;
    }
    struct listener *listener = listener_adopt(fd, accepted, NULL);
    listener->path = xstrdup(path);
    return listener;
}

void listener_free(struct listener *listener)
{
    if (!listener)
        return;
    if (listener->path)
        unlink(listener->path);
    event_free(listener->readable);
    event_free(listener->retry);
    close_fd(&listener->fd);
    free(listener->path);
    free(listener);
}
