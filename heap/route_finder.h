/* Puts the objects of a graph on routes (heap/routes.h), each after its parent in the root tree.
 *
 * Chains are folded: an object whose type is already on its route joins that route, unless something more telling
 * lies between, as a class of the application does between two lists. */
#pragma once

#include "heap/names.h"
#include "heap/object_set.h"
#include "heap/routes.h"

#define DEEPEST_ROUTE 100

/* Where an object stands: on a route, either as one of its objects or as a part of one. */
struct footing {
    uint32_t route, type;
    bool is_part;
};

enum route_detail {
    HIDE_INTERNALS, /* a collection's arrays and nodes count as the collection */
    SHOW_INTERNALS,
};

struct route_finder {
    const struct graph *graph;
    struct names *names; /* may be NULL */
    enum route_detail detail;
    struct routes routes; /* with no sizes and no labels */
    ARRAY(struct route_origin) origins;
    struct type_facts *types;
    struct index_map children, tops, statics_by_key;
    struct object_set weak_values;
};

void route_finder_init(struct route_finder *finder, const struct graph *graph, struct names *names,
                       enum route_detail detail);
void route_finder_free(struct route_finder *finder);

/* `root` is an index, or NO_INDEX for an object that no root reaches. */
struct footing route_finder_start(struct route_finder *finder, uint32_t root, uint32_t type);
/* Past the limits on depth and number, the object becomes a part of its parent. */
struct footing route_finder_step(struct route_finder *finder, struct footing parent, uint32_t type, bool weak_value);

/* The first type with the same names, which stands for them all. */
uint32_t route_finder_namesake(const struct route_finder *finder, uint32_t type);

/* Gives a route, and those above it, their labels. */
void route_finder_label(struct route_finder *finder, uint32_t route);

static inline bool route_finder_is_weak_value(const struct route_finder *finder, uint32_t parent, uint32_t object)
{
    return object_set_has(&finder->weak_values, object) &&
           graph_has_dependent(finder->graph, (struct dependent){parent, object});
}

/* Whether a tree of `count` nodes may get another at `depth`. As it fills, only the upper levels may, so that one
 * tangle cannot take all the room. */
static inline bool tree_has_room(const struct graph *graph, size_t count, unsigned depth)
{
    size_t plenty = 250000 + graph->object_count / 64;
    return depth <= DEEPEST_ROUTE && (count < plenty || (count < 2 * plenty && depth <= 8));
}
