/* Turns an address, counted in words, into the index of the object that starts there.
 *
 * Objects come in ascending runs, so a sparse bitmap of their starts, with the index of the first in each 64 bits,
 * answers with one bit count. The few that break a run within those 64 words go into a hash. A zeroed index is empty.
 */
#pragma once

#include "base/array.h"
#include "base/bits.h"
#include "base/index_map.h"

#define ADDRESS_PAGE_BITS 11

struct __attribute__((packed, aligned(4))) address_group {
    uint64_t starts;
    uint32_t first_object;
};

struct address_page {
    struct address_group groups[(1 << ADDRESS_PAGE_BITS) / 64];
};

struct address_index {
    ARRAY(struct address_page) pages;
    struct index_map pages_by_number, strays;
    struct address_group *last_group;
    uint64_t last_word;
    uint32_t last_object;
};

/* Objects are added in the order of their indexes. */
void address_index_add(struct address_index *index, uint64_t word, uint32_t object);
void address_index_free(struct address_index *index);

/* Returns NO_INDEX if no object starts there. */
static inline uint32_t address_index_find(const struct address_index *index, uint64_t word)
{
    uint32_t page = index_map_get(&index->pages_by_number, word >> ADDRESS_PAGE_BITS);
    if (page != NO_INDEX) {
        const struct address_group *group = &index->pages.items[page].groups[word % (1 << ADDRESS_PAGE_BITS) / 64];
        uint64_t bit = (uint64_t)1 << word % 64;
        if (group->starts & bit)
            return group->first_object + count_bits(group->starts & (bit - 1));
    }
    return index_map_get(&index->strays, word);
}
