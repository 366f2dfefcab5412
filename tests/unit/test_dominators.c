/* The analysis against an oracle that removes each object in turn and sees what is lost. */
#include "tests/unit/support.h"

#include "heap/analysis.h"
#include "heap/dominators.h"
#include "heap/paths.h"
#include "tests/unit/sketch.h"

#define GRAPHS 5000
#define MOST 64 /* objects, so that a set of them is one word */

static const char *const TYPES[] = {"A",
                                    "B",
                                    "C",
                                    "System.Object[]",
                                    "System.Collections.Generic.List<A>",
                                    "System.Collections.Generic.LinkedListNode<A>",
                                    "System.String"};

/* From a forest with few extra references to a dense tangle, with some chains and some garbage. */
static struct graph *random_graph(struct sketch *sketch)
{
    uint32_t count = 1 + (uint32_t)random_below(MOST), reach = 1 + (uint32_t)random_below(random_below(2) ? 3 : count);
    uint32_t place[MOST] = {0};
    for (uint32_t object = 0; object < count; object++) {
        sketch_object(sketch, TYPES[random_below(COUNT_OF(TYPES))], 24 + (uint32_t)random_below(1000));
        uint32_t other = (uint32_t)random_below(object + 1);
        place[object] = place[other];
        place[other] = object;
    }
    for (uint32_t at = 1; at < count; at++)
        if (random_below(20))
            sketch_refer(sketch, place[at - 1 - random_below(at < reach ? at : reach)], place[at]);
    for (uint64_t extra = random_below(1 + random_below(2) * 2 * count + count / 4); extra; extra--)
        sketch_refer(sketch, (uint32_t)random_below(count), (uint32_t)random_below(count));
    for (uint64_t roots = random_below(4), root = 0; root < roots; root++)
        sketch_root(sketch, place[root ? random_below(count) : 0], (enum root_kind)random_below(ROOT_KIND_COUNT), NULL);
    return sketch_finish(sketch);
}

static uint64_t bit(uint32_t object)
{
    return (uint64_t)1 << object;
}

static uint64_t rooted(const struct graph *graph)
{
    uint64_t set = 0;
    ARRAY_EACH(root, &graph->roots)
        set |= bit(root->object);
    return set;
}

static uint64_t one_step_further(const struct graph *graph, uint64_t set)
{
    uint64_t further = set;
    for (uint32_t object = 0; object < graph->object_count; object++)
        for (uint32_t edge = graph->first_edge[object]; set & bit(object) && edge < graph->first_edge[object + 1];
             edge++)
            further |= bit(graph->edges[edge]);
    return further;
}

static uint64_t reached_without(const struct graph *graph, uint64_t removed)
{
    uint64_t set = rooted(graph) & ~removed;
    for (uint64_t before = 0; set != before; set = one_step_further(graph, set) & ~removed)
        before = set;
    return set;
}

/* Fills what is lost with each object, and returns what is reached with none removed. */
static uint64_t find_losses(const struct graph *graph, uint64_t lost[MOST])
{
    uint64_t reached = reached_without(graph, 0);
    for (uint32_t object = 0; object < graph->object_count; object++)
        lost[object] = reached & ~reached_without(graph, bit(object));
    return reached;
}

static uint64_t bytes_of(const struct graph *graph, uint64_t set)
{
    uint64_t bytes = 0;
    for (uint32_t object = 0; object < graph->object_count; object++)
        bytes += set & bit(object) ? graph->size[object] : 0;
    return bytes;
}

struct subtrees {
    uint32_t dominator[MOST];
    uint64_t below[MOST];
};

static void enter(void *context, uint32_t object, uint32_t dominator)
{
    struct subtrees *subtrees = context;
    assert_false(subtrees->below[object]);
    subtrees->dominator[object] = dominator;
    subtrees->below[object] = bit(object);
}

static void leave(void *context, uint32_t object)
{
    struct subtrees *subtrees = context;
    if (subtrees->dominator[object] != NO_INDEX)
        subtrees->below[subtrees->dominator[object]] |= subtrees->below[object];
}

static void an_object_dominates_what_is_lost_with_it(void **state)
{
    (void)state;
    for (int round = 0; round < GRAPHS; round++) {
        struct sketch sketch = {0};
        struct graph *graph = random_graph(&sketch);
        uint64_t lost[MOST];
        find_losses(graph, lost);
        struct root_tree tree;
        struct dominators dominators;
        struct subtrees subtrees = {0};
        root_tree_build(graph, round % 2 ? LASTING_ROOT : NEAREST_ROOT, NULL, &tree);
        dominators_build(graph, &tree, &dominators);
        dominators_walk(graph, &tree, &dominators, (struct dominator_visitor){enter, leave}, &subtrees);
        assert_memory_equal(subtrees.below, lost, graph->object_count * sizeof *lost);
        dominators_free(&dominators);
        root_tree_free(&tree);
        graph_free(graph);
    }
}

/* A holder retains exactly what its objects dominate, but for chains that lead back up to a holder above it. */
static void check_holders(const struct graph *graph, const struct analysis *analysis, const uint64_t *lost)
{
    const struct holder_tree *tree = &analysis->tree;
    for (uint32_t holder = 1; holder < tree->holders.count; holder++) {
        uint64_t dominated = 0, within = 0;
        for (uint32_t object = 0; object < graph->object_count; object++) {
            if (!lost[object])
                continue;
            uint32_t at = tree->seats.items[tree->seat[object]].holder;
            dominated |= at == holder ? lost[object] : 0;
            while (at > holder)
                at = tree->holders.items[at].parent;
            within |= at == holder ? bit(object) : 0;
        }
        assert_false(within & ~dominated);
        if (within)
            assert_int_equal(tree->holders.items[holder].retained_bytes, bytes_of(graph, within));
    }
}

