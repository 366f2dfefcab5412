/* Ends the sessions whose readers have gone. A runtime keeps such a session, and its keywords, until it next writes to
 * it. Left by a killed collection, one would have our first session force a walk, and would take the types' names. */
#pragma once

#include "daemon/target/session.h"

struct sweep {
    struct target *target;
    struct session **session;       /* the caller's, who frees it and may cut it */
    void (*changed)(void *context); /* as for session_start */
    void *context;

    unsigned rounds;
    double round_began_ms, round_ms;
};

/* Call it until it returns true: after each `changed`, and when `timer`, which it may start, fires. With `gives_up` it
 * only stops what it has started. */
bool sweep_advance(struct sweep *sweep, struct event *timer, bool gives_up);
