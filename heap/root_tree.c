#include "heap/root_tree.h"

static const struct {
    int rank, round;
} ROOT_ORDER[ROOT_KIND_COUNT] = {
    [ROOT_STATIC] = {0, 0}, [ROOT_THREAD_STATIC] = {1, 0}, [ROOT_PINNED] = {2, 0}, [ROOT_HANDLE] = {3, 0},
    [ROOT_OTHER] = {4, 0},  [ROOT_WEAK_TABLE] = {5, 1},    [ROOT_STACK] = {6, 1},  [ROOT_FINALIZER_QUEUE] = {7, 2},
};

static int compare_roots(const void *left, const void *right, void *roots)
{
    const struct root *a = (struct root *)roots + *(const uint32_t *)left;
    const struct root *b = (struct root *)roots + *(const uint32_t *)right;
    if (a->kind != b->kind)
        return COMPARE(ROOT_ORDER[a->kind].rank, ROOT_ORDER[b->kind].rank);
    int by_name = a->name && b->name ? strcmp(a->name, b->name) : COMPARE(!a->name, !b->name);
    if (by_name)
        return by_name;
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->object, b->object);
}

static inline void reach(struct root_tree *tree, uint32_t object, uint32_t parent)
{
    if (object_set_has(&tree->reached, object)) {
        object_set_add(&tree->joins, object);
        return;
    }
    object_set_add(&tree->reached, object);
    tree->parent[object] = parent;
    tree->order[tree->reached_count++] = object;
}

static void spread(const struct graph *graph, struct root_tree *shared_tree, uint32_t next)
{
    struct root_tree tree = *shared_tree; /* a copy, which the compiler can keep in registers */
    for (; next < tree.reached_count; next++) {
        uint32_t object = tree.order[next];
        for (uint32_t edge = graph->first_edge[object], end = graph->first_edge[object + 1]; edge < end; edge++)
            reach(&tree, graph->edges[edge], object);
    }
    shared_tree->reached_count = tree.reached_count;
}

void root_tree_build(const struct graph *graph, enum root_preference preference, const bool *ignored,
                     struct root_tree *tree)
{
    *tree = (struct root_tree){
        .parent = xcalloc(graph->object_count, sizeof *tree->parent),
        .order = xcalloc(graph->object_count, sizeof *tree->order),
        .reached = object_set_new(graph->object_count),
        .rooted = object_set_new(graph->object_count),
        .joins = object_set_new(graph->object_count),
    };
    uint32_t *sorted = xcalloc(graph->roots.count, sizeof *sorted);
    for (uint32_t i = 0; i < graph->roots.count; i++)
        sorted[i] = i;
    qsort_r(sorted, graph->roots.count, sizeof *sorted, compare_roots, graph->roots.items);

    uint32_t spread_count = 0;
    int round = 0;
    for (size_t i = 0; i < graph->roots.count; i++) {
        const struct root *root = &graph->roots.items[sorted[i]];
        if (ignored && ignored[sorted[i]])
            continue;
        if (preference == LASTING_ROOT && ROOT_ORDER[root->kind].round != round) {
            round = ROOT_ORDER[root->kind].round;
            spread(graph, tree, spread_count);
            spread_count = tree->reached_count;
        }
        reach(tree, root->object, FIRST_ROOT_PARENT + sorted[i]);
        object_set_add(&tree->rooted, root->object);
        object_set_add(&tree->joins, root->object);
    }
    spread(graph, tree, spread_count);
    free(sorted);
}

void root_tree_free(struct root_tree *tree)
{
    free(tree->parent);
    free(tree->order);
    object_set_free(&tree->reached);
    object_set_free(&tree->rooted);
    object_set_free(&tree->joins);
    *tree = (struct root_tree){0};
}
