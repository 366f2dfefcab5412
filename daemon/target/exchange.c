#include "daemon/target/exchange.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/units.h"
#include "daemon/server.h"
#include "daemon/target/keeper.h"

#define RECONNECT_MS 3
/* A runtime dials again within half a second, unless it has exited or the port's file has gone. */
#define CONNECT_DEADLINE_MS 5000

struct exchange {
    struct target *target;
    struct buffer command, reply;
    int fd, *keeper;
    struct event *connect_timer, *readable, *deadline;
    double deadline_ms, started_ms;
    exchange_handler *replied;
    void *context;
};

void exchange_cancel(struct exchange *exchange)
{
    if (!exchange)
        return;
    event_clear(&exchange->connect_timer);
    event_clear(&exchange->readable);
    event_clear(&exchange->deadline);
    close_fd(&exchange->fd);
    ARRAY_FREE(&exchange->command);
    ARRAY_FREE(&exchange->reply);
    target_release(exchange->target);
    free(exchange);
}

static void finish(struct exchange *exchange, struct exchange_reply reply)
{
    event_clear(&exchange->readable);
    reply.connection = exchange->fd;
    exchange->replied(exchange->context, &reply);
    exchange->fd = reply.connection;
    exchange_cancel(exchange);
}

/* Reads no further than the reply, as a session's stream follows it. */
static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct exchange *exchange = context;
    struct buffer *bytes = &exchange->reply;
    struct error error;
    for (size_t missing; (missing = ipc_reply_missing(cursor_over(bytes->items, bytes->count)));) {
        ARRAY_RESERVE(bytes, missing);
        ssize_t got = read(fd, bytes->items + bytes->count, missing);
        if (got < 0 && errno == EAGAIN)
            return;
        if (got <= 0) {
            error_set(&error, OUTCOME_FAILED, "the runtime hung up without an answer");
            finish(exchange, (struct exchange_reply){.error = &error});
            return;
        }
        bytes->count += (size_t)got;
    }
    struct exchange_reply reply = {0};
    if (!ipc_read_reply(cursor_over(bytes->items, bytes->count), &reply.payload, &reply.refusal, &error))
        reply.error = &error;
    finish(exchange, reply);
}

/* A command is small enough for any new socket's buffer. If the write fails, so will the read. */
static void send_command(struct exchange *exchange)
{
    if (exchange->keeper && (*exchange->keeper = keeper_start(exchange->fd)) < 0) {
        struct error error;
        error_set(&error, OUTCOME_FAILED, "cannot start a process to hold its connection: %m");
        finish(exchange, (struct exchange_reply){.error = &error});
        return;
    }
    write_all(exchange->fd, exchange->command.items, exchange->command.count);
    exchange->readable = must(event_new(server.loop, exchange->fd, EV_READ | EV_PERSIST, on_readable, exchange));
    event_add(exchange->readable, NULL);
}

static void on_connect_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct exchange *exchange = context;
    struct error error;
    if ((exchange->fd = target_connect(exchange->target, &error)) >= 0) {
        send_command(exchange);
    } else if (errno == EAGAIN && monotonic_ms() - exchange->started_ms < CONNECT_DEADLINE_MS) {
        timer_start(exchange->connect_timer, RECONNECT_MS);
    } else {
        finish(exchange, (struct exchange_reply){.error = &error});
    }
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct exchange *exchange = context;
    struct error error;
    error_set(&error, OUTCOME_FAILED,
              "the runtime did not answer within %s: it may be frozen, under a debugger, or busy with another tool",
              format_duration(exchange->deadline_ms).text);
    finish(exchange, (struct exchange_reply){.error = &error});
}

struct exchange *exchange_start(struct target *target, struct buffer *command, double deadline_ms,
                                exchange_handler *replied, void *context)
{
    struct exchange *exchange = xmalloc(sizeof *exchange);
    *exchange = (struct exchange){.target = target_retain(target),
                                  .command = *command,
                                  .fd = -1,
                                  .connect_timer = timer_new(on_connect_timer, exchange),
                                  .deadline = timer_new(on_deadline, exchange),
                                  .deadline_ms = deadline_ms,
                                  .started_ms = monotonic_ms(),
                                  .replied = replied,
                                  .context = context};
    *command = (struct buffer){0};
    timer_start(exchange->connect_timer, 0);
    if (deadline_ms > 0)
        timer_start(exchange->deadline, deadline_ms);
    return exchange;
}

void exchange_use_keeper(struct exchange *exchange, int *keeper)
{
    exchange->keeper = keeper;
}
