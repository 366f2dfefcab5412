/* Says in plain words what in a run of collections deserves a look. */
#pragma once

#include "daemon/worker/gc/collection.h"

struct gc_count {
    uint64_t collections;
    int64_t pause_ns;
};

static inline void gc_count_add(struct gc_count *count, const struct gc_collection *collection)
{
    count->collections++;
    count->pause_ns += collection->pause_ns;
}

/* A zeroed one is empty. */
struct gc_evidence {
    struct gc_count all, full, induced, for_large_objects, short_of_memory;
    uint64_t most_pinned;
};

/* Leaves out the collections that we forced. */
void gc_evidence_add(struct gc_evidence *evidence, const struct gc_collection *collection);
/* [{kind, text}]. `last` is the newest collection that has sizes, or NULL. */
json_t *gc_findings_json(const struct gc_evidence *evidence, const struct gc_collection *last, double paused_percent);
