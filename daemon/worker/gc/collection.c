#include "daemon/worker/gc/collection.h"

#include <sys/param.h>

static const struct gc_generation unknown_generation = {
    {GC_UNKNOWN, GC_UNKNOWN}, {GC_UNKNOWN, GC_UNKNOWN}, {GC_UNKNOWN, GC_UNKNOWN}, GC_UNKNOWN, GC_UNKNOWN, GC_UNKNOWN};

struct gc_collection *gc_collection_new(const struct gc_event *start)
{
    struct gc_collection *collection = xmalloc(sizeof *collection);
    *collection = (struct gc_collection){.references = 1,
                                         .number = start->start.number,
                                         .generation = start->start.generation,
                                         .reason = start->start.reason,
                                         .kind = start->start.kind == GC_UNKNOWN ? KIND_BLOCKING : start->start.kind,
                                         .inside = GC_UNKNOWN,
                                         .start_ns = start->raw.ns,
                                         .suspend_ns = GC_UNKNOWN,
                                         .committed_bytes = {GC_UNKNOWN, GC_UNKNOWN},
                                         .allocated_bytes = GC_UNKNOWN,
                                         .pinned_object_bytes = GC_UNKNOWN};
    memset(collection->marked_bytes, 0xff, sizeof collection->marked_bytes);
    memset(&collection->stats.stats, 0xff, sizeof collection->stats.stats);
    memset(&collection->global.global, 0xff, sizeof collection->global.global);
    return collection;
}

struct gc_collection *gc_collection_retain(struct gc_collection *collection)
{
    collection->references++;
    return collection;
}

void gc_collection_release(struct gc_collection *collection)
{
    if (!collection || --collection->references)
        return;
    ARRAY_EACH(heap, &collection->heaps)
        ARRAY_FREE(&heap->generations);
    ARRAY_FREE(&collection->heaps);
    free(collection);
}

struct gc_heap *gc_collection_heap(struct gc_collection *collection, uint64_t index)
{
    if (index >= MOST_GC_HEAPS)
        return NULL;
    while (collection->heaps.count <= index)
        ARRAY_PUSH(&collection->heaps, (struct gc_heap){.marked_bytes = GC_UNKNOWN, .join_wait_ns = GC_UNKNOWN});
    return &collection->heaps.items[index];
}

struct gc_generation *gc_generation_at(struct gc_generations *generations, size_t index)
{
    while (generations->count <= index)
        ARRAY_PUSH(generations, unknown_generation);
    return &generations->items[index];
}

bool gc_collection_has_sizes(const struct gc_collection *collection)
{
    return collection->histories && collection->histories == collection->global.global.heaps;
}

bool gc_collection_is_whole(const struct gc_collection *collection)
{
    return collection->has_ended && collection->has_pause && collection->stats.raw.kind &&
           gc_collection_has_sizes(collection) && !collection->lost_events;
}

size_t gc_collection_generation_count(const struct gc_collection *collection)
{
    size_t count = 0;
    ARRAY_EACH(heap, &collection->heaps)
        count = MAX(count, heap->generations.count);
    return gc_collection_has_sizes(collection) ? count : 0;
}

static void add_generation(struct gc_generation *sum, const struct gc_generation *part)
{
    for (int when = BEFORE; when <= AFTER; when++) {
        gc_add(&sum->bytes[when], part->bytes[when]);
        gc_add(&sum->free_bytes[when], part->free_bytes[when]);
        gc_add(&sum->reserved_bytes[when], part->reserved_bytes[when]);
    }
    gc_add(&sum->survived_bytes, part->survived_bytes);
    gc_add(&sum->pinned_bytes, part->pinned_bytes);
    gc_add(&sum->budget_bytes, part->budget_bytes);
}

struct gc_generation gc_collection_generation(const struct gc_collection *collection, size_t index)
{
    struct gc_generation sum = unknown_generation;
    ARRAY_EACH(heap, &collection->heaps)
        if (index < heap->generations.count && gc_collection_has_sizes(collection))
            add_generation(&sum, &heap->generations.items[index]);
    return sum;
}

struct gc_generation gc_collection_total(const struct gc_collection *collection)
{
    struct gc_generation sum = unknown_generation;
    for (size_t i = 0, count = gc_collection_generation_count(collection); i < count; i++) {
        struct gc_generation generation = gc_collection_generation(collection, i);
        add_generation(&sum, &generation);
    }
    return sum;
}

uint64_t gc_collection_promoted(const struct gc_collection *collection)
{
    const struct gc_event *event = &collection->stats;
    uint64_t parts[] = {event->stats.gen0_promoted, event->stats.gen1_promoted, event->stats.gen2_promoted,
                        event->stats.loh_promoted, event->stats.poh_promoted};
    uint64_t sum = GC_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        gc_add(&sum, parts[i]);
    /* The runtime's statistics say 0 for the pinned object heap, whatever survived there. */
    if (event->stats.poh_promoted == 0 && collection->generation == GEN2)
        gc_add(&sum, gc_collection_generation(collection, GEN_POH).survived_bytes);
    return sum;
}

uint64_t gc_collection_conditions(const struct gc_collection *collection)
{
    uint64_t conditions = 0;
    ARRAY_EACH(heap, &collection->heaps)
        conditions |= heap->conditions;
    return conditions;
}
