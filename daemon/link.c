#include "daemon/link.h"

#include <errno.h>
#include <sys/socket.h>

#include "daemon/server.h"

#define FIRST_READ_SIZE 512
#define MOST_INCOMING_DESCRIPTORS MOST_DESCRIPTORS_A_MESSAGE

struct link {
    int fd;
    size_t limit;
    struct link_handler handler;
    struct event *readable, *writable;
    struct buffer input, output;
    size_t output_sent;
    struct descriptors incoming, outgoing;
    bool is_delivering, is_freed;
};

void link_free(struct link *link)
{
    if (!link)
        return;
    event_clear(&link->readable);
    event_clear(&link->writable);
    close_fd(&link->fd);
    link->is_freed = true;
    if (link->is_delivering)
        return;
    descriptors_close(&link->incoming);
    descriptors_close(&link->outgoing);
    ARRAY_FREE(&link->input);
    ARRAY_FREE(&link->output);
    free(link);
}

static void close_link(struct link *link, const struct error *error)
{
    event_del(link->readable);
    link->handler.closed(link->handler.context, error);
}

static void deliver(struct link *link)
{
    struct cursor unread = cursor_over(link->input.items, link->input.count);
    struct error error;
    struct message message;
    link->is_delivering = true;
    while (!link->is_freed) {
        if (!control_decode(&unread, link->limit, &message, &error))
            close_link(link, &error);
        if (!message.json)
            break;
        link->handler.message(link->handler.context, &message);
        json_decref(message.json);
    }
    link->is_delivering = false;
    if (unread.left < link->input.count)
        memmove(link->input.items, unread.next, unread.left);
    link->input.count = unread.left;
    if (link->is_freed)
        link_free(link);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct link *link = context;
    struct buffer *input = &link->input;
    ARRAY_RESERVE(input, FIRST_READ_SIZE + input->count / 2);
    ssize_t got =
        receive_with_descriptors(fd, input->items + input->count, input->capacity - input->count, &link->incoming);
    struct error error;
    if (link->incoming.count > MOST_INCOMING_DESCRIPTORS) {
        error_set(&error, OUTCOME_FAILED, "a message brings more than %d files", MOST_INCOMING_DESCRIPTORS);
        close_link(link, &error);
    } else if (got > 0) {
        input->count += (size_t)got;
        deliver(link);
    } else if (got == 0 || errno != EAGAIN) {
        close_link(link, NULL);
    }
}

/* A write that fails is left for the reading side to notice. */
static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct link *link = context;
    while (link_backlog(link)) {
        ssize_t sent =
            send_with_descriptors(fd, link->output.items + link->output_sent, link_backlog(link), &link->outgoing);
        if (sent < 0 && errno == EAGAIN) {
            event_add(link->writable, NULL);
            return;
        }
        if (sent < 0) {
            shutdown(fd, SHUT_RDWR);
            break;
        }
        link->output_sent += (size_t)sent;
    }
    ARRAY_FREE(&link->output);
    link->output_sent = 0;
}

struct link *link_new(int fd, size_t limit, struct link_handler handler)
{
    struct link *link = xmemdup(&(struct link){.fd = fd, .limit = limit, .handler = handler}, sizeof *link);
    evutil_make_socket_nonblocking(fd);
    link->readable = must(event_new(server.loop, fd, EV_READ | EV_PERSIST, on_readable, link));
    link->writable = must(event_new(server.loop, fd, EV_WRITE, on_writable, link));
    event_add(link->readable, NULL);
    return link;
}

void link_send(struct link *link, json_t *json, const void *data, size_t size)
{
    /* A slow reader's backlog may never reach zero, so what it has taken is dropped here. */
    if (link->output_sent > link_backlog(link)) {
        link->output.count = link_backlog(link);
        memmove(link->output.items, link->output.items + link->output_sent, link->output.count);
        link->output_sent = 0;
    }
    control_encode(&link->output, json, data, size);
    on_writable(link->fd, EV_WRITE, link);
}

struct descriptors *link_outgoing(struct link *link)
{
    return &link->outgoing;
}

struct descriptors *link_incoming(struct link *link)
{
    return &link->incoming;
}

size_t link_backlog(const struct link *link)
{
    return link->output.count - link->output_sent;
}

int link_socket(const struct link *link)
{
    return link->fd;
}
