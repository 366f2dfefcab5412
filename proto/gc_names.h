/* The garbage collector's enumerations, and the words by which we show them. */
#pragma once

#include "base/json.h"
#include "base/units.h"

enum {
    GEN0,
    GEN1,
    GEN2,
    GEN_LOH,
    GEN_POH
};
enum {
    KIND_BLOCKING,
    KIND_BACKGROUND,
    KIND_FOREGROUND
};
enum {
    REASON_INDUCED = 1,
    REASON_LARGE_ALLOCATION = 4,
    REASON_OUT_OF_LARGE_SPACE = 6
};
enum {
    SUSPENDED_FOR_GC = 1,
    SUSPENDED_TO_PREPARE_GC = 6
};
enum {
    MECHANISM_CONCURRENT = 1,
    MECHANISM_COMPACTING = 2
};
enum {
    CONDITION_HIGH_MEMORY = 1 << 2,
    CONDITION_VERY_HIGH_MEMORY = 1 << 3,
    CONDITION_BEFORE_OOM = 1 << 12
};
enum {
    JOIN_STARTS,
    JOIN_ENDS
};
enum {
    JOIN_WAITS = 1
};
enum {
    LATENCY_BATCH,
    LATENCY_INTERACTIVE
};
enum {
    SETTING_CONCURRENT = 1
};
enum {
    PHASE_SWEEP_OR_RELOCATE = 6,
    PHASE_COUNT = 8
};
enum {
    ROOT_WORD_COUNT = 10
};

enum {
    ALLOCATION_LARGE = 1
};

enum gc_vocabulary {
    WORDS_GENERATION,
    WORDS_REASON,
    WORDS_COLLECTION_KIND,
    WORDS_SUSPENSION,
    WORDS_SEGMENT,
    WORDS_ALLOCATION,
    WORDS_ROOT,
    WORDS_JOIN_EDGE,
    WORDS_JOIN_KIND,
    WORDS_LATENCY_MODE,
    WORDS_BUCKET,
    WORDS_PHASE, /* of a compacting collection */
    /* These name bits, by position. */
    WORDS_MECHANISM,
    WORDS_CONDITION,
    WORDS_COMPACTION,
    WORDS_EXPANSION,
    WORDS_SETTING,
};

/* A value from a later runtime is spelled "unknown_N". */
struct figure gc_word(enum gc_vocabulary vocabulary, uint64_t value);
json_t *gc_word_json(enum gc_vocabulary vocabulary, uint64_t value);
/* The words of the bits that are set. */
json_t *gc_flags_json(enum gc_vocabulary vocabulary, uint64_t flags);
/* Why a heap compacted or expanded, or null if it did not. */
json_t *gc_mechanism_json(enum gc_vocabulary vocabulary, uint64_t mechanism);

/* Whether a program asked for the collection. */
bool gc_reason_is_induced(uint64_t reason);
