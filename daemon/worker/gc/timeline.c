#include "daemon/worker/gc/timeline.h"

#include <sys/param.h>

static struct gc_thread *thread_of(struct gc_timeline *timeline, const struct gc_event *event)
{
    uint32_t index = index_map_get(&timeline->threads_by_id, event->raw.thread);
    if (index == NO_INDEX) {
        index = (uint32_t)timeline->threads.count;
        ARRAY_PUSH(&timeline->threads, (struct gc_thread){0});
        index_map_put(&timeline->threads_by_id, event->raw.thread, index);
    }
    return &timeline->threads.items[index];
}

/* Finishing a collection */

static void finish(struct gc_timeline *timeline, struct gc_collection *collection)
{
    if (!collection)
        return;
    struct gc_collection **holders[] = {&timeline->blocking,         &timeline->background,        &timeline->newest,
                                        &timeline->opening,          &timeline->described,         &timeline->ended,
                                        &timeline->suspension.payer, &timeline->suspension.starter};
    for (size_t i = 0; i < COUNT_OF(holders); i++)
        if (*holders[i] == collection)
            *holders[i] = NULL;
    collection->server |= collection->heaps.count > 1;
    allocation_meter_add(&timeline->allocation, collection);
    timeline->handler.collection(timeline->handler.context, collection);
    gc_collection_release(collection);
}

/* Under Server GC, a background collection's sizes come after its end. */
static void finish_if_done(struct gc_timeline *timeline, struct gc_collection *collection)
{
    if (collection && collection != timeline->suspension.payer && collection->has_ended && collection->stats.raw.kind &&
        gc_collection_has_sizes(collection))
        finish(timeline, collection);
}

/* Pauses */

static void change_payer(struct gc_suspension *suspension, struct gc_collection *payer, int64_t ns)
{
    if (suspension->payer) {
        suspension->payer->pause_ns += MAX(ns - suspension->charged_ns, 0);
        suspension->payer->has_pause = true;
        suspension->charged_ns = MAX(ns, suspension->charged_ns);
    }
    suspension->payer = payer;
}

static void end_suspension(struct gc_timeline *timeline, int64_t ns)
{
    struct gc_suspension *suspension = &timeline->suspension;
    change_payer(suspension, NULL, ns);
    if (suspension->is_for_gc && timeline->handler.pause)
        timeline->handler.pause(timeline->handler.context, MAX(ns - suspension->began_ns, 0), suspension->ours);
    *suspension = (struct gc_suspension){0};
    timeline->resumed_ns = ns;
    finish_if_done(timeline, timeline->blocking);
    finish_if_done(timeline, timeline->background);
}

/* For a suspension whose end was not seen. */
static void abandon_suspension(struct gc_timeline *timeline)
{
    if (timeline->suspension.payer)
        timeline->suspension.payer->lost_events = true;
    timeline->suspension = (struct gc_suspension){0};
}

/* A thread announces a suspension before its turn has come, and the end of one after it has let the next begin. */
static void begin_suspension(struct gc_timeline *timeline, const struct gc_event *stopped)
{
    struct gc_thread *thread = thread_of(timeline, stopped);
    struct gc_suspension *suspension = &timeline->suspension;
    if (suspension->state == RESTARTING)
        end_suspension(timeline, MAX(suspension->restarted_ns, thread->suspending_ns));
    abandon_suspension(timeline);
    if (!thread->is_suspending)
        return;
    thread->is_suspending = false;
    int64_t began_ns = MAX(thread->suspending_ns, timeline->resumed_ns);
    *suspension = (struct gc_suspension){.state = SUSPENDED,
                                         .is_for_gc = thread->suspension_reason == SUSPENDED_FOR_GC ||
                                                      thread->suspension_reason == SUSPENDED_TO_PREPARE_GC,
                                         .began_ns = began_ns,
                                         .stopped_ns = stopped->raw.ns,
                                         .charged_ns = began_ns};
    if (thread->suspension_reason == SUSPENDED_TO_PREPARE_GC)
        suspension->payer = timeline->background;
}

