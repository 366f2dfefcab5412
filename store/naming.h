/* Turns the words by which users name snapshots into ids. Each returns 0 having failed the store with the cause. */
#pragma once

#include "store/store.h"

/* An id, a label, "latest", "latest~N", an app's name (also with "~N") or a pid. NULL means the latest that fits
 * `filter` (store/snapshots.h), provided that they are all of one app. */
int64_t snapshot_named(struct store *store, const char *word, const json_t *filter);
/* Only an id, a label or "latest~N": for commands that must not act on a guess. */
int64_t snapshot_named_exactly(struct store *store, const char *word);
/* The one before it from the same process. */
int64_t snapshot_before(struct store *store, int64_t id);

/* Fails for a label that could be taken for something else. */
bool label_is_valid(const char *label, struct error *error);
