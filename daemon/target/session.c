#include "daemon/target/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "daemon/server.h"
#include "daemon/target/exchange.h"
#include "daemon/target/keeper.h"

static void on_stream_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    static char discarded[1 << 16];
    struct session *session = context;
    ssize_t got = read(fd, discarded, sizeof discarded);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        event_del(session->draining);
}

void session_drain(struct session *session)
{
    if (session->draining)
        event_add(session->draining, NULL);
}

int session_lend_stream(struct session *session)
{
    event_del(session->draining);
    return fcntl(session->stream, F_DUPFD_CLOEXEC, 0);
}

static void end(struct session *session, const struct error *error)
{
    session->state = SESSION_OVER;
    if ((session->has_failed = error))
        session->error = *error;
}

static void declare_open(struct session *session)
{
    session->state = SESSION_OPEN;
    session->draining =
        must(event_new(server.loop, session->stream, EV_READ | EV_PERSIST, on_stream_readable, session));
    session_drain(session);
    session->changed(session->context);
}

static void on_probed(void *context, struct exchange_reply *reply)
{
    (void)reply;
    struct session *session = context;
    session->probe = NULL;
    keeper_dismiss(&session->keeper);
    if (session->state == SESSION_STARTING)
        declare_open(session);
}

/* Commands are served in turn, so any answer to another shows that this session's start is complete. */
static void probe(struct session *session)
{
    struct buffer command = {0};
    ipc_put_process_info(&command, 1);
    session->probe = exchange_start(session->target, &command, 0, on_probed, session);
}

static void on_started(void *context, struct exchange_reply *reply)
{
    struct session *session = context;
    session->exchange = NULL;
    if (reply->error) {
        end(session, reply->error);
        session->changed(session->context);
        return;
    }
    session->id = cursor_u64(&reply->payload);
    session->stream = reply->connection;
    reply->connection = -1;
    if (session->keeper >= 0)
        probe(session);
    /* .NET 3.1 answers before the keywords take effect. A walk, though, has to be read while it runs. */
    if (!session->probe || session->asks_for_walk)
        declare_open(session);
}

static bool needs_keeper(const struct session *session)
{
    return session->target->runtime_major < FIRST_RUNTIME_WITHOUT_KEEPER;
}

struct session *session_start(struct target *target, const struct session_request *request,
                              void (*changed)(void *context), void *context)
{
    struct session *session = xmalloc(sizeof *session);
    *session = (struct session){.target = target,
                                .stream = -1,
                                .keeper = -1,
                                .asks_for_walk = request->keywords & KEYWORD_COLLECT,
                                .changed = changed,
                                .context = context};
    target_retain(target);
    struct buffer command = {0};
    ipc_put_start(&command, request, target->runtime_major);
    session->exchange = exchange_start(target, &command, 0, on_started, session);
    if (needs_keeper(session))
        exchange_use_keeper(session->exchange, &session->keeper);
    return session;
}

static void on_stopped(void *context, struct exchange_reply *reply)
{
    struct session *session = context;
    session->exchange = NULL;
    session->stopped_ms = monotonic_ms();
    end(session, reply->error);
    session->changed(session->context);
}

static bool has_hung_up(const struct session *session)
{
    return poll(&(struct pollfd){.fd = session->stream, .events = POLLRDHUP}, 1, 0) > 0;
}

void session_stop(struct session *session)
{
    /* An id is reused at once, so stopping a session that has ended could stop someone else's. */
    if (has_hung_up(session)) {
        end(session, NULL);
        return;
    }
    session->state = SESSION_STOPPING;
    struct buffer command = {0};
    ipc_put_stop(&command, session->id);
    session->exchange = exchange_start(session->target, &command, 0, on_stopped, session);
}

void session_cut(struct session *session)
{
    exchange_cancel(session->exchange);
    session->exchange = NULL;
    if (session->stream >= 0 && session->keeper < 0)
        shutdown(session->stream, SHUT_RDWR);
    session->state = SESSION_OVER;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    if (session->state != SESSION_OVER)
        session_cut(session);
    event_clear(&session->draining);
    exchange_cancel(session->probe);
    /* A runtime that is still starting answers a start and a stop at once, and acts on both later. */
    if (needs_keeper(session) && session->keeper < 0 && session->stream >= 0 && !has_hung_up(session))
        session->keeper = keeper_start(session->stream);
    close_fd(&session->keeper);
    close_fd(&session->stream);
    target_release(session->target);
    free(session);
}
