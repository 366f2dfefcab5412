#include "heap/analysis.h"

#include "base/hash.h"
#include "heap/sharers.h"

#define MOST_CANDIDATES 3

struct ranked {
    uint64_t bytes;
    uint32_t index;
};

/* A parent is no smaller than its child and has a lower index, so it comes first. */
static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->index, b->index);
}

/* A summary is stored for every snapshot, and a long list of the fields that it may be says little. */
static void label_briefly(struct route_finder *finder, uint32_t index)
{
    route_finder_label(finder, index);
    struct route *route = &finder->routes.items[index];
    int candidates = 1;
    for (const char *at = route->label; route->flags & ROUTE_CANDIDATES && at && *at; at++)
        candidates += *at == '|';
    if (candidates > MOST_CANDIDATES) {
        free(route->label);
        route->label = NULL;
    }
}

/* Returns each route's index among those kept, or NO_INDEX. */
static uint32_t *keep_routes(struct analysis *analysis)
{
    struct route_finder *finder = &analysis->tree.finder;
    size_t count = finder->routes.count;
    struct ranked *ranked = xcalloc(count, sizeof *ranked);
    for (uint32_t index = 0; index < count; index++)
        ranked[index] = (struct ranked){finder->routes.items[index].held_bytes, index};
    qsort(ranked, count, sizeof *ranked, compare_ranked);

    uint32_t *kept = xcalloc(count, sizeof *kept);
    memset(kept, 0xff, count * sizeof *kept);
    for (uint32_t rank = 0; rank < count && rank < MOST_KEPT_ROUTES; rank++) {
        label_briefly(finder, ranked[rank].index);
        struct route route = finder->routes.items[ranked[rank].index];
        route.parent = route.parent ? kept[route.parent] : 0;
        route.label = route.label ? xstrdup(route.label) : NULL;
        kept[ranked[rank].index] = rank;
        ARRAY_PUSH(&analysis->routes, route);
    }
    free(ranked);
    return kept;
}

static struct holder keep_holder(struct holder_tree *tree, const struct merged_holder *merged, uint32_t parent)
{
    struct holder holder = {parent, HOLDER_UNREACHABLE, .count = merged->count, .own_bytes = merged->own_bytes,
                            .retained_bytes = merged->retained_bytes};
    if (merged->route) {
        label_briefly(&tree->finder, merged->route);
        holder.route = &tree->finder.routes.items[merged->route];
        holder.kind = merged->is_shared ? HOLDER_SHARED : HOLDER_OWNED;
    }
    return holder;
}

static void keep_holders(struct analysis *analysis, const uint32_t *kept_routes)
{
    struct holder_tree *tree = &analysis->tree;
    size_t count = tree->holders.count;
    struct ranked *ranked = xcalloc(count, sizeof *ranked);
    for (uint32_t index = 0; index < count; index++)
        ranked[index] = (struct ranked){tree->holders.items[index].retained_bytes, index};
    qsort(ranked, count, sizeof *ranked, compare_ranked);

    uint32_t *kept = xcalloc(count, sizeof *kept), *others = xcalloc(count, sizeof *others);
    memset(kept, 0xff, count * sizeof *kept);
    for (size_t rank = 1; rank < count; rank++) {
        const struct merged_holder *merged = &tree->holders.items[ranked[rank].index];
        uint32_t parent = kept[merged->parent];
        if (rank <= MOST_KEPT_HOLDERS) {
            kept[ranked[rank].index] = (uint32_t)analysis->holders.count;
            ARRAY_PUSH(&analysis->holders, keep_holder(tree, merged, parent));
        } else if (parent != NO_INDEX || !merged->parent) {
            if (!others[merged->parent]) {
                others[merged->parent] = (uint32_t)analysis->holders.count;
                ARRAY_PUSH(&analysis->holders, (struct holder){.parent = parent, .kind = HOLDER_OTHERS});
            }
            struct holder *group = &analysis->holders.items[others[merged->parent]];
            group->count += merged->count;
            group->own_bytes = group->retained_bytes += merged->retained_bytes;
        }
    }
    ARRAY_EACH(holder, &analysis->holders) {
        uint64_t above = holder->parent == NO_INDEX ? 0 : analysis->holders.items[holder->parent].key;
        holder->key = hash_bytes(above, &(uint64_t){holder->route ? holder->route->key : holder->kind}, sizeof above);
        holder->kept_route = holder->route ? kept_routes[holder->route - tree->finder.routes.items] : NO_INDEX;
    }
    sharers_find(analysis, kept);
    free(others);
    free(kept);
    free(ranked);
}

void analysis_run(const struct graph *graph, struct names *names, struct analysis *analysis)
{
    *analysis = (struct analysis){0};
    holder_tree_build(graph, names, &analysis->tree);
    uint32_t *kept_routes = keep_routes(analysis);
    keep_holders(analysis, kept_routes);
    free(kept_routes);
}

void analysis_free(struct analysis *analysis)
{
    ARRAY_EACH(holder, &analysis->holders) {
        ARRAY_EACH(sharer, &holder->sharers)
            free(sharer->name);
        ARRAY_FREE(&holder->sharers);
    }
    ARRAY_FREE(&analysis->holders);
    routes_free(&analysis->routes);
    holder_tree_free(&analysis->tree);
}
