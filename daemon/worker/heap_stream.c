#include "daemon/worker/heap_stream.h"

#include "base/units.h"

static struct walking_thread *thread_of(struct heap_stream *stream, const struct trace_event *event)
{
    uint32_t index = index_map_get(&stream->threads_by_id, event->capture_thread);
    if (index == NO_INDEX) {
        index = (uint32_t)stream->threads.count;
        ARRAY_PUSH(&stream->threads, (struct walking_thread){0});
        index_map_put(&stream->threads_by_id, event->capture_thread, index);
    }
    return &stream->threads.items[index];
}

static bool is_open_on(const struct heap_stream *stream, const struct trace_event *event)
{
    return stream->state == WALK_OPEN && stream->walk_thread == event->capture_thread;
}

static void drop_open_walk(struct heap_stream *stream)
{
    walk_free(&stream->walk);
    stream->state = WALK_AWAITED;
    if (stream->sink)
        stream->discard();
}

static void begin_walk(struct heap_stream *stream, struct walking_thread *thread, const struct trace_event *event)
{
    thread->walking = true;
    stream->walks_begun++;
    pause_ledger_note(&stream->pauses, event, PAUSE_HAS_WALK);
    if (stream->state == WALK_OPEN && thread->started == STARTED_FULL)
        drop_open_walk(stream);
    if (stream->state != WALK_AWAITED || thread->started == STARTED_YOUNG)
        return;
    walk_begin(&stream->walk, event->trace->pointer_size, stream->sink, stream->context);
    stream->state = WALK_OPEN;
    stream->walk_thread = event->capture_thread;
    stream->walk_ticks = event->ticks;
}

static void end_walk(struct heap_stream *stream, const struct trace_event *event, bool is_full)
{
    if (is_open_on(stream, event)) {
        if (is_full && walk_finish(&stream->walk, &stream->damage)) {
            stream->state = WALK_KEPT;
            pause_ledger_note(&stream->pauses, event, PAUSE_HAS_KEPT_WALK);
        } else {
            drop_open_walk(stream);
        }
    }
    stream->walks_wasted += stream->state != WALK_KEPT;
}

bool heap_stream_event(void *context, const struct trace_event *event, struct error *error)
{
    struct heap_stream *stream = context;
    if (is_walk_event(event)) {
        struct walking_thread *thread = thread_of(stream, event);
        if (!thread->walking)
            begin_walk(stream, thread, event);
        return !is_open_on(stream, event) || walk_add(&stream->walk, event, error);
    }
    pause_ledger_watch(&stream->pauses, event);
    struct gc_mark mark = read_gc_mark(event);
    if (mark.kind != GC_START && mark.kind != GC_END)
        return read_type_event(event, &stream->described, error);

    struct walking_thread *thread = thread_of(stream, event);
    if (thread->walking)
        end_walk(stream, event, mark.kind == GC_END && mark.full);
    *thread = (struct walking_thread){0};
    if (mark.kind == GC_START && !mark.background)
        thread->started = mark.full ? STARTED_FULL : STARTED_YOUNG;
    return true;
}

bool heap_stream_finish(struct heap_stream *stream, uint64_t lost_events, struct error *error)
{
    if (lost_events)
        return fail(error, "the runtime dropped %s events, as its buffer was full",
                    format_count((int64_t)lost_events).text);
    if (stream->state == WALK_KEPT) {
        type_table_fill(&stream->walk.types, &stream->described);
        return true;
    }
    if (*stream->damage.message)
        return fail(error, "%s", stream->damage.message);
    return fail(error, "%s",
                stream->state == WALK_OPEN ? "the heap walk has no end"
                : stream->walks_begun      ? "no heap walk in the stream follows a full collection"
                                           : "the stream holds no heap walk");
}

void heap_stream_free(struct heap_stream *stream)
{
    walk_free(&stream->walk);
    type_table_free(&stream->described);
    ARRAY_FREE(&stream->pauses.marks);
    ARRAY_FREE(&stream->threads);
    index_map_free(&stream->threads_by_id);
}