static void retained_sizes_count_each_object_once(void **state)
{
    (void)state;
    for (int round = 0; round < GRAPHS / 2; round++) {
        struct sketch sketch = {0};
        struct graph *graph = random_graph(&sketch);
        uint64_t lost[MOST], retained[COUNT_OF(TYPES)] = {0}, reached = find_losses(graph, lost);
        for (uint32_t object = 0; object < graph->object_count; object++)
            retained[graph->type[object]] |= lost[object] | bit(object);
        struct analysis analysis;
        analysis_run(graph, NULL, &analysis);
        for (uint32_t type = 0; type < graph->types.types.count; type++)
            assert_int_equal(analysis.tree.type_retained[type], bytes_of(graph, retained[type]));
        check_holders(graph, &analysis, lost);

        uint64_t own = 0, at_top = 0, unreachable = 0, all = bytes_of(graph, UINT64_MAX);
        ARRAY_EACH(holder, &analysis.holders) {
            own += holder->own_bytes;
            at_top += holder->parent == NO_INDEX ? holder->retained_bytes : 0;
            unreachable += holder->kind == HOLDER_UNREACHABLE ? holder->retained_bytes : 0;
        }
        assert_int_equal(own, all);
        assert_int_equal(at_top, all);
        assert_int_equal(analysis.routes.items->held_bytes, all);
        assert_int_equal(unreachable, bytes_of(graph, ~reached));
        analysis_free(&analysis);
        graph_free(graph);
    }
}

static void paths_are_shortest_and_cover_every_object(void **state)
{
    (void)state;
    for (int round = 0; round < GRAPHS / 2; round++) {
        struct sketch sketch = {0};
        struct graph *graph = random_graph(&sketch);
        struct root_tree tree;
        root_tree_build(graph, NEAREST_ROOT, NULL, &tree);
        uint64_t nearer = 0, level = rooted(graph);
        for (uint64_t above = 0; level;
             above = level, nearer |= level, level = one_step_further(graph, nearer) & ~nearer)
            for (uint32_t object = 0; object < graph->object_count; object++)
                if (level & bit(object))
                    assert_true(parent_is_root(tree.parent[object]) ? !above : above & bit(tree.parent[object]));
        root_tree_free(&tree);

        struct route_finder finder;
        route_finder_init(&finder, graph, NULL, SHOW_INTERNALS);
        assert_int_equal(paths_find(&finder, (bool[COUNT_OF(TYPES)]){true}), 0);
        uint64_t count = 0, bytes = 0;
        ARRAY_EACH(route, &finder.routes) {
            count += route->count;
            bytes += route->own_bytes;
            assert_true(!route->count || route->type == 0);
        }
        assert_int_equal(count, graph->types.types.items->count);
        assert_int_equal(bytes, graph->types.types.items->bytes);
        route_finder_free(&finder);
        graph_free(graph);
    }
}

static void a_deep_ring_is_one_holder(void **state)
{
    (void)state;
    enum {
        LENGTH = 300000
    };
    struct sketch sketch = {0};
    sketch_static(&sketch, "head", "Link", 32);
    for (uint32_t link = 1; link < LENGTH; link++)
        sketch_refer(&sketch, sketch_child(&sketch, link - 1, "Link", 32), link - 1);
    sketch_refer(&sketch, LENGTH - 1, 0);
    struct analysis analysis;
    analysis_run(sketch_finish(&sketch), NULL, &analysis);
    assert_int_equal(analysis.holders.count, 1);
    assert_int_equal(analysis.holders.items->count, LENGTH);
    assert_int_equal(analysis.tree.type_retained[0], 32 * LENGTH);
    analysis_free(&analysis);
    graph_free(&sketch.graph);
}

static void small_holders_are_summed_and_none_is_lost(void **state)
{
    (void)state;
    enum {
        STATICS = 2 * MOST_KEPT_HOLDERS
    };
    struct sketch sketch = {0};
    for (uint32_t i = 0; i < STATICS; i++) {
        char *name = xasprintf("field%u", i);
        sketch_child(&sketch, sketch_static(&sketch, name, "A", 24), "B", 24 + i);
        free(name);
    }
    struct analysis analysis;
    analysis_run(sketch_finish(&sketch), NULL, &analysis);
    uint64_t own = 0, kept = 0;
    ARRAY_EACH(holder, &analysis.holders) {
        own += holder->own_bytes;
        kept += holder->kind != HOLDER_OTHERS;
    }
    assert_int_equal(kept, MOST_KEPT_HOLDERS);
    assert_int_equal(own, 48 * STATICS + STATICS * (STATICS - 1) / 2);
    analysis_free(&analysis);
    graph_free(&sketch.graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_object_dominates_what_is_lost_with_it),
        cmocka_unit_test(retained_sizes_count_each_object_once),
        cmocka_unit_test(paths_are_shortest_and_cover_every_object),
        cmocka_unit_test(a_deep_ring_is_one_holder),
        cmocka_unit_test(small_holders_are_summed_and_none_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
