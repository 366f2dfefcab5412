#include "proto/gc_stream.h"

#include <math.h>
#include <sys/param.h>

/* For a file that never says that its events are in order. */
#define MOST_WAITING_BYTES (64U << 20)

struct held_event {
    struct gc_raw_event event;
    uint8_t payload[];
};

struct waiting_event {
    int64_t ns;
    uint64_t arrival;
    struct held_event *held;
};

static bool is_before(const struct waiting_event *a, const struct waiting_event *b)
{
    return a->ns != b->ns ? a->ns < b->ns : a->arrival < b->arrival;
}

static void hold(struct gc_stream *stream, const struct gc_raw_event *event)
{
    size_t size = sizeof(struct held_event) + event->payload.left;
    struct waiting_event added = {event->ns, stream->arrivals++, xmalloc(size)};
    added.held->event = *event;
    added.held->event.payload.next = memcpy(added.held->payload, event->payload.next, event->payload.left);
    stream->waiting_bytes += size;
    ARRAY_RESERVE(&stream->waiting, 1);
    struct waiting_event *heap = stream->waiting.items;
    size_t at = stream->waiting.count++;
    for (; at && is_before(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

static struct held_event *take_oldest(struct gc_stream *stream)
{
    struct waiting_event *heap = stream->waiting.items;
    struct held_event *oldest = heap[0].held;
    size_t count = --stream->waiting.count, at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    stream->waiting_bytes -= sizeof *oldest + oldest->event.payload.left;
    return oldest;
}

static void release(struct gc_stream *stream, int64_t until_ns)
{
    while (stream->waiting.count &&
           (stream->waiting.items[0].ns <= until_ns || stream->waiting_bytes > MOST_WAITING_BYTES)) {
        struct held_event *oldest = take_oldest(stream);
        stream->sink(stream->context, &oldest->event); /* NOLINT(clang-analyzer-unix.Malloc): each is taken once */
        free(oldest);
    }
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
    double ns = (double)(int64_t)(ticks - stream->clock.start_ticks) * (1e9 / (double)stream->clock.ticks_per_second);
    return fabs(ns) < (double)GC_LONGEST_NS ? (int64_t)ns : 0;
}

static void open_stream(struct gc_stream *stream, const struct trace_header *header)
{
    if (!stream->clock.ticks_per_second)
        stream->clock = *header;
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
