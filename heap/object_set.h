/* A set of objects, one bit each. Once numbered, it tells each member's place among the members. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bits.h"
#include "base/memory.h"

struct object_set {
    uint64_t *words;
    uint32_t *members_before; /* for each word */
    size_t word_count;
};

static inline struct object_set object_set_new(uint32_t object_count)
{
    size_t word_count = (size_t)object_count / 64 + 1;
    return (struct object_set){.words = xcalloc(word_count, sizeof(uint64_t)), .word_count = word_count};
}

static inline bool object_set_has(const struct object_set *set, uint32_t object)
{
    return set->words[object / 64] >> object % 64 & 1;
}

static inline void object_set_add(struct object_set *set, uint32_t object)
{
    set->words[object / 64] |= (uint64_t)1 << object % 64;
}

/* Returns how many members there are. None may be added afterwards. */
static inline uint32_t object_set_number(struct object_set *set)
{
    uint32_t members = 0;
    set->members_before = xcalloc(set->word_count, sizeof *set->members_before);
    for (size_t word = 0; word < set->word_count; word++) {
        set->members_before[word] = members;
        members += count_bits(set->words[word]);
    }
    return members;
}

static inline uint32_t object_set_rank(const struct object_set *set, uint32_t object)
{
    uint64_t lower = set->words[object / 64] & (((uint64_t)1 << object % 64) - 1);
    return set->members_before[object / 64] + count_bits(lower);
}

static inline void object_set_free(struct object_set *set)
{
    free(set->words);
    free(set->members_before);
    *set = (struct object_set){0};
}
