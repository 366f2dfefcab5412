/* Sums up a recording or a trace, from its GC events in time order. */
#pragma once

#include "daemon/worker/gc/findings.h"
#include "daemon/worker/gc/settings.h"
#include "daemon/worker/gc/tally.h"
#include "daemon/worker/gc/timeline.h"

/* A time in which a recording stood aside for a snapshot. */
struct gc_gap {
    int64_t from_ns, to_ns;
};

struct gc_summary {
    struct gc_timeline timeline;
    void (*collection)(void *context, struct gc_collection *collection);
    void *context;

    struct gc_settings settings;
    struct gc_evidence evidence;
    struct gc_count by_generation[GEN2 + 1], background, ours;
    struct gc_collection *last; /* the newest to have sizes */
    uint64_t collections, lowest_number, highest_number, allocated_bytes, promoted_bytes;
    int64_t allocated_in_ns;
    ARRAY(int64_t) pauses_ns; /* but ours */
    struct tally allocations, pins;

    int64_t start_wall_ms, end_ns, watched_ns;
    bool has_begun, is_in_gap, is_cut;
    ARRAY(struct gc_gap) gaps;
    uint64_t lost_events, unreadable_events;
};

/* `collection` is lent each collection as it finishes, and may retain it. */
void gc_summary_init(struct gc_summary *summary, void (*collection)(void *context, struct gc_collection *collection),
                     void *context);
/* Decodes `raw` into `event`, and takes it in. False if it is malformed, which is counted. */
bool gc_summary_add(struct gc_summary *summary, const struct gc_raw_event *raw, struct gc_event *event);
/* Call once, at the end: {settings, summary, generations, findings, gaps, allocations, pinned_types}, the last two with
 * every type. */
json_t *gc_summary_finish(struct gc_summary *summary);
void gc_summary_free(struct gc_summary *summary);
