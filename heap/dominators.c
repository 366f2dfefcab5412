/* Most objects have one reference to them, so a heap is a set of trees, each hanging from a join. The general
 * algorithm is run only on the *core* that is left after two reductions, neither of which changes a dominator:
 *  - All references from one tree to one join become a single *exit*, from their lowest common ancestor.
 *  - What lies on no path from a tree's top to one of its exits is left out. */
#include "heap/dominators.h"

#include "heap/flow_graph.h"

struct open_object {
    uint32_t object, edge;
    uint32_t number; /* depth first */
};

struct latest_exit {
    uint32_t count;         /* of all exits, once it was added; 0 if there is none */
    uint32_t number, depth; /* of its source */
};

struct exit_finder {
    const struct graph *graph;
    const struct root_tree *tree;
    struct flow_graph *exits;   /* between objects */
    struct latest_exit *latest; /* by the rank of the join that it leads to */
    ARRAY(struct open_object) open;
    size_t earlier_exits; /* those of other trees */
    uint32_t numbered;
};

static inline void add_exit(struct exit_finder *finder, uint32_t join)
{
    struct latest_exit *latest = &finder->latest[object_set_rank(&finder->tree->joins, join)];
    const struct open_object *open = finder->open.items;
    uint32_t depth = (uint32_t)finder->open.count - 1;
    if (latest->count <= finder->earlier_exits) {
        ARRAY_PUSH(&finder->exits->arcs, (struct arc){open[depth].object, join});
        *latest = (struct latest_exit){(uint32_t)finder->exits->arcs.count, open[depth].number, depth};
        return;
    }
    if (latest->depth <= depth && open[latest->depth].number == latest->number)
        return;
    /* The common ancestor is the deepest open object that was entered before the exit's source. */
    uint32_t low = 0;
    while (low < depth) {
        uint32_t middle = depth - (depth - low) / 2;
        if (open[middle].number <= latest->number)
            low = middle;
        else
            depth = middle - 1;
    }
    finder->exits->arcs.items[latest->count - 1].from = open[low].object;
    latest->number = open[low].number;
    latest->depth = low;
}

/* In a dense graph nearly every reference would otherwise wait for memory, one after another. */
static inline void prefetch_exits(const struct exit_finder *finder, uint32_t object)
{
    uint32_t first = finder->graph->first_edge[object], degree = finder->graph->first_edge[object + 1] - first;
    for (uint32_t i = 0; degree >= 8 && i < degree && i < 64; i++)
        __builtin_prefetch(&finder->latest[object_set_rank(&finder->tree->joins, finder->graph->edges[first + i])]);
}

static void find_exits_below(struct exit_finder *finder, uint32_t top)
{
    const uint32_t *first_edge = finder->graph->first_edge, *edges = finder->graph->edges;
    const struct root_tree *tree = finder->tree;
    finder->earlier_exits = finder->exits->arcs.count;
    prefetch_exits(finder, top);
    ARRAY_PUSH(&finder->open, (struct open_object){top, first_edge[top], finder->numbered++});
    while (finder->open.count) {
        struct open_object *at = &finder->open.items[finder->open.count - 1];
        if (at->edge == first_edge[at->object + 1]) {
            finder->open.count--;
            continue;
        }
        uint32_t object = edges[at->edge++];
        if (!object_set_has(&tree->joins, object)) {
            if (first_edge[object] < first_edge[object + 1])
                ARRAY_PUSH(&finder->open, (struct open_object){object, first_edge[object], finder->numbered++});
        } else if (object != top && !object_set_has(&tree->rooted, object)) {
            add_exit(finder, object);
        }
    }
}

/* Returns the joins in breadth-first order, in place of that of all objects. */
static uint32_t *take_joins(struct root_tree *tree, uint32_t join_count)
{
    uint32_t *joins = tree->order;
    for (uint32_t next = 0, kept = 0; kept < join_count; next++)
        if (object_set_has(&tree->joins, joins[next]))
            joins[kept++] = joins[next];
    tree->order = NULL;
    return xreallocarray(joins, join_count, sizeof *joins);
}

static uint32_t node_of(const struct dominators *dominators, uint32_t object)
{
    return object_set_rank(&dominators->core, object) + 1;
}

/* Turns the exits into the whole core, with nodes in place of objects. */
static void complete_core(const struct graph *graph, const struct root_tree *tree, struct flow_graph *flow,
                          struct dominators *dominators)
{
    struct object_set *core = &dominators->core;
    *core = object_set_new(graph->object_count);
    memcpy(core->words, tree->joins.words, core->word_count * sizeof *core->words);
    ARRAY_EACH(arc, &flow->arcs)
        for (uint32_t object = arc->from; !object_set_has(core, object); object = tree->parent[object])
            object_set_add(core, object);
    flow->node_count = object_set_number(core) + 1;
    ARRAY_EACH(arc, &flow->arcs)
        *arc = (struct arc){node_of(dominators, arc->from), node_of(dominators, arc->to)};

    dominators->object = xcalloc(flow->node_count, sizeof *dominators->object);
    uint32_t node = 1;
    for (size_t word = 0; word < core->word_count; word++) {
        for (uint64_t bits = core->words[word]; bits; bits &= bits - 1, node++) {
            uint32_t object = dominators->object[node] = (uint32_t)word * 64 + (uint32_t)__builtin_ctzll(bits);
            if (object_set_has(&tree->rooted, object))
                ARRAY_PUSH(&flow->arcs, (struct arc){0, node});
            else if (!object_set_has(&tree->joins, object))
                ARRAY_PUSH(&flow->arcs, (struct arc){node_of(dominators, tree->parent[object]), node});
        }
    }
}

void dominators_build(const struct graph *graph, struct root_tree *tree, struct dominators *dominators)
{
    uint32_t join_count = object_set_number(&tree->joins);
    uint32_t *joins = take_joins(tree, join_count);

    struct flow_graph flow = {0};
    struct exit_finder finder = {graph, tree, &flow, .latest = xcalloc(join_count, sizeof *finder.latest)};
    for (uint32_t i = 0; i < join_count; i++)
        find_exits_below(&finder, joins[i]);
    free(finder.latest);
    ARRAY_FREE(&finder.open);
    complete_core(graph, tree, &flow, dominators);

    /* A node's dominator is read just before its place is needed for the link. */
    uint32_t *links = dominators->next_join = flow_graph_dominators(&flow);
    dominators->first_join = xcalloc(flow.node_count, sizeof *dominators->first_join);
    for (uint32_t i = join_count; i--;) {
        uint32_t node = node_of(dominators, joins[i]), dominator = links[node];
        links[node] = dominators->first_join[dominator];
        dominators->first_join[dominator] = node;
    }
    free(joins);
}

void dominators_free(struct dominators *dominators)
{
    object_set_free(&dominators->core);
    free(dominators->object);
    free(dominators->first_join);
    free(dominators->next_join);
    *dominators = (struct dominators){0};
}
