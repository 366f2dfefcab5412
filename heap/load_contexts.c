#include "heap/load_contexts.h"

#include "heap/object_set.h"

/* An allocator has an array of slots, and a slot may be an array of one class's statics. */
#define DEEPEST_STATIC 3

bool *loader_allocator_types(const struct type_table *types)
{
    bool *is_allocator = NULL;
    for (size_t type = 0; type < types->types.count; type++) {
        if (!types->types.items[type].count || strcmp(types->types.items[type].name, LOADER_ALLOCATOR) != 0)
            continue;
        if (!is_allocator)
            is_allocator = xcalloc(types->types.count, sizeof *is_allocator);
        is_allocator[type] = true;
    }
    return is_allocator;
}

bool *collectible_statics(const struct graph *graph, const bool *is_allocator)
{
    struct object_set held = object_set_new(graph->object_count);
    ARRAY(uint32_t) holders = {0};
    for (uint32_t object = 0; object < graph->object_count; object++)
        if (is_allocator[graph->type[object]])
            ARRAY_PUSH(&holders, object);
    for (size_t depth = 0, next = 0; depth < DEEPEST_STATIC; depth++) {
        for (size_t end = holders.count; next < end; next++) {
            uint32_t holder = holders.items[next];
            for (uint32_t edge = graph->first_edge[holder]; edge < graph->first_edge[holder + 1]; edge++) {
                uint32_t object = graph->edges[edge];
                if (!object_set_has(&held, object) &&
                    !strcmp(graph->types.types.items[graph->type[object]].name, "System.Object[]"))
                    ARRAY_PUSH(&holders, object);
                object_set_add(&held, object);
            }
        }
    }
    bool *is_collectible = xcalloc(graph->roots.count, sizeof *is_collectible);
    for (size_t root = 0; root < graph->roots.count; root++)
        is_collectible[root] =
            graph->roots.items[root].kind == ROOT_STATIC && object_set_has(&held, graph->roots.items[root].object);
    ARRAY_FREE(&holders);
    object_set_free(&held);
    return is_collectible;
}
