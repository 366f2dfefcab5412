#include "daemon/target/port.h"

#include <errno.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/io.h"
#include "daemon/listener.h"
#include "daemon/log.h"
#include "daemon/peer.h"
#include "daemon/server.h"
#include "proto/control.h"

#define MOST_LINES_A_USER 1024
#define GREETING_DEADLINE_S 10
/* A runtime does not dial while it walks its heap. */
#define REDIAL_DEADLINE_S 600

struct line {
    LIST_ENTRY(line) siblings;
    struct port *port;
    enum {
        GREETING,
        RESUMING,
        HELD,
        TAKEN
    } state;
    struct dialer dialer;
    int fd;
    struct event *event;
    uint8_t greeting[IPC_ADVERTISE_SIZE];
    size_t greeting_size;
};

struct port {
    unsigned references;
    struct listener *listener;
    LIST_HEAD(, line) lines;
};

static struct port daemon_port = {.references = 1};

static void on_line_event(evutil_socket_t fd, short what, void *context);

static void free_line(struct line *line)
{
    LIST_REMOVE(line, siblings);
    event_clear(&line->event);
    close_fd(&line->fd);
    free(line);
}

/* Waits for the line to be readable, if it has a descriptor, for at most `seconds` unless that is 0. */
static void await(struct line *line, int seconds)
{
    event_clear(&line->event);
    line->event = must(event_new(server.loop, line->fd, line->fd >= 0 ? EV_READ : 0, on_line_event, line));
    event_add(line->event, seconds ? &(struct timeval){.tv_sec = seconds} : NULL);
}

static struct line *find_line(const struct port *port, const uint8_t *cookie, uid_t uid)
{
    struct line *line;
    LIST_FOREACH(line, &port->lines, siblings)
        if (line->state != GREETING && line->dialer.peer.uid == uid &&
            !memcmp(line->dialer.cookie, cookie, IPC_COOKIE_SIZE))
            return line;
    return NULL;
}

static void resume(struct line *line)
{
    struct buffer command = {0};
    ipc_put_resume(&command);
    write_all(line->fd, command.items, command.count);
    ARRAY_FREE(&command);
    line->state = RESUMING;
    await(line, REDIAL_DEADLINE_S);
    log_event(LOG_INFO, "a runtime dialled in: pid %d, uid %u", line->dialer.peer.pid, line->dialer.peer.uid);
}

static void read_greeting(struct line *line)
{
    ssize_t got = read(line->fd, line->greeting + line->greeting_size, IPC_ADVERTISE_SIZE - line->greeting_size);
    if (got > 0 && (line->greeting_size += (size_t)got) < IPC_ADVERTISE_SIZE) {
        await(line, GREETING_DEADLINE_S);
        return;
    }
    struct runtime_info info;
    if (!ipc_read_advertise(cursor_over(line->greeting, line->greeting_size), &info)) {
        free_line(line);
        return;
    }
    line->dialer.inner_pid = (pid_t)info.pid;
    memcpy(line->dialer.cookie, info.cookie, IPC_COOKIE_SIZE);
    struct line *earlier = find_line(line->port, info.cookie, line->dialer.peer.uid);
    if (!earlier) {
        resume(line);
        return;
    }
    free_line(earlier);
    line->state = HELD;
    await(line, 0);
}

static int give_up_connection(struct line *line)
{
    int fd = line->fd;
    line->fd = -1;
    line->state = TAKEN;
    await(line, REDIAL_DEADLINE_S);
    return fd;
}

/* A runtime says nothing on a held line, so whatever comes there is its end. */
static void on_line_event(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct line *line = context;
    if (what & EV_TIMEOUT || line->state == HELD)
        free_line(line);
    else if (line->state == GREETING)
        read_greeting(line);
    else
        close(give_up_connection(line));
}

static void on_dialled(void *context, int fd)
{
    struct port *port = context ? context : &daemon_port;
    struct line *line = xcalloc(1, sizeof *line), *other;
    *line = (struct line){.port = port, .fd = fd, .dialer.peer = peer_credentials(fd)};
    unsigned lines = 0;
    LIST_FOREACH(other, &port->lines, siblings)
        lines += other->dialer.peer.uid == line->dialer.peer.uid;
    LIST_INSERT_HEAD(&port->lines, line, siblings);
    if (lines < MOST_LINES_A_USER)
        await(line, GREETING_DEADLINE_S);
    else
        free_line(line);
}

struct port *port_of_daemon(void)
{
    return &daemon_port;
}

struct port *port_adopt(int fd)
{
    struct port *port = xcalloc(1, sizeof *port);
    port->listener = listener_adopt(fd, on_dialled, port);
    return port_retain(port);
}

struct port *port_retain(struct port *port)
{
    port->references++;
    return port;
}

void port_release(struct port *port)
{
    if (!port || --port->references)
        return;
    listener_free(port->listener);
    for (struct line *line = LIST_FIRST(&port->lines), *next; line; line = next) {
        next = LIST_NEXT(line, siblings);
        free_line(line);
    }
    free(port);
}

void port_list_dialers(const struct port *port, struct dialers *dialers)
{
    const struct line *line;
    LIST_FOREACH(line, &port->lines, siblings)
        if (line->state != GREETING)
            ARRAY_PUSH(dialers, line->dialer);
}

int port_take_connection(struct port *port, const uint8_t *cookie, uid_t uid)
{
    struct line *line = find_line(port, cookie, uid);
    if (line && line->state == HELD)
        return give_up_connection(line);
    errno = line ? EAGAIN : ESRCH;
    return -1;
}

/* Not before the exit, as the last sessions may be stopped through it. */
static void close_daemon_port(void)
{
    listener_free(daemon_port.listener);
}

static bool open_daemon_port(struct error *error)
{
    int folder_length = (int)(strrchr(server.socket_path, '/') - server.socket_path);
    bool has_usual_name = !strcmp(server.socket_path + folder_length + 1, CONTROL_SOCKET_NAME);
    char *path = has_usual_name ? xasprintf("%.*s/" RUNTIMES_SOCKET_NAME, folder_length, server.socket_path)
                                : xasprintf("%s." RUNTIMES_SOCKET_NAME, server.socket_path);
    daemon_port.listener = listener_bind(path, on_dialled, error);
    free(path);
    atexit(close_daemon_port);
    return daemon_port.listener;
}

/* A runtime that restarts would wait for ever on a private daemon that had gone. */
static bool has_dialers(void)
{
    return !server.is_stopping && !LIST_EMPTY(&daemon_port.lines);
}

static const struct service port_service = {.start = open_daemon_port, .is_busy = has_dialers};
REGISTER_SERVICE(port_service);
