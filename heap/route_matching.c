/* A route is matched by its place: its root, or its parent's counterpart and its type. But the shortest path to a
 * long-lived service often runs through whatever request or socket is nearest at the time. So a route of few objects
 * whose place is gone is matched by its type alone, if the largest route of that type has no other counterpart. */
#include "heap/route_matching.h"

#include "heap/type_roles.h"

static bool is_named_static(const struct route *route)
{
    return !route->parent && route->root_kind == ROOT_STATIC;
}

static uint64_t place_under(uint32_t parent, const struct route *route)
{
    return route->type_key + ((uint64_t)parent << 1 | !!(route->flags & ROUTE_WEAK_VALUE));
}

void route_matcher_init(struct route_matcher *matcher, const struct routes *newest, const struct type_table *types,
                        bool is_one_process)
{
    *matcher = (struct route_matcher){newest, is_one_process, .twin = xcalloc(newest->count, sizeof *matcher->twin)};
    for (uint32_t index = 1; index < newest->count; index++) {
        const struct route *route = &newest->items[index];
        uint64_t place = route->parent ? place_under(matcher->twin[route->parent], route)
                                       : route->key + (is_one_process ? route->slot : 0);
        if (index_map_get(&matcher->by_place, place) == NO_INDEX)
            index_map_put(&matcher->by_place, place, index);
        matcher->twin[index] = index_map_get(&matcher->by_place, place);
        bool may_move = route->count < CROWD && type_role(types, route->type) != ROLE_ARRAY && !is_named_static(route);
        if (may_move && index_map_get(&matcher->by_type, route->type_key) == NO_INDEX)
            index_map_put(&matcher->by_type, route->type_key, matcher->twin[index]);
    }
}

void route_matcher_free(struct route_matcher *matcher)
{
    free(matcher->twin);
    index_map_free(&matcher->by_place);
    index_map_free(&matcher->by_type);
}

static uint32_t match_place(const struct route_matcher *matcher, const struct route *route, uint32_t parent)
{
    if (route->parent)
        return parent == NO_INDEX ? NO_INDEX : index_map_get(&matcher->by_place, place_under(parent, route));
    uint32_t found = matcher->is_one_process ? index_map_get(&matcher->by_place, route->key + route->slot) : NO_INDEX;
    /* Statics of one name are merged once there are many. */
    return found != NO_INDEX ? found : index_map_get(&matcher->by_place, route->key);
}

uint32_t *route_matcher_match(const struct route_matcher *matcher, const struct routes *routes)
{
    uint32_t *matches = xcalloc(routes->count, sizeof *matches);
    bool *is_taken = xcalloc(matcher->newest->count, sizeof *is_taken);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t index = 1; index < routes->count; index++) {
            const struct route *route = &routes->items[index];
            if (pass && matches[index] != NO_INDEX)
                continue;
            uint32_t match = match_place(matcher, route, matches[route->parent]);
            if (pass && match == NO_INDEX && route->count < CROWD && !is_named_static(route)) {
                match = index_map_get(&matcher->by_type, route->type_key);
                match = match != NO_INDEX && is_taken[match] ? NO_INDEX : match;
            }
            if ((matches[index] = match) != NO_INDEX)
                is_taken[match] = true;
        }
    }
    free(is_taken);
    return matches;
}
