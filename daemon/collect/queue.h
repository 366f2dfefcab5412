/* Collections take turns, so that the host walks one heap at a time. Requests for one process share a snapshot.
 *
 * Options are a JSON object, whose members are all optional: "label", "types_only", "generations", "force",
 * "memory_limit" in bytes, and "max_pause" and "timeout" in milliseconds. */
#pragma once

#include "daemon/offload.h"
#include "daemon/target/target.h"

struct ticket;

struct ticket_handler {
    void (*progress)(void *context, const char *text); /* optional */
    /* Gets the snapshot or the error, once, and never from inside collect_request. The ticket is gone afterwards. */
    task_done *done;
    void *context;
};

/* The caller has checked the access. `options` is copied. */
struct ticket *collect_request(struct target *target, const json_t *options, struct ticket_handler handler);
/* No handler is called again. A collection that no one else waits for is given up, and recorded with `reason`. */
void collect_withdraw(struct ticket *ticket, const char *reason);
