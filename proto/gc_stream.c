#include "proto/gc_stream.h"

#include <math.h>
#include <sys/param.h>

/* For a file that never says that its events are in order. */
#define MOST_WAITING_BYTES (64U << 20)

/* A run is freed only as a whole. */
#define LONGEST_RUN (32U << 10)

/* Events that came one after another in time order, as one thread's do. Each is followed by its payload. */
struct event_run {
    uint64_t serial;
    int64_t first_ns, last_ns;
    size_t taken;
    struct buffer events;
};

static size_t held_size(const struct gc_raw_event *event)
{
    return sizeof *event + roundup(event->payload.left, _Alignof(struct gc_raw_event));
}

static bool is_before(const struct event_run *a, const struct event_run *b)
{
    return a->first_ns != b->first_ns ? a->first_ns < b->first_ns : a->serial < b->serial;
}

static struct event_run *begin_run(struct gc_stream *stream, int64_t ns)
{
    struct event_run *run = xmalloc(sizeof *run);
    *run = (struct event_run){stream->runs_begun++, .first_ns = ns};
    /* After a full run, another is likely. */
    if (stream->growing && stream->growing->events.count >= LONGEST_RUN)
        ARRAY_RESERVE(&run->events, LONGEST_RUN + KIB);
    stream->waiting_bytes += sizeof *run;
    ARRAY_PUSH(&stream->waiting, run);
    struct event_run **heap = stream->waiting.items;
    size_t at = stream->waiting.count - 1;
    for (; at && is_before(run, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    return heap[at] = stream->growing = run;
}

static void hold(struct gc_stream *stream, const struct gc_raw_event *event)
{
    struct event_run *run = stream->growing;
    if (!run || event->ns < run->last_ns || run->events.count >= LONGEST_RUN)
        run = begin_run(stream, event->ns);
    size_t size = held_size(event);
    ARRAY_RESERVE(&run->events, size);
    struct gc_raw_event *held = (void *)(run->events.items + run->events.count);
    *held = *event;
    memcpy(held + 1, event->payload.next, event->payload.left);
    run->events.count += size;
    run->last_ns = event->ns;
    stream->waiting_bytes += size;
}

static void sink_top_run(struct gc_stream *stream)
{
    struct event_run **heap = stream->waiting.items, *run = heap[0];
    size_t count = stream->waiting.count, at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], run))
            break;
        heap[at] = heap[child];
    }
    heap[at] = run;
}

static void release_oldest(struct gc_stream *stream)
{
    struct event_run *run = stream->waiting.items[0];
    struct gc_raw_event *event = (void *)(run->events.items + run->taken);
    event->payload.next = (const uint8_t *)(event + 1);
    stream->sink(stream->context, event);
    run->taken += held_size(event);
    if (run->taken < run->events.count) {
        run->first_ns = ((const struct gc_raw_event *)(void *)(run->events.items + run->taken))->ns;
        sink_top_run(stream);
        return;
    }
    stream->waiting.items[0] = stream->waiting.items[--stream->waiting.count];
    sink_top_run(stream);
    stream->waiting_bytes -= sizeof *run + run->events.count;
    if (stream->growing == run)
        stream->growing = NULL;
    ARRAY_FREE(&run->events);
    free(run);
}

static void release(struct gc_stream *stream, int64_t until_ns)
{
    while (stream->waiting.count &&
           (stream->waiting.items[0]->first_ns <= until_ns || stream->waiting_bytes > MOST_WAITING_BYTES))
        release_oldest(stream);
}

static void announce(struct gc_stream *stream, enum gc_event_kind kind, int64_t ns, uint64_t first, uint64_t second)
{
    uint64_t fields[] = {first, second};
    struct gc_raw_event event = {.kind = kind,
                                 .pointer_size = (uint8_t)stream->clock.pointer_size,
                                 .ns = ns,
                                 .payload = cursor_over(fields, sizeof fields)};
    if (kind == GC_EVENTS_LOST)
        hold(stream, &event);
    else
        stream->sink(stream->context, &event);
}

static void note_losses(struct gc_stream *stream, uint64_t lost_events, int64_t ns)
{
    if (lost_events > stream->lost_events)
        announce(stream, GC_EVENTS_LOST, ns, lost_events - stream->lost_events, 0);
    stream->lost_events = lost_events;
}

int64_t gc_stream_ns(const struct gc_stream *stream, uint64_t ticks)
{
    double ns = (double)(int64_t)(ticks - stream->clock.start_ticks) * stream->ns_a_tick;
    return fabs(ns) < (double)GC_LONGEST_NS ? (int64_t)ns : 0;
}

static void open_stream(struct gc_stream *stream, const struct trace_header *header)
{
    if (!stream->clock.ticks_per_second) {
        stream->clock = *header;
        stream->ns_a_tick = 1e9 / (double)header->ticks_per_second;
    }
    stream->is_open = true;
    stream->lost_events = 0;
    stream->newest_ns = gc_stream_ns(stream, header->start_ticks);
    announce(stream, GC_STREAM_BEGIN, stream->newest_ns, (uint64_t)header->start_wall_ms, stream->of_snapshot);
}

static bool on_event(void *context, const struct trace_event *source, struct error *error)
{
    (void)error;
    struct gc_stream *stream = context;
    if (!stream->is_open)
        open_stream(stream, source->trace);
    struct gc_raw_event event = gc_raw_event_of(source, gc_stream_ns(stream, source->ticks));
    stream->newest_ns = MAX(stream->newest_ns, event.ns);
    note_losses(stream, source->lost_events, event.ns);
    if (event.kind && !stream->pid)
        stream->pid = source->pid;
    if (event.kind && source->pid != stream->pid)
        stream->events_of_other_processes++;
    else if (stream->allocations_unordered && gc_is_allocation(event.kind))
        stream->sink(stream->context, &event);
    else if (event.kind)
        hold(stream, &event);
    if (source->sorted || stream->waiting_bytes > MOST_WAITING_BYTES)
        release(stream, source->sorted ? event.ns : INT64_MIN);
    return true;
}

static void on_sequence_point(void *context, uint64_t ticks)
{
    struct gc_stream *stream = context;
    if (stream->is_open)
        release(stream, gc_stream_ns(stream, ticks));
}

struct trace_handler gc_stream_handler(struct gc_stream *stream)
{
    return (struct trace_handler){on_event, on_sequence_point, stream};
}

void gc_stream_flush(struct gc_stream *stream)
{
    release(stream, INT64_MAX);
}

void gc_stream_close(struct gc_stream *stream, const struct nettrace *reader)
{
    if (!stream->is_open && reader && nettrace_header(reader))
        open_stream(stream, nettrace_header(reader));
    if (!stream->is_open)
        return;
    if (reader)
        note_losses(stream, nettrace_lost_events(reader), stream->newest_ns);
    gc_stream_flush(stream);
    ARRAY_FREE(&stream->waiting);
    announce(stream, GC_STREAM_END, stream->newest_ns, reader && !nettrace_ended(reader), 0);
    stream->is_open = false;
}
