/* The sessions that take a snapshot, and their order. */
#pragma once

#include "daemon/collect/plan.h"
#include "daemon/worker/collect_job.h"
#include "proto/ipc.h"

enum session_name {
    SWEEPER,
    FLUSH,
    LISTENER,
    TRIGGER,
    SINGLE,
    RUNDOWN,
    SESSION_COUNT
};

struct step {
    enum {
        SWEEP,
        START,
        STOP,
        AWAIT_STREAMING,
        AWAIT_CALM,
        AWAIT_WORKER,
        END
    } action;
    enum session_name session;
    /* For a start. The heap's stream gets the plan's buffer. */
    struct session_request request;
    enum stream_role role;
    bool is_last_stream;
};

/* After a failure the same steps are taken, but nothing more is started. */
const struct step *recipe_steps(enum recipe recipe, int runtime_major);
