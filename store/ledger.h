/* A snapshot's memory ledger: how its live objects relate to the collector's heap and to the process's memory. */
#pragma once

#include "store/store.h"

/* `ledger` has members named as the columns of that table, and arrays of rows: "generations", "ranges" and "totals". */
void ledger_save(struct store *store, int64_t snapshot, const json_t *ledger);

/* {live_bytes, heap_bytes, free_bytes, committed_bytes, rss_bytes, outside_gc_bytes, limit_bytes, pinned_objects,
 * handles, settings: {mode, heaps, ...}, generations: [{name, bytes, free_bytes, objects, live_bytes, used_bytes,
 * reserved_bytes}], ...}, with null for what is unknown. NULL if the snapshot has none, as one from a .gcdump. */
json_t *ledger_json(struct store *store, int64_t snapshot);
/* Adds "ranges" and the largest `most` "types" to each generation, if the snapshot was taken with --generations.
 * `pattern` may be NULL. */
void ledger_add_contents(struct store *store, int64_t snapshot, json_t *ledger, const char *pattern, int64_t most);