static void begin_restart(struct gc_timeline *timeline, const struct gc_event *event)
{
    timeline->opening = NULL;
    if (timeline->suspension.state != SUSPENDED)
        return;
    timeline->suspension.state = RESTARTING;
    timeline->suspension.restarting_thread = event->raw.thread;
    timeline->suspension.restarted_ns = event->raw.ns;
}

/* The events of one collection */

static void forget_ranges(struct gc_timeline *timeline)
{
    gc_collection_release(timeline->closing_ranges);
    timeline->closing_ranges = NULL;
    timeline->range_heap = 0;
    timeline->range_generation = GC_UNKNOWN;
}

static void start_collection(struct gc_timeline *timeline, const struct gc_event *event)
{
    struct gc_collection *collection = gc_collection_new(event);
    if (collection->number != timeline->last_number + 1)
        allocation_meter_restart(&timeline->allocation);
    timeline->last_number = collection->number;
    collection->ours = timeline->of_snapshot && collection->reason == REASON_INDUCED &&
                       collection->generation == GEN2 && collection->kind == KIND_BLOCKING;
    collection->server = timeline->trigger_thread && timeline->trigger_thread != event->raw.thread;

    struct gc_suspension *suspension = &timeline->suspension;
    if (suspension->state == SUSPENDED) {
        if (!suspension->payer)
            collection->suspend_ns = (uint64_t)MAX(suspension->stopped_ns - suspension->began_ns, 0);
        change_payer(suspension, collection, event->raw.ns);
        suspension->ours |= collection->ours;
    }
    finish(timeline, timeline->blocking);
    if (collection->kind == KIND_BACKGROUND) {
        finish(timeline, timeline->background);
        timeline->background = suspension->starter = collection;
    } else {
        if (timeline->background && (timeline->background->has_ended || collection->generation == GEN2))
            finish(timeline, timeline->background);
        collection->inside = timeline->background ? timeline->background->number : GC_UNKNOWN;
        timeline->blocking = collection;
    }
    timeline->newest = timeline->opening = collection;
    timeline->described = timeline->ended = NULL;
    forget_ranges(timeline);
}

static void take_closing_ranges(struct gc_timeline *timeline, struct gc_collection *collection)
{
    for (size_t i = 0; timeline->closing_ranges && i < timeline->closing_ranges->heaps.count; i++) {
        const struct gc_generations *ranges = &timeline->closing_ranges->heaps.items[i].generations;
        for (size_t n = 0; n < ranges->count; n++)
            gc_generation_at(&gc_collection_heap(collection, i)->generations, n)->reserved_bytes[AFTER] =
                ranges->items[n].reserved_bytes[AFTER];
    }
}

static void end_collection(struct gc_timeline *timeline, const struct gc_event *event)
{
    struct gc_collection *collection = timeline->blocking;
    if (!collection || collection->number != event->end.number)
        collection = timeline->background;
    if (collection && collection->number != event->end.number)
        collection = NULL;
    timeline->ended = collection;
    timeline->opening = NULL;
    if (collection) {
        collection->has_ended = true;
        collection->end_ns = event->raw.ns;
        collection->generation = event->end.generation;
        take_closing_ranges(timeline, collection);
        if (timeline->suspension.state == SUSPENDED && timeline->suspension.starter)
            change_payer(&timeline->suspension, timeline->suspension.starter, event->raw.ns);
    }
    forget_ranges(timeline);
}

/* Each heap lists its generations from the last to gen0, once after a start and once before an end. */
static void add_range(struct gc_timeline *timeline, const struct gc_event *event)
{
    if (!timeline->opening && !timeline->closing_ranges) {
        forget_ranges(timeline);
        timeline->closing_ranges = gc_collection_new(event);
    }
    timeline->range_heap += event->range.generation > timeline->range_generation;
    timeline->range_generation = event->range.generation;
    struct gc_heap *heap =
        gc_collection_heap(timeline->opening ? timeline->opening : timeline->closing_ranges, timeline->range_heap);
    if (heap && event->range.generation < MOST_GENERATIONS)
        gc_add(&gc_generation_at(&heap->generations, event->range.generation)
                    ->reserved_bytes[timeline->opening ? BEFORE : AFTER],
               event->range.reserved_bytes);
}

