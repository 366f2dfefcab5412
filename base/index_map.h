/* A flat hash from 64-bit keys to 32-bit indexes, for hot paths. A zeroed map is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NO_INDEX UINT32_MAX

struct index_map_slot {
    uint64_t key;
    uint32_t index; /* NO_INDEX in a free slot */
};

struct index_map {
    struct index_map_slot *slots;
    size_t count;
    unsigned bits;
};

static inline struct index_map_slot *index_map_slot(const struct index_map *map, uint64_t key)
{
    size_t mask = ((size_t)1 << map->bits) - 1;
    size_t at = (key * 0x9e3779b97f4a7c15U) >> (64 - map->bits);
    while (map->slots[at].key != key && map->slots[at].index != NO_INDEX)
        at = (at + 1) & mask;
    return &map->slots[at];
}

/* Returns NO_INDEX for an absent key. */
static inline uint32_t index_map_get(const struct index_map *map, uint64_t key)
{
    return map->slots ? index_map_slot(map, key)->index : NO_INDEX;
}

/* Adds or replaces. */
void index_map_put(struct index_map *map, uint64_t key, uint32_t index);
void index_map_free(struct index_map *map);
