/* Keeps the store within a size. What goes first:
 *  1. Graphs between a process's first and latest snapshots, thinned so that the gaps grow with age.
 *  2. Those snapshots themselves, thinned in the same way, while a process has more than FEWEST_THINNED_SNAPSHOTS.
 *  3. The remaining graphs and the finished recordings, the longest unused first.
 *  4. The remaining snapshots, in that order too.
 * Snapshots go, in 2 and 4, only while the summaries take more than a quarter of the limit.
 * Never touched: pinned and labelled snapshots, graphs that await their analysis, and the newest snapshot of all. */
#pragma once

#include "store/store.h"

#define FEWEST_THINNED_SNAPSHOTS 32

/* On the writer. Returns {"limit_bytes", "bytes_before", "bytes_after", "awaiting_analysis", "removed"}, where each
 * of the last is {"what": "graph", "snapshot" or "recording", "id", "time", "process", "pid", "bytes"}. A dry run
 * does the same and undoes it. The space is free within the file until store_tidy. */
json_t *retention_prune(struct store *store, int64_t limit_bytes, int64_t now_ms, bool is_dry_run);

/* About what the pinned and labelled snapshots take. */
int64_t retention_protected_bytes(struct store *store);
