/* Snapshots: writing them, and finding them. A snapshot with a negative id is *transient*: a file that one request
 * reads, which is in no one's history. */
#pragma once

#include "heap/chunk.h"
#include "heap/types.h"
#include "store/store.h"

/* Starts a pending snapshot, which no reader sees. `process` has members named as the columns of that table. */
int64_t snapshot_begin(struct store *store, const json_t *process, bool transient);
void snapshot_add_chunk(struct store *store, int64_t id, enum chunk_kind kind, struct cursor bytes);
void snapshot_drop_chunks(struct store *store, int64_t id);
/* `facts` has members named as the columns of `snapshot`, but "references" for `refs`. Types that the runtime left
 * unnamed get what earlier snapshots of the process learned. */
void snapshot_publish(struct store *store, int64_t id, const json_t *facts, struct type_table *types);
/* With all that belongs to it, and its process if that was the last. */
void snapshot_delete(struct store *store, int64_t id);
/* Removes what a daemon that was killed left pending or transient. */
void snapshots_delete_unfinished(struct store *store);

/* Fails if it has gone since it was named. Its rows would otherwise read as an empty heap. */
bool snapshot_require(struct store *store, int64_t id);
/* The snapshot as the commands show it, or NULL. */
json_t *snapshot_json(struct store *store, int64_t id);
/* The newest `most`, oldest first. `filter` may have "pid", "name", "unit", "container" and "since_ms". */
json_t *snapshots_list(struct store *store, const json_t *filter, int64_t most, int64_t *omitted);
/* An SQL condition on `process p` for such a filter, bound with SQL_NAMED. */
#define SQL_PROCESS_FILTER                                                                                             \
    " (:pid IS NULL OR p.pid = :pid)"                                                                                  \
    " AND (:name IS NULL OR p.name = :name COLLATE NOCASE OR p.command = :name COLLATE NOCASE"                         \
    "      OR p.name || '.dll' = :name COLLATE NOCASE)"                                                                \
    " AND (:unit IS NULL OR p.unit IN (:unit, :unit || '.service'))"                                                   \
    " AND (:container IS NULL OR instr(p.container, :container) = 1) "

/* Appends to a file the chunks that describe a snapshot's types: their table and their assemblies. */
void snapshot_write_types(struct store *store, int64_t id, int fd);
/* Appends the image (heap/chunk.h) of a snapshot's graph to a file. Fails if it has no graph. */
void snapshot_write_image(struct store *store, int64_t id, int fd);