/* The collection at work. */
static struct gc_collection *working(const struct gc_timeline *timeline)
{
    return timeline->blocking && !timeline->blocking->has_ended ? timeline->blocking : timeline->background;
}

static void add_global_history(struct gc_timeline *timeline, const struct gc_event *event)
{
    bool concurrent = event->global.mechanisms & MECHANISM_CONCURRENT;
    struct gc_collection *collection = concurrent ? timeline->background : timeline->newest;
    timeline->opening = NULL;
    timeline->described = collection && !collection->global.raw.kind ? collection : NULL;
    if (!timeline->described)
        return;
    /* A background collection that cannot get its thread or its memory blocks instead. */
    if (collection->kind == KIND_BACKGROUND && !concurrent)
        collection->kind = KIND_BLOCKING;
    collection->global = *event;
    collection->phase_count = MIN(event->record_count, PHASE_COUNT);
    for (size_t i = 0; i < collection->phase_count; i++)
        collection->phases_us[i] = gc_event_record(event, i).phase.microseconds;
}

static void add_heap_history(struct gc_collection *collection, const struct gc_event *event)
{
    struct gc_heap *heap = gc_collection_heap(collection, event->history.heap);
    if (!heap || heap->has_history)
        return;
    heap->has_history = true;
    heap->compaction = event->history.compaction;
    heap->conditions = event->history.conditions;
    collection->histories++;
    for (size_t i = 0; i < MIN(event->record_count, MOST_GENERATIONS); i++) {
        struct gc_generation_record record = gc_event_record(event, i).generation;
        struct gc_generation *generation = gc_generation_at(&heap->generations, i);
        generation->bytes[BEFORE] = record.bytes_before;
        generation->bytes[AFTER] = record.bytes_after;
        generation->free_bytes[BEFORE] = record.free_list_before + record.free_objects_before;
        generation->free_bytes[AFTER] = record.free_list_after + record.free_objects_after;
        /* .NET 3.1 leaves zeros for the generations that a collection did not touch. */
        if (i > collection->generation + 1 && !record.bytes_after) {
            generation->bytes[AFTER] = generation->bytes[BEFORE];
            generation->free_bytes[AFTER] = generation->free_bytes[BEFORE];
        }
        generation->survived_bytes = record.pinned_survived + record.other_survived;
        generation->pinned_bytes = record.pinned_survived;
        generation->budget_bytes = record.budget;
    }
}

static void add_mark(struct gc_collection *collection, const struct gc_event *event)
{
    struct gc_heap *heap = gc_collection_heap(collection, event->mark.heap);
    if (heap)
        gc_add(&heap->marked_bytes, event->mark.bytes);
    if (event->mark.root < ROOT_WORD_COUNT)
        gc_add(&collection->marked_bytes[event->mark.root], event->mark.bytes);
}

/* A heap's thread that reaches a join before the others waits for them. */
static void add_join(struct gc_timeline *timeline, struct gc_collection *collection, const struct gc_event *event)
{
    struct gc_thread *thread = thread_of(timeline, event);
    struct gc_heap *heap =
        collection && event->join.kind <= JOIN_WAITS ? gc_collection_heap(collection, event->join.heap) : NULL;
    if (heap)
        gc_add(&heap->join_wait_ns,
               event->join.edge == JOIN_ENDS && thread->is_joining && thread->joining_ns >= collection->start_ns
                   ? (uint64_t)MAX(event->raw.ns - thread->joining_ns, 0)
                   : 0);
    thread->is_joining = event->join.edge == JOIN_STARTS && event->join.kind == JOIN_WAITS;
    thread->joining_ns = event->raw.ns;
}

static void add_committed(struct gc_collection *collection, const struct gc_event *event)
{
    collection->committed_bytes[collection->global.raw.kind ? AFTER : BEFORE] =
        event->committed.in_use + event->committed.awaiting_decommit + event->committed.free +
        event->committed.global_free + event->committed.bookkeeping;
}

