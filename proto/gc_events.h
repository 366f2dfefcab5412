/* The runtime's events about garbage collection, decoded from one table of layouts.
 *
 * Every field becomes a uint64_t, whatever its width on the wire. One that the event's version lacks is GC_UNKNOWN.
 * For one thread only. */
#pragma once

#include "base/json.h"
#include "proto/gc_names.h"
#include "proto/nettrace.h"

#define GC_UNKNOWN UINT64_MAX
/* No time is further from zero, so differences cannot overflow. It is over a year. */
#define GC_LONGEST_NS ((int64_t)1 << 55)

/* The numbers are stored. */
enum gc_event_kind {
    GC_NOT_AN_EVENT = 0,
    GC_START = 1,
    GC_END = 2,
    GC_TRIGGERED = 3,
    GC_SUSPEND_BEGIN = 4,
    GC_SUSPEND_END = 5,
    GC_RESTART_BEGIN = 6,
    GC_RESTART_END = 7,
    GC_HEAP_STATS = 8,
    GC_GENERATION_RANGE = 9,
    GC_CREATE_SEGMENT = 10,
    GC_FREE_SEGMENT = 11,
    GC_CREATE_THREAD = 12,
    GC_TERMINATE_THREAD = 13,
    GC_MARK = 14,
    GC_JOIN = 15,
    GC_HEAP_HISTORY = 16,
    GC_GLOBAL_HISTORY = 17,
    GC_ALLOCATION_TICK = 18,
    GC_ALLOCATION_SAMPLE = 19,
    GC_PINNED_OBJECT = 20,
    GC_LOH_COMPACTION = 21,
    GC_FIT_BUCKETS = 22,
    GC_COMMITTED_USAGE = 23,
    GC_SETTINGS = 24,
    GC_FINALIZERS_BEGIN = 25,
    GC_FINALIZERS_END = 26,
    /* What a reader adds about the streams themselves. Their fields are u64 each. */
    GC_STREAM_BEGIN = 27,
    GC_STREAM_END = 28,
    GC_EVENTS_LOST = 29,
    GC_EVENT_KIND_COUNT
};

static inline bool gc_is_allocation(enum gc_event_kind kind)
{
    return kind == GC_ALLOCATION_TICK || kind == GC_ALLOCATION_SAMPLE;
}

/* An event that has not been decoded. */
struct gc_raw_event {
    enum gc_event_kind kind;
    uint8_t version, pointer_size;
    uint64_t thread;
    int64_t ns; /* since the recording began */
    struct cursor payload;
};

/* The records of the events that end in a list. */
union gc_record {
    struct gc_generation_record {
        uint64_t bytes_before, free_list_before, free_objects_before;
        uint64_t bytes_after, free_list_after, free_objects_after;
        uint64_t bytes_in, pinned_survived, other_survived, budget;
    } generation;
    struct {
        uint64_t microseconds;
    } phase;
    struct {
        uint64_t plan_us, compact_us, relocate_us, references, null_references;
    } compaction;
    struct {
        uint64_t index, count, bytes;
    } bucket;
};

struct gc_event {
    struct gc_raw_event raw;
    uint64_t runtime_instance;
    struct cursor type_name; /* UTF-16 */
    uint64_t record_count;   /* 0 if there is no list */
    const uint8_t *records;
    union {
        struct {
            uint64_t number, generation, reason, kind, client_sequence;
        } start;
        struct {
            uint64_t number, generation;
        } end;
        struct {
            uint64_t reason, count;
        } triggered, suspend, finalizers;
        struct {
            uint64_t gen0_bytes, gen0_promoted, gen1_bytes, gen1_promoted, gen2_bytes, gen2_promoted;
            uint64_t loh_bytes, loh_promoted, poh_bytes, poh_promoted;
            uint64_t finalizable_bytes, finalizable_objects, pinned_objects, sync_blocks, handles;
        } stats;
        struct {
            uint64_t generation, address, used_bytes, reserved_bytes;
        } range;
        struct {
            uint64_t address, bytes, kind;
        } segment;
        struct {
            uint64_t heap, root, bytes;
        } mark;
        struct {
            uint64_t heap, edge, kind, stage;
        } join;
        struct {
            uint64_t free_list_allocated, free_list_rejected, end_of_segment_allocated, condemned_allocated;
            uint64_t pinned_allocated, pinned_advance, free_list_efficiency, condemned_generations, conditions;
            uint64_t compaction, expansion, heap, extra_gen0_committed;
        } history;
        struct {
            uint64_t gen0_budget, heaps, generation, gen0_reductions, reason, mechanisms, latency_mode, memory_load;
            uint64_t condemned_generations, conditions;
        } global;
        struct {
            uint64_t short_bytes, kind, bytes, type_id, heap, address, object_bytes, sampled_offset;
        } allocation;
        struct {
            uint64_t handle, address, bytes;
        } pin;
        struct {
            uint64_t kind, bytes;
        } buckets;
        struct {
            uint64_t data_version, in_use, awaiting_decommit, free, global_free, bookkeeping;
        } committed;
        struct {
            uint64_t hard_limit, loh_threshold, physical_memory, gen0_min_budget, gen0_max_budget;
            uint64_t high_memory_percent, flags;
        } settings;
        struct {
            uint64_t wall_ms, of_snapshot, cut, count;
        } stream;
    };
};

/* Its kind is GC_NOT_AN_EVENT if the event is about something else. */
struct gc_raw_event gc_raw_event_of(const struct trace_event *source, int64_t ns);

/* The event borrows the payload. Fails if that is too short for its version; what a later version appends is
 * ignored. */
bool gc_event_decode(const struct gc_raw_event *raw, struct gc_event *event);
/* Decodes an event straight from a stream, with no time. False if it is not about garbage collection or is short. */
bool gc_event_from_trace(const struct trace_event *source, struct gc_event *event);
/* `index` is below `record_count`. */
union gc_record gc_event_record(const struct gc_event *event, uint64_t index);

/* {"time_ms", "thread", "event", "version"}, then every field that the event has. */
json_t *gc_event_json(const struct gc_event *event);
