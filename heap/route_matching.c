/* A route is matched by its place: its root, or its parent's counterpart and its type. But the shortest path to a
 * long-lived service often runs through whatever request or socket is nearest at the time. So a route of few objects
 * whose place is gone is matched by its type alone, if the largest route of that type has no other counterpart.
 * So is a *chain*, a crowd of objects that refer to each other, as the way in may be through any one of them. */
#include "heap/route_matching.h"

#include "heap/type_roles.h"

static bool is_named_static(const struct route *route)
{
    return !route->parent && route->root_kind == ROOT_STATIC;
}

/* Its links, or the items that they hold. */
static bool is_chain(const struct routes *routes, const struct route *route)
{
    const struct route *parent = &routes->items[route->parent];
    return route->count >= CROWD && !is_named_static(route) &&
           (route->flags & ROUTE_REPEATS || (parent->flags & ROUTE_REPEATS && parent->count >= CROWD));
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
        if (type_role(types, route->type) == ROLE_ARRAY || is_named_static(route))
            continue;
        bool is_few = route->count < CROWD;
        struct index_map *movers = is_few ? &matcher->by_type : &matcher->chains_by_type;
        if ((is_few || is_chain(newest, route)) && index_map_get(movers, route->type_key) == NO_INDEX)
            index_map_put(movers, route->type_key, matcher->twin[index]);
    }
}

void route_matcher_free(struct route_matcher *matcher)
{
    free(matcher->twin);
    index_map_free(&matcher->by_place);
    index_map_free(&matcher->by_type);
    index_map_free(&matcher->chains_by_type);
}

static uint32_t match_place(const struct route_matcher *matcher, const struct route *route, uint32_t parent)
{
    if (route->parent)
        return parent == NO_INDEX ? NO_INDEX : index_map_get(&matcher->by_place, place_under(parent, route));
    uint32_t found = matcher->is_one_process ? index_map_get(&matcher->by_place, route->key + route->slot) : NO_INDEX;
    /* Statics of one name are merged once there are many. */
    return found != NO_INDEX ? found : index_map_get(&matcher->by_place, route->key);
}

/* `taken` is by route of the newest: the objects that are matched to it so far. */
static uint32_t match_moved(const struct route_matcher *matcher, const struct routes *routes, const struct route *route,
                            uint32_t by_place, const uint64_t *taken)
{
    if (is_named_static(route))
        return by_place;
    if (route->count < CROWD) {
        uint32_t by_type = by_place == NO_INDEX ? index_map_get(&matcher->by_type, route->type_key) : NO_INDEX;
        return by_type != NO_INDEX && !taken[by_type] ? by_type : by_place;
    }
    bool has_left = by_place == NO_INDEX || matcher->newest->items[by_place].count < CROWD;
    uint32_t chain =
        has_left && is_chain(routes, route) ? index_map_get(&matcher->chains_by_type, route->type_key) : NO_INDEX;
    return chain != NO_INDEX && taken[chain] < CROWD ? chain : by_place;
}

uint32_t *route_matcher_match(const struct route_matcher *matcher, const struct routes *routes)
{
    uint32_t *matches = xcalloc(routes->count, sizeof *matches);
    uint64_t *taken = xcalloc(matcher->newest->count, sizeof *taken);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t index = 1; index < routes->count; index++) {
            const struct route *route = &routes->items[index];
            uint32_t match = match_place(matcher, route, matches[route->parent]);
            if (pass)
                match = match_moved(matcher, routes, route, match, taken);
            if (match != NO_INDEX && match != matches[index])
                taken[match] += route->count;
            matches[index] = match;
        }
    }
    free(taken);
    return matches;
}