/* Breaks in the stream */

static void note_loss(struct gc_timeline *timeline)
{
    if (timeline->background)
        timeline->background->lost_events = true;
    if (timeline->blocking)
        timeline->blocking->lost_events = true;
    abandon_suspension(timeline);
    finish(timeline, timeline->blocking);
    timeline->opening = timeline->described = timeline->ended = timeline->newest = NULL;
    ARRAY_EACH(thread, &timeline->threads)
        *thread = (struct gc_thread){0};
}

void gc_timeline_end_stream(struct gc_timeline *timeline)
{
    abandon_suspension(timeline);
    finish(timeline, timeline->blocking);
    finish(timeline, timeline->background);
    forget_ranges(timeline);
    timeline->last_number = timeline->trigger_thread = timeline->threads.count = 0;
    allocation_meter_restart(&timeline->allocation);
    index_map_free(&timeline->threads_by_id);
}

static void add_to_working(struct gc_timeline *timeline, const struct gc_event *event)
{
    struct gc_collection *collection = working(timeline);
    if (event->raw.kind == GC_JOIN)
        add_join(timeline, collection, event);
    if (!collection)
        return;
    if (event->raw.kind == GC_MARK) {
        timeline->opening = NULL;
        add_mark(collection, event);
    } else if (event->raw.kind == GC_COMMITTED_USAGE) {
        add_committed(collection, event);
    } else if (event->raw.kind == GC_PINNED_OBJECT) {
        gc_add(&collection->pinned_object_bytes, event->pin.bytes);
    }
}

void gc_timeline_add(struct gc_timeline *timeline, const struct gc_event *event)
{
    switch (event->raw.kind) {
    case GC_SUSPEND_BEGIN:
        *thread_of(timeline, event) = (struct gc_thread){
            .is_suspending = true, .suspending_ns = event->raw.ns, .suspension_reason = event->suspend.reason};
        break;
    case GC_SUSPEND_END:
        begin_suspension(timeline, event);
        break;
    case GC_RESTART_BEGIN:
        begin_restart(timeline, event);
        break;
    case GC_RESTART_END:
        if (timeline->suspension.state == RESTARTING && timeline->suspension.restarting_thread == event->raw.thread)
            end_suspension(timeline, event->raw.ns);
        break;
    case GC_TRIGGERED:
        timeline->trigger_thread = event->raw.thread;
        break;
    case GC_START:
        start_collection(timeline, event);
        break;
    case GC_END:
        end_collection(timeline, event);
        break;
    case GC_GENERATION_RANGE:
        add_range(timeline, event);
        break;
    case GC_GLOBAL_HISTORY:
        add_global_history(timeline, event);
        break;
    case GC_HEAP_HISTORY:
        if (timeline->described)
            add_heap_history(timeline->described, event);
        finish_if_done(timeline, timeline->described);
        break;
    case GC_HEAP_STATS:
        if (timeline->ended)
            timeline->ended->stats = *event;
        finish_if_done(timeline, timeline->ended);
        break;
    case GC_MARK:
    case GC_JOIN:
    case GC_COMMITTED_USAGE:
    case GC_PINNED_OBJECT:
        add_to_working(timeline, event);
        break;
    case GC_EVENTS_LOST:
        note_loss(timeline);
        break;
    case GC_STREAM_BEGIN:
        timeline->of_snapshot = event->stream.of_snapshot;
        timeline->resumed_ns = event->raw.ns;
        break;
    case GC_STREAM_END:
        gc_timeline_end_stream(timeline);
        break;
    default:
        break;
    }
}

void gc_timeline_free(struct gc_timeline *timeline)
{
    gc_collection_release(timeline->blocking);
    gc_collection_release(timeline->background);
    gc_collection_release(timeline->closing_ranges);
    allocation_meter_free(&timeline->allocation);
    ARRAY_FREE(&timeline->threads);
    index_map_free(&timeline->threads_by_id);
}
