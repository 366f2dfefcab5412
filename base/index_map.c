#include "base/index_map.h"

#include <string.h>

#include "base/memory.h"

static void grow(struct index_map *map)
{
    struct index_map grown = {.count = map->count, .bits = map->slots ? map->bits + 1 : 6};
    size_t slot_count = (size_t)1 << grown.bits;
    grown.slots = xreallocarray(NULL, slot_count, sizeof *grown.slots);
    memset(grown.slots, 0xff, slot_count * sizeof *grown.slots);
    for (size_t i = 0; map->slots && i < slot_count / 2; i++)
        if (map->slots[i].index != NO_INDEX)
            *index_map_slot(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
}

void index_map_put(struct index_map *map, uint64_t key, uint32_t index)
{
    if (!map->slots || map->count * 2 >= (size_t)1 << map->bits)
        grow(map);
    struct index_map_slot *slot = index_map_slot(map, key);
    map->count += slot->index == NO_INDEX;
    *slot = (struct index_map_slot){key, index};
}

void index_map_free(struct index_map *map)
{
    free(map->slots);
    *map = (struct index_map){0};
}
