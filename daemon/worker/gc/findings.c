#include "daemon/worker/gc/findings.h"

#include <sys/param.h>

/* The runtime and its libraries pin a few dozen objects of their own. */
#define MANY_PINNED 100
#define MUCH_PAUSED_PERCENT 10
#define MUCH_FREE_SHARE 0.3
#define TELLING_BYTES ((uint64_t)(16 * MIB))

void gc_evidence_add(struct gc_evidence *evidence, const struct gc_collection *collection)
{
    if (collection->ours)
        return;
    uint64_t reason = collection->reason, pinned = collection->stats.stats.pinned_objects;
    gc_count_add(&evidence->all, collection);
    if (collection->generation == GEN2)
        gc_count_add(&evidence->full, collection);
    if (gc_reason_is_induced(reason))
        gc_count_add(&evidence->induced, collection);
    if (collection->generation == GEN2 && (reason == REASON_LARGE_ALLOCATION || reason == REASON_OUT_OF_LARGE_SPACE))
        gc_count_add(&evidence->for_large_objects, collection);
    if (gc_collection_conditions(collection) &
        (CONDITION_HIGH_MEMORY | CONDITION_VERY_HIGH_MEMORY | CONDITION_BEFORE_OOM))
        gc_count_add(&evidence->short_of_memory, collection);
    if (pinned != GC_UNKNOWN)
        evidence->most_pinned = MAX(evidence->most_pinned, pinned);
}

#define FIND(findings, kind, ...)                                                                                      \
    json_array_append_new(findings, json_pack("{ss so}", "kind", kind, "text", json_sprintf(__VA_ARGS__)))
#define COUNT(number) format_count((int64_t)(number)).text
#define SIZE(bytes) format_size((int64_t)(bytes)).text
#define PAUSE(count) format_duration((double)(count).pause_ns / 1e6).text

static void find_causes(json_t *findings, const struct gc_evidence *seen)
{
    if (seen->short_of_memory.collections)
        FIND(findings, "memory_pressure",
             "%s of %s collections ran with memory nearly used up, which makes the collector work harder. Find what "
             "holds the memory, or raise the limit.",
             COUNT(seen->short_of_memory.collections), COUNT(seen->all.collections));
    if (seen->induced.collections)
        FIND(findings, "induced",
             "%s of %s collections were induced, and paused for %s. Look for GC.Collect, GC.AddMemoryPressure or "
             "another diagnostic tool.",
             COUNT(seen->induced.collections), COUNT(seen->all.collections), PAUSE(seen->induced));
    if (seen->for_large_objects.collections)
        FIND(findings, "large_objects",
             "%s of %s full collections were set off by allocating on the large object heap, and paused for %s. Reuse "
             "large buffers, as with ArrayPool; --allocations names their types.",
             COUNT(seen->for_large_objects.collections), COUNT(seen->full.collections), PAUSE(seen->for_large_objects));
    if (seen->most_pinned >= MANY_PINNED)
        FIND(findings, "pinning",
             "Up to %s objects were pinned at once. The heap cannot be compacted around them; --detail names their "
             "types.",
             COUNT(seen->most_pinned));
}

static void find_fragmentation(json_t *findings, const struct gc_collection *last)
{
    for (size_t i = GEN1, count = gc_collection_generation_count(last); i < count; i++) {
        struct gc_generation generation = gc_collection_generation(last, i);
        uint64_t bytes = generation.bytes[AFTER], free_bytes = generation.free_bytes[AFTER];
        if (free_bytes != GC_UNKNOWN && free_bytes >= TELLING_BYTES &&
            (double)free_bytes >= MUCH_FREE_SHARE * (double)bytes)
            FIND(findings, "fragmentation", "%s of the %s in %s is free space between objects. %s", SIZE(free_bytes),
                 SIZE(bytes), gc_word(WORDS_GENERATION, i).text,
                 i == GEN_POH   ? "That heap is never compacted."
                 : i == GEN_LOH ? "That heap is seldom compacted; see GCSettings.LargeObjectHeapCompactionMode."
                                : "Only a blocking collection compacts, and not around pinned objects.");
    }
}

static void find_imbalance(json_t *findings, const struct gc_collection *last)
{
    uint64_t total = 0, largest = 0;
    ARRAY_EACH(heap, &last->heaps) {
        uint64_t bytes = 0;
        ARRAY_EACH(generation, &heap->generations)
            gc_add(&bytes, generation->bytes[AFTER]);
        total += bytes;
        largest = MAX(largest, bytes);
    }
    uint64_t others = last->histories > 1 ? (total - largest) / (last->histories - 1) : largest;
    if (largest / 2 >= others && largest - others >= TELLING_BYTES)
        FIND(findings, "unbalanced_heaps",
             "The largest of %zu heaps holds %s, and the others %s on average. A collection waits for its slowest "
             "heap; often one thread allocates most of what lasts.",
             last->histories, SIZE(largest), SIZE(others));
}

json_t *gc_findings_json(const struct gc_evidence *evidence, const struct gc_collection *last, double paused_percent)
{
    json_t *findings = json_array();
    if (paused_percent >= MUCH_PAUSED_PERCENT)
        FIND(findings, "time_in_gc", "The process stood still for collections %.0f%% of the time.", paused_percent);
    find_causes(findings, evidence);
    if (last) {
        find_fragmentation(findings, last);
        find_imbalance(findings, last);
    }
    return findings;
}
