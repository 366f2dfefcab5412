#include "heap/paths.h"

#include "heap/load_contexts.h"
#include "heap/root_tree.h"

static void count_object(struct route_finder *finder, uint32_t route, uint32_t object)
{
    finder->routes.items[route].count++;
    finder->routes.items[route].own_bytes += graph_size(finder->graph, object);
}

/* The wanted objects and all that lie above them. */
static struct object_set mark_paths(const struct graph *graph, const struct root_tree *tree, const bool *wanted)
{
    struct object_set on_path = object_set_new(graph->object_count);
    for (uint32_t object = 0; object < graph->object_count; object++)
        if (wanted[graph->type[object]] && object_set_has(&tree->reached, object))
            for (uint32_t at = object; !parent_is_root(at) && !object_set_has(&on_path, at); at = tree->parent[at])
                object_set_add(&on_path, at);
    return on_path;
}

/* `column` holds the object's parent, and the route of that. Returns 0 if there is no room for its own. */
static uint32_t find_route(struct route_finder *finder, const uint32_t *column, uint32_t object)
{
    uint32_t parent = column[object], type = finder->graph->type[object];
    if (parent_is_root(parent))
        return route_finder_start(finder, parent - FIRST_ROOT_PARENT, type).route;
    if (!column[parent])
        return 0;
    struct footing from = {column[parent], finder->routes.items[column[parent]].type, false};
    struct footing footing = route_finder_step(finder, from, type, route_finder_is_weak_value(finder, parent, object));
    return footing.is_part ? 0 : footing.route;
}

/* Whoever asks for loader allocators alone asks why their contexts stay. */
static bool *roots_to_ignore(const struct graph *graph, const bool *wanted)
{
    bool *is_allocator = loader_allocator_types(&graph->types), *ignored = NULL;
    if (is_allocator && !memcmp(is_allocator, wanted, graph->types.types.count * sizeof *wanted))
        ignored = collectible_statics(graph, is_allocator);
    free(is_allocator);
    return ignored;
}

uint64_t paths_find(struct route_finder *finder, const bool *wanted)
{
    const struct graph *graph = finder->graph;
    struct root_tree tree;
    bool *ignored = roots_to_ignore(graph, wanted);
    root_tree_build(graph, NEAREST_ROOT, ignored, &tree);
    free(ignored);
    struct object_set on_path = mark_paths(graph, &tree, wanted);
    for (uint32_t next = 0; next < tree.reached_count; next++) {
        uint32_t object = tree.order[next];
        if (!object_set_has(&on_path, object))
            continue;
        tree.parent[object] = find_route(finder, tree.parent, object);
        if (wanted[graph->type[object]])
            count_object(finder, tree.parent[object], object);
    }
    for (uint32_t object = 0; tree.reached_count < graph->object_count && object < graph->object_count; object++)
        if (wanted[graph->type[object]] && !object_set_has(&tree.reached, object))
            count_object(finder, route_finder_start(finder, NO_INDEX, graph->type[object]).route, object);
    object_set_free(&on_path);
    root_tree_free(&tree);
    return finder->routes.items[0].count;
}
