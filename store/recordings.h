/* Recordings of garbage collections. Deleting a row of `recording` deletes all that belongs to it. */
#pragma once

#include "base/cursor.h"
#include "store/store.h"

/* `description` has members named as the columns of `recording`. */
int64_t recording_begin(struct store *store, const json_t *description);
/* Adds frames of its log, and an array of collections with members named as in `recorded_collection`, but "time_ms"
 * for `offset_ms`. Returns its size so far. */
int64_t recording_extend(struct store *store, int64_t id, struct cursor log, const json_t *collections,
                         int64_t duration_ms);
/* `ended_by` is NULL if it ran for as long as was asked. */
void recording_end(struct store *store, int64_t id, const char *ended_by);
/* Ends those that a daemon that was killed left running. */
void recordings_end_unfinished(struct store *store);
/* Fails for one that is running. */
void recording_delete(struct store *store, int64_t id);

/* An id, "latest", or a pid or an app's name for its latest. NULL means the latest that fits `filter`
 * (store/snapshots.h). Returns 0 having failed the store. */
int64_t recording_named(struct store *store, const char *word, const json_t *filter);
/* The recording as the commands show it, or NULL. */
json_t *recording_json(struct store *store, int64_t id);
/* Oldest first. */
json_t *recordings_list(struct store *store, const json_t *filter);
/* Appends its log to a file. */
void recording_write_log(struct store *store, int64_t id, int fd);
