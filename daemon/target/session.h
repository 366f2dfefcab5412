/* An EventPipe session in a target. The daemon owns each one: it keeps the stream's descriptor whoever reads it, and
 * reads it itself whenever no worker does, since a stream that is not read hangs the runtime's diagnostics. */
#pragma once

#include "daemon/target/target.h"

enum session_state {
    SESSION_STARTING,
    SESSION_OPEN,
    SESSION_STOPPING,
    SESSION_OVER,
};

struct session {
    enum session_state state;
    bool has_failed; /* to start or to stop */
    struct error error;
    double stopped_ms; /* when the runtime answered the stop, on the monotonic clock */

    /* The session's own. */
    struct target *target;
    struct exchange *exchange, *probe;
    struct event *draining;
    uint64_t id;
    int stream, keeper;
    bool asks_for_walk;
    void (*changed)(void *context);
    void *context;
};

/* `changed` is called when the runtime has answered a start or a stop, and may free the session. The target must
 * have been identified. There is no deadline, as an answer may follow a whole heap walk. */
struct session *session_start(struct target *target, const struct session_request *request,
                              void (*changed)(void *context), void *context);
/* Returns a copy of the non-blocking stream for a worker. Call it from the first `changed`, before any is read. */
int session_lend_stream(struct session *session);
/* Goes back to throwing the events away. */
void session_drain(struct session *session);

/* For an open session. It is over at once, with no call of `changed`, if the runtime has already ended it. */
void session_stop(struct session *session);
/* Breaks the stream, for when the runtime serves no commands. It ends the session at its next write. One
 * that still has a keeper is left to it instead, and breaks once the session is freed. */
void session_cut(struct session *session);
/* Cuts it if it is not over. Accepts NULL. */
void session_free(struct session *session);
