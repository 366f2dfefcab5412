/* The job "collect", which reads the streams of one attempt at a snapshot.
 *
 * The daemon passes each stream as it opens, in a message {"role", "last"}. The job reports what they show as events
 * {"streaming", "background_gc", "objects", "walks", "wasted_walks", "kept", "pause_ms", "heap_ended",
 * "heap_ended_ms"} and {"overflowed"}, sends the graph for
 * daemon/ingest.h, and answers with the snapshot's facts once the last stream has been passed and all have ended. */
#pragma once

#include "daemon/worker/heap_stream.h"
#include "daemon/worker/job.h"

enum stream_role {
    STREAM_UNREAD,  /* the daemon keeps it, and throws its events away */
    STREAM_HEAP,    /* carries the walk */
    STREAM_TRIGGER, /* shows the collections, also after the heap's stream was cut */
    STREAM_WATCH,   /* shows a background collection beforehand */
    STREAM_RUNDOWN, /* lists the modules afterwards */
};

/* Learns more from a collection's events. Each member is optional. */
struct collect_observer {
    /* Before the first event of a live process. */
    void (*begin)(const json_t *options);
    /* Sees every event but those of the trigger's stream, after `heap` has. */
    void (*event)(const struct heap_stream *heap, const struct trace_event *event, enum stream_role role);
    /* Adds to the facts of a whole snapshot, and may send chunks. */
    void (*finish)(const struct heap_stream *heap, const json_t *options, json_t *facts);
};

#define REGISTER_COLLECT_OBSERVER(observer) REGISTER(collect_observers, observer)
