#include "proto/gc_layouts.h"

#include <stddef.h>

/* A field is named as the member that receives it. */
#define AT(holder, path, label, wire, ...)                                                                             \
    {                                                                                                                  \
        .name = label, .offset = offsetof(holder, path), .type = wire, __VA_ARGS__                                     \
    }
#define FIELD(group, member, wire, ...) AT(struct gc_event, group.member, #member, WIRE_##wire, __VA_ARGS__)
#define COLUMN(group, member, wire, ...) AT(union gc_record, group.member, #member, WIRE_##wire, __VA_ARGS__)
#define INSTANCE(version) AT(struct gc_event, runtime_instance, "runtime_instance", WIRE_U16, .since = version)
#define TYPE_NAME(version) AT(struct gc_event, type_name, "type", WIRE_TEXT, .since = version)
#define LIST(label, wire, version)                                                                                     \
    AT(struct gc_event, record_count, label, WIRE_##wire, .since = version, .spelling = SPELL_LIST)
#define FIELDS(...) ((const struct gc_field[]){__VA_ARGS__, {0}})

#define ADDRESS .spelling = SPELL_ADDRESS
#define SIGNED .spelling = SPELL_SIGNED
#define ONE_OF(words) .spelling = SPELL_NAME, .vocabulary = words
#define ANY_OF(words) .spelling = SPELL_FLAGS, .vocabulary = words
#define MECHANISM(words) .spelling = SPELL_MECHANISM, .vocabulary = words

/* clang-format off */
const struct gc_layout gc_layouts[GC_EVENT_KIND_COUNT] = {
    [GC_START] = {"GCStart", .fields = FIELDS(
        FIELD(start, number, U32),
        FIELD(start, generation, U32, .since = 1),
        FIELD(start, reason, U32, ONE_OF(WORDS_REASON)),
        FIELD(start, kind, U32, .since = 1, ONE_OF(WORDS_COLLECTION_KIND)),
        INSTANCE(1),
        FIELD(start, client_sequence, U64, .since = 2))},
    [GC_END] = {"GCEnd", .fields = FIELDS(
        FIELD(end, number, U32),
        FIELD(end, generation, U16, .before = 1),
        FIELD(end, generation, U32, .since = 1),
        INSTANCE(1))},
    [GC_TRIGGERED] = {"GCTriggered", .fields = FIELDS(
        FIELD(triggered, reason, U32, ONE_OF(WORDS_REASON)),
        INSTANCE(0))},
    [GC_SUSPEND_BEGIN] = {"GCSuspendEEBegin", .fields = FIELDS(
        FIELD(suspend, reason, U16, .before = 1, ONE_OF(WORDS_SUSPENSION)),
        FIELD(suspend, reason, U32, .since = 1, ONE_OF(WORDS_SUSPENSION)),
        FIELD(suspend, count, U32, .since = 1, SIGNED),
        INSTANCE(1))},
    [GC_SUSPEND_END] = {"GCSuspendEEEnd", .fields = FIELDS(INSTANCE(1))},
    [GC_RESTART_BEGIN] = {"GCRestartEEBegin", .fields = FIELDS(INSTANCE(1))},
    [GC_RESTART_END] = {"GCRestartEEEnd", .fields = FIELDS(INSTANCE(1))},
    [GC_HEAP_STATS] = {"GCHeapStats", .fields = FIELDS(
        FIELD(stats, gen0_bytes, U64), FIELD(stats, gen0_promoted, U64),
        FIELD(stats, gen1_bytes, U64), FIELD(stats, gen1_promoted, U64),
        FIELD(stats, gen2_bytes, U64), FIELD(stats, gen2_promoted, U64),
        FIELD(stats, loh_bytes, U64), FIELD(stats, loh_promoted, U64),
        FIELD(stats, finalizable_bytes, U64),
        FIELD(stats, finalizable_objects, U64),
        FIELD(stats, pinned_objects, U32),
        FIELD(stats, sync_blocks, U32),
        FIELD(stats, handles, U32),
        INSTANCE(1),
        FIELD(stats, poh_bytes, U64, .since = 2), FIELD(stats, poh_promoted, U64, .since = 2))},
    [GC_GENERATION_RANGE] = {"GCGenerationRange", .fields = FIELDS(
        FIELD(range, generation, U8),
        FIELD(range, address, POINTER, ADDRESS),
        FIELD(range, used_bytes, U64),
        FIELD(range, reserved_bytes, U64),
        INSTANCE(0))},
    [GC_CREATE_SEGMENT] = {"GCCreateSegment", .fields = FIELDS(
        FIELD(segment, address, U64, ADDRESS),
        FIELD(segment, bytes, U64),
        FIELD(segment, kind, U32, ONE_OF(WORDS_SEGMENT)),
        INSTANCE(1))},
    [GC_FREE_SEGMENT] = {"GCFreeSegment", .fields = FIELDS(
        FIELD(segment, address, U64, ADDRESS),
        INSTANCE(1))},
    [GC_CREATE_THREAD] = {"GCCreateConcurrentThread", .fields = FIELDS(INSTANCE(1))},
    [GC_TERMINATE_THREAD] = {"GCTerminateConcurrentThread", .fields = FIELDS(INSTANCE(1))},
    [GC_FINALIZERS_BEGIN] = {"GCFinalizersBegin", .fields = FIELDS(INSTANCE(1))},
    [GC_FINALIZERS_END] = {"GCFinalizersEnd", .fields = FIELDS(
        FIELD(finalizers, count, U32),
        INSTANCE(1))},
    [GC_MARK] = {"GCMarkWithType", .fields = FIELDS(
        FIELD(mark, heap, U32),
        INSTANCE(0),
        FIELD(mark, root, U32, ONE_OF(WORDS_ROOT)),
        FIELD(mark, bytes, U64))},
    [GC_JOIN] = {"GCJoin", .fields = FIELDS(
        FIELD(join, heap, U32, SIGNED),
        FIELD(join, edge, U32, ONE_OF(WORDS_JOIN_EDGE)),
        FIELD(join, kind, U32, ONE_OF(WORDS_JOIN_KIND)),
        INSTANCE(1),
        FIELD(join, stage, U32, .since = 2, SIGNED))},
    [GC_HEAP_HISTORY] = {"GCPerHeapHistory", .oldest_version = 3, .fields = FIELDS(
        INSTANCE(0),
        FIELD(history, free_list_allocated, POINTER),
        FIELD(history, free_list_rejected, POINTER),
        FIELD(history, end_of_segment_allocated, POINTER),
        FIELD(history, condemned_allocated, POINTER),
        FIELD(history, pinned_allocated, POINTER),
        FIELD(history, pinned_advance, POINTER),
        FIELD(history, free_list_efficiency, U32),
        FIELD(history, condemned_generations, U32),
        FIELD(history, conditions, U32, ANY_OF(WORDS_CONDITION)),
        FIELD(history, compaction, U32, MECHANISM(WORDS_COMPACTION)),
        FIELD(history, expansion, U32, MECHANISM(WORDS_EXPANSION)),
        FIELD(history, heap, U32),
        FIELD(history, extra_gen0_committed, POINTER),
        LIST("generations", U32, 0)), .record_fields = FIELDS(
            COLUMN(generation, bytes_before, POINTER),
            COLUMN(generation, free_list_before, POINTER),
            COLUMN(generation, free_objects_before, POINTER),
            COLUMN(generation, bytes_after, POINTER),
            COLUMN(generation, free_list_after, POINTER),
            COLUMN(generation, free_objects_after, POINTER),
            COLUMN(generation, bytes_in, POINTER),
            COLUMN(generation, pinned_survived, POINTER),
            COLUMN(generation, other_survived, POINTER),
            COLUMN(generation, budget, POINTER, SIGNED))},
    [GC_GLOBAL_HISTORY] = {"GCGlobalHeapHistory", .fields = FIELDS(
        FIELD(global, gen0_budget, U64),
        FIELD(global, heaps, U32),
        FIELD(global, generation, U32),
        FIELD(global, gen0_reductions, U32),
        FIELD(global, reason, U32, ONE_OF(WORDS_REASON)),
        FIELD(global, mechanisms, U32, ANY_OF(WORDS_MECHANISM)),
        INSTANCE(1),
        FIELD(global, latency_mode, U32, .since = 2, ONE_OF(WORDS_LATENCY_MODE)),
        FIELD(global, memory_load, U32, .since = 2),
        FIELD(global, condemned_generations, U32, .since = 3),
        FIELD(global, conditions, U32, .since = 3, ANY_OF(WORDS_CONDITION)),
        LIST("phases_us", U32, 4)), .record_fields = FIELDS(
            COLUMN(phase, microseconds, U32))},
    [GC_ALLOCATION_TICK] = {"GCAllocationTick", .fields = FIELDS(
        FIELD(allocation, short_bytes, U32),
        FIELD(allocation, kind, U32, ONE_OF(WORDS_ALLOCATION)),
        INSTANCE(1),
        FIELD(allocation, bytes, U64, .since = 2),
        FIELD(allocation, type_id, POINTER, .since = 2, ADDRESS),
        TYPE_NAME(2),
        FIELD(allocation, heap, U32, .since = 2),
        FIELD(allocation, address, POINTER, .since = 3, ADDRESS),
        FIELD(allocation, object_bytes, U64, .since = 4))},
    [GC_ALLOCATION_SAMPLE] = {"AllocationSampled", .fields = FIELDS(
        FIELD(allocation, kind, U32, ONE_OF(WORDS_ALLOCATION)),
        INSTANCE(0),
        FIELD(allocation, type_id, POINTER, ADDRESS),
        TYPE_NAME(0),
        FIELD(allocation, address, POINTER, ADDRESS),
        FIELD(allocation, object_bytes, U64),
        FIELD(allocation, sampled_offset, U64))},
    [GC_PINNED_OBJECT] = {"PinObjectAtGCTime", .fields = FIELDS(
        FIELD(pin, handle, POINTER, ADDRESS),
        FIELD(pin, address, POINTER, ADDRESS),
        FIELD(pin, bytes, U64),
        TYPE_NAME(0),
        INSTANCE(0))},
    [GC_LOH_COMPACTION] = {"GCLOHCompact", .fields = FIELDS(
        INSTANCE(0),
        LIST("heaps", U16, 0)), .record_fields = FIELDS(
            COLUMN(compaction, plan_us, U32),
            COLUMN(compaction, compact_us, U32),
            COLUMN(compaction, relocate_us, U32),
            COLUMN(compaction, references, ALIGNED_POINTER),
            COLUMN(compaction, null_references, POINTER))},
    [GC_FIT_BUCKETS] = {"GCFitBucketInfo", .fields = FIELDS(
        INSTANCE(0),
        FIELD(buckets, kind, U16, ONE_OF(WORDS_BUCKET)),
        FIELD(buckets, bytes, U64),
        LIST("buckets", U16, 0)), .record_fields = FIELDS(
            COLUMN(bucket, index, U32),
            COLUMN(bucket, count, U32),
            COLUMN(bucket, bytes, POINTER))},
    /* What follows the name and the length of a dynamic event. */
    [GC_COMMITTED_USAGE] = {"CommittedUsage", .fields = FIELDS(
        FIELD(committed, data_version, U16),
        FIELD(committed, in_use, U64),
        FIELD(committed, awaiting_decommit, U64),
        FIELD(committed, free, U64),
        FIELD(committed, global_free, U64),
        FIELD(committed, bookkeeping, U64))},
    [GC_SETTINGS] = {"GCSettingsRundown", .fields = FIELDS(
        FIELD(settings, hard_limit, U64),
        FIELD(settings, loh_threshold, U64),
        FIELD(settings, physical_memory, U64),
        FIELD(settings, gen0_min_budget, U64),
        FIELD(settings, gen0_max_budget, U64),
        FIELD(settings, high_memory_percent, U32),
        FIELD(settings, flags, U32, ANY_OF(WORDS_SETTING)),
        INSTANCE(0))},
    [GC_STREAM_BEGIN] = {"StreamBegin", .fields = FIELDS(
        FIELD(stream, wall_ms, U64),
        FIELD(stream, of_snapshot, U64))},
    [GC_STREAM_END] = {"StreamEnd", .fields = FIELDS(FIELD(stream, cut, U64))},
    [GC_EVENTS_LOST] = {"EventsLost", .fields = FIELDS(FIELD(stream, count, U64))},
};
/* clang-format on */
