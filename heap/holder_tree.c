#include "heap/holder_tree.h"

#include "heap/dominators.h"

/* Measures a type from when the walk enters an outermost instance until it leaves it. */
struct type_meter {
    uint32_t namesake;
    uint32_t open; /* instances entered and not left; kept at the first namesake */
};

struct builder {
    const struct graph *graph;
    struct holder_tree *tree;
    uint32_t *column; /* an object's parent until it is entered, and its seat from then on */
    struct type_meter *meters;
    uint64_t bytes_entered;
    struct index_map holders_by_route, seats_by_place, seats_by_parent;
};

static uint32_t add_holder(struct holder_tree *tree, uint32_t parent, uint32_t route)
{
    ARRAY_PUSH(&tree->holders, (struct merged_holder){parent, route, .depth = tree->holders.items[parent].depth + 1});
    return (uint32_t)tree->holders.count - 1;
}

/* The holder for an object on `route` whose dominator is in `above`. A chain returns to the holder that it began in. */
static uint32_t find_holder(struct builder *builder, uint32_t above, uint32_t route)
{
    struct holder_tree *tree = builder->tree;
    uint64_t identity = (uint64_t)above << 32 | route;
    uint32_t holder = index_map_get(&builder->holders_by_route, identity);
    if (holder != NO_INDEX)
        return holder;
    for (holder = above; holder && tree->holders.items[holder].route != route;)
        holder = tree->holders.items[holder].parent;
    if (!holder && above && !tree_has_room(builder->graph, tree->holders.count, tree->holders.items[above].depth + 1U))
        return above;
    if (!holder)
        holder = add_holder(tree, above, route);
    index_map_put(&builder->holders_by_route, identity, holder);
    return holder;
}

static uint32_t find_seat(struct builder *builder, uint32_t above, struct footing footing)
{
    struct holder_tree *tree = builder->tree;
    uint32_t holder = find_holder(builder, above, footing.route);
    const struct merged_holder *found = &tree->holders.items[holder];
    if (found->route != footing.route) /* there was no room */
        footing = (struct footing){found->route, tree->finder.routes.items[found->route].type, true};
    uint64_t identity = (uint64_t)holder << 32 | footing.type << 1 | footing.is_part;
    uint32_t seat = index_map_get(&builder->seats_by_place, identity);
    if (seat == NO_INDEX) {
        index_map_put(&builder->seats_by_place, identity, seat = (uint32_t)tree->seats.count);
        ARRAY_PUSH(&tree->seats, (struct seat){footing, holder, .last_type = NO_INDEX});
    }
    return seat;
}

static uint32_t seat_shared(struct builder *builder, uint32_t object, uint32_t parent, uint32_t dominator)
{
    struct holder_tree *tree = builder->tree;
    uint32_t type = builder->graph->type[object];
    if (parent_is_root(parent))
        return find_seat(builder, 0, route_finder_start(&tree->finder, parent - FIRST_ROOT_PARENT, type));
    struct seat from = tree->seats.items[builder->column[parent]];
    uint32_t above = dominator == NO_INDEX ? 0 : tree->seats.items[builder->column[dominator]].holder;
    bool weak_value = route_finder_is_weak_value(&tree->finder, parent, object);
    uint32_t seat = find_seat(builder, above, route_finder_step(&tree->finder, from.footing, type, weak_value));
    uint32_t holder = tree->seats.items[seat].holder;
    if (tree->holders.items[holder].parent == above && from.holder != above && from.holder != holder)
        tree->holders.items[holder].is_shared = true;
    return seat;
}

static inline uint32_t seat_owned(struct builder *builder, uint32_t object, uint32_t parent)
{
    struct holder_tree *tree = builder->tree;
    uint32_t from = builder->column[parent];
    bool weak_value = route_finder_is_weak_value(&tree->finder, parent, object);
    uint32_t type = builder->graph->type[object], kind = type << 1 | weak_value;
    if (tree->seats.items[from].last_type == kind)
        return tree->seats.items[from].last_seat;
    uint64_t identity = (uint64_t)from << 32 | kind;
    uint32_t seat = index_map_get(&builder->seats_by_parent, identity);
    if (seat == NO_INDEX) {
        struct footing footing = route_finder_step(&tree->finder, tree->seats.items[from].footing, type, weak_value);
        seat = find_seat(builder, tree->seats.items[from].holder, footing);
        if (tree_has_room(builder->graph, builder->seats_by_parent.count, 0))
            index_map_put(&builder->seats_by_parent, identity, seat);
    }
    tree->seats.items[from].last_type = kind;
    return tree->seats.items[from].last_seat = seat;
}

