/* The snapshots of one life of a process. Imported files are of one life if they name the same process, pid and host.
 * Only a whole snapshot with an analysis, or a graph to make one from, is *usable*. */
#pragma once

#include "store/store.h"

struct life_choice {
    int64_t newest; /* the app's newest snapshot */
    int64_t chosen; /* the newest of the life to judge; usable unless none is */
    bool is_other_life;
};

/* Prefers the newest life with `enough` usable snapshots. `filter` is as in store/snapshots.h, and must fit one app. */
struct life_choice life_choose(struct store *store, const json_t *filter, int64_t enough);
/* The pids of the app's other processes that ran while the life of snapshot `last` was being watched. */
json_t *life_replicas(struct store *store, int64_t last, const json_t *filter);

struct moment {
    int64_t snapshot, time_ms, bytes;
    int64_t resident_bytes, anonymous_bytes, limit_bytes; /* 0 if not known */
    int64_t age_ms;                                       /* of the process; -1 if not known */
    bool is_analysed, is_imported;
};

struct life {
    struct moment *items;
    size_t count, capacity;
};

/* The usable snapshots from `since_ms` up to `last`, oldest first. A very long series is thinned evenly. */
void life_load(struct store *store, int64_t last, int64_t since_ms, struct life *life);
