/* Picks the snapshot out of a stream that may hold many heap walks.
 *
 * While a forced collection is pending, the runtime walks the heap after each of the application's own, dead objects
 * and all. The one to keep is the first that ends a full collection. One thread sends a whole walk and then the end
 * of its collection, but threads take turns in the stream, and under Server GC another thread sends the start. So a
 * walk is skipped if its own thread started a young collection; otherwise it is encoded at once, and its chunks are
 * discarded if its end shows a young one. */
#pragma once

#include "daemon/worker/pauses.h"
#include "daemon/worker/walk.h"

struct walking_thread {
    enum {
        STARTED_NOTHING,
        STARTED_YOUNG,
        STARTED_FULL
    } started;
    bool walking;
};

/* Set the first three members and zero the rest. */
struct heap_stream {
    chunk_sink *sink;      /* NULL keeps totals only */
    void (*discard)(void); /* takes back all the chunks so far */
    void *context;

    struct walk walk;
    enum {
        WALK_AWAITED,
        WALK_OPEN,
        WALK_KEPT
    } state;
    uint64_t walk_thread, walk_ticks;
    unsigned walks_begun, walks_wasted; /* wasted: ended while the snapshot was still awaited */
    struct error damage;                /* why the last full walk was not kept */
    struct type_table described;        /* by the whole stream, as a type is described only once */
    struct pause_ledger pauses;
    ARRAY(struct walking_thread) threads;
    struct index_map threads_by_id;
};

/* A trace_handler's `event`, whose context is the heap_stream. */
bool heap_stream_event(void *stream, const struct trace_event *event, struct error *error);

/* Call at the end of the stream. Fails unless a whole walk was kept; then `walk.types` has its names. */
bool heap_stream_finish(struct heap_stream *stream, uint64_t lost_events, struct error *error);
void heap_stream_free(struct heap_stream *stream);
