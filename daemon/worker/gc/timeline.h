/* Assembles collections and pauses from GC events that come in time order. It keeps only the open ones.
 *
 * At most two collections are open: a background one, and a blocking one that runs inside it or alone. A pause is one
 * suspension of the program. It may hold the start of a background collection and a whole blocking one, and each is
 * charged its own part. A background collection pauses again later, with no event that names it. */
#pragma once

#include "base/index_map.h"
#include "daemon/worker/gc/allocation_meter.h"

struct gc_timeline_handler {
    /* Is lent each collection, in the order in which they finish. */
    void (*collection)(void *context, struct gc_collection *collection);
    /* Optional. */
    void (*pause)(void *context, int64_t ns, bool ours);
    void *context;
};

struct gc_suspension {
    enum {
        RUNNING,
        SUSPENDED,
        RESTARTING
    } state;
    bool is_for_gc, ours;
    uint64_t restarting_thread;
    int64_t began_ns, stopped_ns, restarted_ns, charged_ns;
    struct gc_collection *payer, *starter; /* who is charged now; the background collection that it started */
};

/* What one thread has announced and not yet followed up. */
struct gc_thread {
    int64_t suspending_ns, joining_ns;
    uint64_t suspension_reason;
    bool is_suspending, is_joining;
};

/* Set the handler and zero the rest. */
struct gc_timeline {
    struct gc_timeline_handler handler;

    struct gc_collection *blocking, *background;
    struct gc_collection *newest, *opening, *described, *ended; /* of those two, where the next events belong */
    struct gc_collection *closing_ranges;                       /* only holds the ranges that precede an end */
    struct gc_suspension suspension;
    int64_t resumed_ns;
    uint64_t trigger_thread, last_number;
    uint64_t range_heap, range_generation;
    bool of_snapshot;
    struct allocation_meter allocation;
    ARRAY(struct gc_thread) threads;
    struct index_map threads_by_id;
};

void gc_timeline_add(struct gc_timeline *timeline, const struct gc_event *event);
/* Finishes what is still open, as GC_STREAM_END does. */
void gc_timeline_end_stream(struct gc_timeline *timeline);
void gc_timeline_free(struct gc_timeline *timeline);