static inline void take_seat(struct holder_tree *tree, uint32_t seat, uint64_t size)
{
    tree->seats.items[seat].count++;
    tree->seats.items[seat].bytes += size;
}

static inline void enter(void *context, uint32_t object, uint32_t dominator)
{
    struct builder *builder = context;
    uint32_t parent = builder->column[object], type = builder->graph->type[object];
    uint64_t size = graph_size(builder->graph, object);
    builder->column[object] =
        parent == dominator ? seat_owned(builder, object, parent) : seat_shared(builder, object, parent, dominator);
    take_seat(builder->tree, builder->column[object], size);
    if (!builder->meters[builder->meters[type].namesake].open++)
        builder->tree->type_retained[type] -= builder->bytes_entered;
    builder->bytes_entered += size;
}

static inline void leave(void *context, uint32_t object)
{
    struct builder *builder = context;
    uint32_t type = builder->graph->type[object];
    if (!--builder->meters[builder->meters[type].namesake].open)
        builder->tree->type_retained[type] += builder->bytes_entered;
}

static void seat_unreachable(struct builder *builder)
{
    const struct graph *graph = builder->graph;
    struct holder_tree *tree = builder->tree;
    if (tree->roots.reached_count == graph->object_count)
        return;
    uint32_t group = add_holder(tree, 0, 0);
    for (uint32_t object = 0; object < graph->object_count; object++) {
        if (object_set_has(&tree->roots.reached, object))
            continue;
        uint32_t type = graph->type[object];
        take_seat(tree, find_seat(builder, group, route_finder_start(&tree->finder, NO_INDEX, type)),
                  graph_size(graph, object));
        tree->type_retained[type] += graph_size(graph, object);
    }
}

static void add_up(struct holder_tree *tree)
{
    struct merged_holder *holders = tree->holders.items;
    struct route *routes = tree->finder.routes.items;
    ARRAY_EACH(seat, &tree->seats) {
        holders[seat->holder].count += seat->footing.is_part ? 0 : seat->count;
        holders[seat->holder].own_bytes += seat->bytes;
    }
    for (size_t at = tree->holders.count; --at;) {
        struct merged_holder *holder = &holders[at];
        holder->retained_bytes += holder->own_bytes;
        holders[holder->parent].retained_bytes += holder->retained_bytes;
        if (!holders[holder->parent].route)
            holders[holder->parent].count += holder->count;
        if (!holder->route)
            continue;
        routes[holder->route].count += holder->count;
        routes[holder->route].own_bytes += holder->own_bytes;
        routes[holder->route].retained_bytes += holder->retained_bytes;
    }
    for (size_t at = tree->finder.routes.count; --at;) {
        routes[at].held_bytes += routes[at].own_bytes;
        routes[routes[at].parent].held_bytes += routes[at].held_bytes;
    }
    routes->retained_bytes = routes->held_bytes;
}

void holder_tree_build(const struct graph *graph, struct names *names, struct holder_tree *tree)
{
    *tree = (struct holder_tree){.type_retained = xcalloc(graph->types.types.count, sizeof *tree->type_retained)};
    struct dominators dominators;
    root_tree_build(graph, LASTING_ROOT, NULL, &tree->roots);
    dominators_build(graph, &tree->roots, &dominators);
    route_finder_init(&tree->finder, graph, names, HIDE_INTERNALS);
    ARRAY_PUSH(&tree->holders, (struct merged_holder){0});
    tree->seat = tree->roots.parent;
    tree->roots.parent = NULL;

    struct builder builder = {graph, tree, tree->seat,
                              .meters = xcalloc(graph->types.types.count, sizeof *builder.meters)};
    for (uint32_t type = 0; type < graph->types.types.count; type++)
        builder.meters[type].namesake = route_finder_namesake(&tree->finder, type);
    dominators_walk(graph, &tree->roots, &dominators, (struct dominator_visitor){enter, leave}, &builder);
    dominators_free(&dominators);
    seat_unreachable(&builder);
    add_up(tree);
    free(builder.meters);
    index_map_free(&builder.holders_by_route);
    index_map_free(&builder.seats_by_place);
    index_map_free(&builder.seats_by_parent);
}

void holder_tree_free(struct holder_tree *tree)
{
    route_finder_free(&tree->finder);
    ARRAY_FREE(&tree->holders);
    ARRAY_FREE(&tree->seats);
    root_tree_free(&tree->roots);
    free(tree->seat);
    free(tree->type_retained);
}
