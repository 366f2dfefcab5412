#include "heap/growth.h"

#include "heap/type_roles.h"

/* What has no counterpart counts as the own bytes of the nearest route above it that has. */
void growth_add(struct growth *growth, size_t position, const struct routes *routes)
{
    uint32_t *matches = route_matcher_match(&growth->matcher, routes);
    growth->histories->own_bytes[position] = (int64_t)routes->items->held_bytes;
    for (uint32_t index = 1; index < routes->count; index++) {
        const struct route *route = &routes->items[index];
        if (matches[index] == NO_INDEX) {
            matches[index] = matches[route->parent];
            continue;
        }
        struct route_history *history = &growth->histories[matches[index]];
        growth->histories[matches[route->parent]].own_bytes[position] -= (int64_t)route->held_bytes;
        history->own_bytes[position] += (int64_t)route->held_bytes;
        history->count[position] += (int64_t)route->count;
        if (!position)
            history->first_retained += (int64_t)route->retained_bytes;
        if (position == growth->snapshot_count - 1)
            history->retained += (int64_t)route->retained_bytes;
    }
    free(matches);
}

void growth_init(struct growth *growth, const struct routes *routes, const struct type_table *types,
                 size_t snapshot_count, bool is_one_process)
{
    *growth =
        (struct growth){routes, types, snapshot_count, .histories = xcalloc(routes->count, sizeof *growth->histories)};
    route_matcher_init(&growth->matcher, routes, types, is_one_process);
    for (uint32_t index = 0; index < routes->count; index++) {
        int64_t *columns = xcalloc(3 * snapshot_count, sizeof *columns);
        growth->histories[index] = (struct route_history){
            .held_bytes = columns, .own_bytes = columns + snapshot_count, .count = columns + 2 * snapshot_count};
    }
    growth_add(growth, snapshot_count - 1, routes);
}

static uint32_t parent_of(const struct growth *growth, uint32_t route)
{
    return growth->matcher.twin[growth->routes->items[route].parent];
}

/* Whether new objects on the route explain its growth. If it is rather the old ones that grew, the cause lies below.
 * The later half of the series decides, so that a cache that filled early does not hide a leak in its entries. */
static bool multiplies(const struct growth *growth, const struct route_history *history)
{
    size_t middle = (growth->snapshot_count - 1) / 2;
    bool grew_lately =
        growth_since(growth, history->held_bytes, middle) * 5 >= growth_since(growth, history->held_bytes, 0);
    size_t base = grew_lately ? middle : 0;
    int64_t more = growth_since(growth, history->count, base);
    if (growth->snapshot_count == 1 || !history->count[base])
        return more >= CROWD;
    double bytes_each = (double)history->held_bytes[base] / (double)history->count[base];
    return more >= 2 && 2 * bytes_each * (double)more >= (double)growth_since(growth, history->held_bytes, base);
}

static void add_up_held_bytes(struct growth *growth)
{
    for (uint32_t route = (uint32_t)growth->routes->count; --route;) {
        struct route_history *history = &growth->histories[route],
                             *parent = &growth->histories[parent_of(growth, route)];
        for (size_t at = 0; at < growth->snapshot_count; at++) {
            history->held_bytes[at] += history->own_bytes[at];
            parent->held_bytes[at] += history->held_bytes[at];
        }
    }
}

static int64_t gain_at(const struct growth *growth, uint32_t site)
{
    const struct route_history *history = &growth->histories[site];
    return growth_since(growth, history->is_within_site ? history->held_bytes : history->own_bytes, 0);
}

/* A site brings all that is below it, and any other route only its own bytes. */
static void join(struct growth *growth, uint32_t route, uint32_t *by_anchor)
{
    struct route_history *history = &growth->histories[route];
    uint32_t anchor = route ? growth->matcher.twin[route_anchor(growth->routes, growth->types, route)] : 0;
    if (by_anchor[anchor] == NO_INDEX) {
        by_anchor[anchor] = (uint32_t)growth->accumulations.count;
        ARRAY_PUSH(&growth->accumulations,
                   (struct accumulation){anchor, route, .bytes = xcalloc(growth->snapshot_count, sizeof(int64_t))});
    }
    struct accumulation *accumulation = &growth->accumulations.items[history->accumulation = by_anchor[anchor]];
    bool is_site = history->is_within_site = route && multiplies(growth, history);
    for (size_t at = 0; at < growth->snapshot_count; at++)
        accumulation->bytes[at] += is_site ? history->held_bytes[at] : history->own_bytes[at];
    accumulation->first_retained += is_site ? history->first_retained : history->own_bytes[0];
    accumulation->retained += is_site ? history->retained : history->own_bytes[growth->snapshot_count - 1];
    if (gain_at(growth, route) >= gain_at(growth, accumulation->site)) {
        accumulation->site = route;
        accumulation->multiplies = is_site;
    }
}

void growth_divide(struct growth *growth)
{
    add_up_held_bytes(growth);
    uint32_t *by_anchor = xcalloc(growth->routes->count, sizeof *by_anchor);
    memset(by_anchor, 0xff, growth->routes->count * sizeof *by_anchor);
    for (uint32_t route = 0; route < growth->routes->count; route++) {
        struct route_history *history = &growth->histories[route];
        const struct route_history *parent = &growth->histories[parent_of(growth, route)];
        if (growth->matcher.twin[route] != route) {
            history->accumulation = growth->histories[growth->matcher.twin[route]].accumulation;
        } else if (parent->is_within_site) {
            history->is_within_site = true;
            history->accumulation = parent->accumulation;
        } else {
            join(growth, route, by_anchor);
        }
    }
    free(by_anchor);
}

void growth_free(struct growth *growth)
{
    for (size_t route = 0; route < growth->routes->count; route++)
        free(growth->histories[route].held_bytes);
    free(growth->histories);
    ARRAY_EACH(accumulation, &growth->accumulations)
        free(accumulation->bytes);
    ARRAY_FREE(&growth->accumulations);
    route_matcher_free(&growth->matcher);
}

/* A closure is the application's too, but says little. */
static bool is_telling(const struct growth *growth, uint32_t route)
{
    uint32_t type = growth->routes->items[route].type;
    return type_role(growth->types, type) == ROLE_APPLICATION && growth->types->types.items[type].name[0] != '<';
}

uint32_t growth_focus(const struct growth *growth, const struct accumulation *accumulation, size_t first)
{
    uint32_t at = accumulation->site;
    if (!accumulation->multiplies)
        return at;
    uint32_t telling = is_telling(growth, at) ? at : 0;
    /* The links of a chain say nothing of what they hold, so failing that, the framework's last class is shown. */
    bool is_chain = growth->routes->items[at].flags & ROUTE_REPEATS;
    uint32_t fallback = at;
    int64_t whole = growth_since(growth, growth->histories[at].held_bytes, first);
    /* Children come after their parents, and the larger first. */
    for (uint32_t route = at + 1; route < growth->routes->count; route++) {
        if (parent_of(growth, route) != at ||
            3 * growth_since(growth, growth->histories[route].held_bytes, first) <= whole)
            continue;
        at = route;
        if (growth->routes->items[at].flags & ROUTE_WEAK_VALUE || (!telling && is_telling(growth, at)))
            telling = at;
        if (is_chain && type_role(growth->types, growth->routes->items[at].type) == ROLE_FRAMEWORK &&
            !type_is_delegate(growth->types, growth->routes->items[at].type))
            fallback = at;
    }
    return telling ? telling : fallback;
}
