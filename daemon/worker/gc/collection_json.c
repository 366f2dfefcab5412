#include "daemon/worker/gc/collection_json.h"

#include <math.h>

json_t *gc_figure_json(uint64_t figure)
{
    return figure == GC_UNKNOWN ? json_null() : json_integer((json_int_t)figure);
}

json_t *gc_ms_json(int64_t ns)
{
    return json_real(round((double)ns / 1e3) / 1e3);
}

static json_t *known_ms_json(bool known, int64_t ns)
{
    return known ? gc_ms_json(ns) : json_null();
}

json_t *gc_collection_brief_json(const struct gc_collection *collection)
{
    struct gc_generation total = gc_collection_total(collection);
    /* clang-format off */
    return json_pack("{sI so so so so so so so so so so sb sb}",
        "number", (json_int_t)collection->number,
        "time_ms", gc_ms_json(collection->start_ns),
        "generation", gc_figure_json(collection->generation),
        "reason", gc_word_json(WORDS_REASON, collection->reason),
        "kind", gc_word_json(WORDS_COLLECTION_KIND, collection->kind),
        "inside", gc_figure_json(collection->inside),
        "pause_ms", known_ms_json(collection->has_pause, collection->pause_ns),
        "bytes_before", gc_figure_json(total.bytes[BEFORE]),
        "bytes_after", gc_figure_json(total.bytes[AFTER]),
        "free_bytes_after", gc_figure_json(total.free_bytes[AFTER]),
        "promoted_bytes", gc_figure_json(gc_collection_promoted(collection)),
        "ours", collection->ours,
        "complete", gc_collection_is_whole(collection));
    /* clang-format on */
}

static json_t *generation_json(size_t index, const struct gc_generation *generation)
{
    /* clang-format off */
    return json_pack("{so so so so so so so so so so}",
        "name", gc_word_json(WORDS_GENERATION, index),
        "bytes_before", gc_figure_json(generation->bytes[BEFORE]),
        "bytes_after", gc_figure_json(generation->bytes[AFTER]),
        "free_bytes_before", gc_figure_json(generation->free_bytes[BEFORE]),
        "free_bytes_after", gc_figure_json(generation->free_bytes[AFTER]),
        "reserved_bytes_before", gc_figure_json(generation->reserved_bytes[BEFORE]),
        "reserved_bytes", gc_figure_json(generation->reserved_bytes[AFTER]),
        "survived_bytes", gc_figure_json(generation->survived_bytes),
        "pinned_bytes", gc_figure_json(generation->pinned_bytes),
        "budget_bytes", gc_figure_json(generation->budget_bytes));
    /* clang-format on */
}

json_t *gc_collection_generations_json(const struct gc_collection *collection)
{
    json_t *generations = json_array();
    for (size_t i = 0, count = gc_collection_generation_count(collection); i < count; i++) {
        struct gc_generation generation = gc_collection_generation(collection, i);
        json_array_append_new(generations, generation_json(i, &generation));
    }
    return generations;
}

static json_t *heaps_json(const struct gc_collection *collection)
{
    json_t *heaps = json_array();
    ARRAY_EACH(heap, &collection->heaps) {
        if (!heap->has_history)
            continue;
        json_t *generations = json_array();
        for (size_t i = 0; i < heap->generations.count; i++)
            json_array_append_new(generations, generation_json(i, &heap->generations.items[i]));
        json_array_append_new(heaps,
                              json_pack("{sI so so so}", "heap", (json_int_t)(heap - collection->heaps.items),
                                        "marked_bytes", gc_figure_json(heap->marked_bytes), "join_wait_ms",
                                        known_ms_json(heap->join_wait_ns != GC_UNKNOWN, (int64_t)heap->join_wait_ns),
                                        "generations", generations));
    }
    return heaps;
}

static json_t *phases_json(const struct gc_collection *collection)
{
    json_t *phases = collection->phase_count ? json_object() : json_null();
    for (size_t i = 0; i < collection->phase_count; i++) {
        bool sweeps = i == PHASE_SWEEP_OR_RELOCATE && i + 1 == collection->phase_count;
        json_object_set_new(phases, sweeps ? "sweep" : gc_word(WORDS_PHASE, i).text,
                            gc_ms_json((int64_t)collection->phases_us[i] * 1000));
    }
    return phases;
}

static json_t *roots_json(const struct gc_collection *collection)
{
    json_t *roots = json_object();
    for (size_t i = 0; i < ROOT_WORD_COUNT; i++)
        if (collection->marked_bytes[i] != GC_UNKNOWN)
            json_set_int(roots, gc_word(WORDS_ROOT, i).text, (int64_t)collection->marked_bytes[i]);
    if (json_object_size(roots))
        return roots;
    json_decref(roots);
    return json_null();
}

json_t *gc_collection_json(const struct gc_collection *collection)
{
    uint64_t compaction = 0, mechanisms = collection->global.global.mechanisms;
    ARRAY_EACH(heap, &collection->heaps)
        compaction = compaction ? compaction : heap->compaction;
    json_t *json = gc_collection_brief_json(collection);
    /* clang-format off */
    json_object_update_new(json, json_pack("{so so so so so so so so so so so so so so so so}",
        "duration_ms", known_ms_json(collection->has_ended, collection->end_ns - collection->start_ns),
        "suspend_ms", known_ms_json(collection->suspend_ns != GC_UNKNOWN, (int64_t)collection->suspend_ns),
        "phases_ms", phases_json(collection),
        "compacted", mechanisms == GC_UNKNOWN ? json_null() : json_boolean(mechanisms & MECHANISM_COMPACTING),
        "compaction_reason", gc_mechanism_json(WORDS_COMPACTION, compaction),
        "conditions", gc_flags_json(WORDS_CONDITION, gc_collection_conditions(collection)),
        "allocated_bytes", gc_figure_json(collection->allocated_bytes),
        "marked_bytes", roots_json(collection),
        "committed_bytes_before", gc_figure_json(collection->committed_bytes[BEFORE]),
        "committed_bytes", gc_figure_json(collection->committed_bytes[AFTER]),
        "pinned_objects", gc_figure_json(collection->stats.stats.pinned_objects),
        "pinned_object_bytes", gc_figure_json(collection->pinned_object_bytes),
        "handles", gc_figure_json(collection->stats.stats.handles),
        "finalizable_objects", gc_figure_json(collection->stats.stats.finalizable_objects),
        "generations", gc_collection_generations_json(collection),
        "heaps", collection->server ? heaps_json(collection) : json_null()));
    /* clang-format on */
    return json;
}
