/* Takes one snapshot: the forecast, as many attempts as the pause budget allows, and the commit. It watches the
 * target meanwhile, and records a failure. Only one runs at a time: see daemon/collect/queue.h. */
#pragma once

#include "daemon/offload.h"
#include "daemon/target/target.h"

/* None is called from inside collection_start. */
struct collection_handler {
    void (*progress)(const char *text);
    /* Once, with the snapshot or the error. The sessions may still be winding down. */
    void (*answered)(json_t *snapshot, const struct error *error);
    /* Once, after that. The next collection may start. */
    void (*over)(void);
};

/* `options` is read until the snapshot is committed, so a label may still be added. */
void collection_start(struct target *target, json_t *options, struct collection_handler handler);
/* Answers at once with `reason`, and stores nothing, unless the commit is already under way. */
void collection_cancel(const struct error *reason);
/* Whether a request that comes now can still have this snapshot. */
bool collection_can_be_joined(void);
