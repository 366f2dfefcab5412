/* What is known of one garbage collection. A figure that its events did not give is GC_UNKNOWN. */
#pragma once

#include "base/array.h"
#include "proto/gc_events.h"

/* The runtime's own limit. */
#define MOST_GC_HEAPS 1024
/* Ours, far above the five that there are. */
#define MOST_GENERATIONS 16

enum {
    BEFORE,
    AFTER
};

struct gc_generation {
    uint64_t bytes[2], free_bytes[2]; /* the bytes include the free ones */
    uint64_t reserved_bytes[2];
    uint64_t survived_bytes, pinned_bytes, budget_bytes;
};

struct gc_generations {
    struct gc_generation *items;
    size_t count, capacity;
};

struct gc_heap {
    struct gc_generations generations;
    bool has_history;
    uint64_t marked_bytes, join_wait_ns;
    uint64_t compaction, conditions;
};

struct gc_collection {
    unsigned references;
    uint64_t number, generation, reason, kind;
    uint64_t inside; /* the number of the background collection that it ran in */
    bool ours;       /* a snapshot forced it */
    bool server;     /* a thread of the collector ran it, and not the one that asked */
    int64_t start_ns, end_ns, pause_ns;
    uint64_t suspend_ns; /* of the pause, what it took to stop the threads */
    bool has_ended, has_pause, lost_events;
    struct gc_event stats, global; /* of kind GC_NOT_AN_EVENT until they come; their lists are gone */
    uint64_t phases_us[PHASE_COUNT], phase_count;
    uint64_t marked_bytes[ROOT_WORD_COUNT];
    uint64_t committed_bytes[2];
    uint64_t allocated_bytes; /* since the collection before, by the generations' sizes */
    int64_t allocated_in_ns;
    uint64_t pinned_object_bytes;
    ARRAY(struct gc_heap) heaps;
    size_t histories;
};

struct gc_collection *gc_collection_new(const struct gc_event *start) ALLOCATES;
struct gc_collection *gc_collection_retain(struct gc_collection *collection);
/* Accepts NULL. */
void gc_collection_release(struct gc_collection *collection);

/* Each adds what is missing up to that index. The first returns NULL past MOST_GC_HEAPS. */
struct gc_heap *gc_collection_heap(struct gc_collection *collection, uint64_t index);
struct gc_generation *gc_generation_at(struct gc_generations *generations, size_t index);

/* Adds to a figure, which is no longer unknown unless `amount` is. */
static inline void gc_add(uint64_t *figure, uint64_t amount)
{
    if (amount != GC_UNKNOWN)
        *figure = (*figure == GC_UNKNOWN ? 0 : *figure) + amount;
}

/* Whether the sizes of every heap have come. */
bool gc_collection_has_sizes(const struct gc_collection *collection);
/* Whether nothing that a default recording holds is missing. */
bool gc_collection_is_whole(const struct gc_collection *collection);
/* As many as the runtime has, or 0 without sizes. */
size_t gc_collection_generation_count(const struct gc_collection *collection);
/* One generation, summed over the heaps. */
struct gc_generation gc_collection_generation(const struct gc_collection *collection, size_t index);
/* All generations of all heaps. */
struct gc_generation gc_collection_total(const struct gc_collection *collection);
uint64_t gc_collection_promoted(const struct gc_collection *collection);
/* What any of its heaps gave as grounds for it. */
uint64_t gc_collection_conditions(const struct gc_collection *collection);
