/* One run of a recipe: its sessions, in order, and the worker that reads them. However it goes, the sessions are
 * ended in the order that costs the target least. */
#pragma once

#include "daemon/collect/plan.h"
#include "daemon/ingest.h"

struct attempt;

enum attempt_end {
    ATTEMPT_WHOLE,
    ATTEMPT_FAILED,
    ATTEMPT_STORMED,    /* cut short, as the application's own collections were being walked one after another */
    ATTEMPT_OVERFLOWED, /* the runtime's buffer filled */
    ATTEMPT_NO_WALK,    /* the runtime forced no collection, as when it is still starting */
};

struct attempt_result {
    enum attempt_end end;
    struct error error;
    json_t *facts; /* the worker's result, if whole; borrowed */
    double pause_ms;
};

/* None is called from inside a function of this file's interface. */
struct attempt_handler {
    void (*progress)(void *context, const char *text);
    /* Once, when the result is known, which for a whole snapshot may be before the last session has stopped. */
    void (*decided)(void *context, const struct attempt_result *result);
    /* Once, after that: no session is open. The attempt is gone afterwards. */
    void (*over)(void *context);
    void *context;
};

/* `ingest` gets the chunks until the attempt is decided. The pauses may come to `budget_ms`. */
struct attempt *attempt_start(struct target *target, const struct plan *plan, const json_t *options, double budget_ms,
                              struct ingest *ingest, struct attempt_handler handler);
/* Starts nothing more, and ends the sessions in order. It fails, with `reason`, once they have ended. */
void attempt_cancel(struct attempt *attempt, const struct error *reason);
/* The same for a runtime that will not answer: closes the sessions' sockets. */
void attempt_abort(struct attempt *attempt, const struct error *reason);
