/* Takes the GC events out of NetTrace streams and puts them in time order.
 *
 * Threads take turns in a stream, so an event waits here until the stream says that nothing older can follow. The
 * streams of one recording come one after another and share a clock. Around each stand a GC_STREAM_BEGIN and a
 * GC_STREAM_END, and a GC_EVENTS_LOST stands where a loss came to light. */
#pragma once

#include "proto/gc_log.h"

struct event_run;

/* Set the first members and zero the rest. */
struct gc_stream {
    gc_event_sink *sink;
    void *context;
    bool allocations_unordered; /* they need not wait, which saves time */
    bool of_snapshot;           /* the stream is that of a snapshot of ours */
    uint32_t pid;               /* 0 takes the first process that has a GC event */

    uint64_t events_of_other_processes;
    struct trace_header clock; /* of the first stream */
    double ns_a_tick;
    bool is_open;
    int64_t newest_ns;
    uint64_t lost_events, runs_begun;
    size_t waiting_bytes;
    ARRAY(struct event_run *) waiting; /* a heap, with the oldest event first */
    struct event_run *growing;
};

/* Each stream needs a reader with this handler. */
struct trace_handler gc_stream_handler(struct gc_stream *stream);
/* Releases what waits, for a live stream that has fallen silent. */
void gc_stream_flush(struct gc_stream *stream);
/* Ends the present stream. `reader` is NULL for one that is known to be whole. */
void gc_stream_close(struct gc_stream *stream, const struct nettrace *reader);

/* Nanoseconds from the start of the first stream. */
int64_t gc_stream_ns(const struct gc_stream *stream, uint64_t ticks);
