/* Lengauer and Tarjan's algorithm with path compression: O(arcs * log nodes), and no recursion. Semi-NCA is a little
 * quicker on most graphs, but quadratic on a common one: a linked list whose items a table holds too. */
#include "heap/flow_graph.h"

#include <stdbool.h>

#define LOOKAHEAD 12

struct adjacency {
    uint32_t *first, *nodes;
};

/* Indexed by depth-first number, as are its members. Number 0 is the start, and also ends a bucket. */
struct vertex {
    uint32_t ancestor; /* the parent, until compression moves it up */
    uint32_t least;    /* the vertex with the least semidominator from here up to `ancestor`, which is left out */
    uint32_t semi;
    uint32_t dominator; /* the next in its bucket, while it is in one */
    uint32_t bucket;
};

static struct adjacency group_arcs(const struct flow_graph *graph, bool by_source)
{
    struct adjacency lists = {xcalloc((size_t)graph->node_count + 1, sizeof(uint32_t)),
                              xcalloc(graph->arcs.count, sizeof(uint32_t))};
    ARRAY_EACH(arc, &graph->arcs)
        lists.first[by_source ? arc->from : arc->to]++;
    for (uint32_t node = 0; node < graph->node_count; node++)
        lists.first[node + 1] += lists.first[node];
    ARRAY_EACH(arc, &graph->arcs)
        lists.nodes[--lists.first[by_source ? arc->from : arc->to]] = by_source ? arc->to : arc->from;
    return lists;
}

static void adjacency_free(struct adjacency lists)
{
    free(lists.first);
    free(lists.nodes);
}

/* Fills `node_at` and `parent`, which go by number, and renames the arcs' ends to their numbers. */
static void number_depth_first(struct flow_graph *graph, uint32_t *node_at, uint32_t *parent)
{
    struct adjacency successors = group_arcs(graph, true);
    uint32_t *number = xcalloc(graph->node_count, sizeof *number);
    uint32_t *next_arc = xcalloc(graph->node_count, sizeof *next_arc);
    for (uint32_t at = 0, count = 1;;) {
        if (next_arc[at] == successors.first[node_at[at] + 1]) {
            if (!at)
                break;
            at = parent[at];
            continue;
        }
        uint32_t node = successors.nodes[next_arc[at]++];
        if (node && !number[node]) {
            parent[count] = at;
            at = number[node] = count++;
            node_at[at] = node;
            next_arc[at] = successors.first[node];
        }
    }
    ARRAY_EACH(arc, &graph->arcs)
        *arc = (struct arc){number[arc->from], number[arc->to]};
    adjacency_free(successors);
    free(number);
    free(next_arc);
}

/* Vertices from `first_linked` on are in the forest. The way up is remembered by turning its links around. */
static uint32_t least_above(struct vertex *vertices, uint32_t start, uint32_t first_linked)
{
    if (start < first_linked)
        return start;
    uint32_t at = start, below = 0;
    while (vertices[at].ancestor >= first_linked) {
        uint32_t above = vertices[at].ancestor;
        vertices[at].ancestor = below;
        below = at;
        at = above;
    }
    while (below) {
        struct vertex *lower = &vertices[below], *upper = &vertices[at];
        at = below;
        below = lower->ancestor;
        lower->ancestor = upper->ancestor;
        if (vertices[upper->least].semi < vertices[lower->least].semi)
            lower->least = upper->least;
    }
    return vertices[start].least;
}

static void find_semidominators(struct vertex *vertices, uint32_t count, struct adjacency predecessors)
{
    for (uint32_t at = count - 1; at; at--) {
        struct vertex *vertex = &vertices[at];
        for (uint32_t arc = predecessors.first[at + 1]; arc-- > predecessors.first[at];) {
            /* Going down, the arcs are read in one sweep, so those to come and their ancestors can be fetched ahead. */
            if (arc >= 2 * LOOKAHEAD) {
                __builtin_prefetch(&vertices[predecessors.nodes[arc - 2 * LOOKAHEAD]]);
                __builtin_prefetch(&vertices[vertices[predecessors.nodes[arc - LOOKAHEAD]].ancestor]);
            }
            uint32_t semi = vertices[least_above(vertices, predecessors.nodes[arc], at + 1)].semi;
            if (semi < vertex->semi)
                vertex->semi = semi;
        }
        vertex->dominator = vertices[vertex->semi].bucket;
        vertices[vertex->semi].bucket = at;

        uint32_t parent = vertex->ancestor;
        for (uint32_t waiting; (waiting = vertices[parent].bucket);) {
            vertices[parent].bucket = vertices[waiting].dominator;
            uint32_t least = least_above(vertices, waiting, at);
            vertices[waiting].dominator = vertices[least].semi < vertices[waiting].semi ? least : parent;
        }
    }
}

uint32_t *flow_graph_dominators(struct flow_graph *graph)
{
    uint32_t count = graph->node_count;
    uint32_t *node_at = xcalloc(count, sizeof *node_at), *parent = xcalloc(count, sizeof *parent);
    number_depth_first(graph, node_at, parent);
    struct adjacency predecessors = group_arcs(graph, false);
    ARRAY_FREE(&graph->arcs);

    struct vertex *vertices = xcalloc(count, sizeof *vertices);
    for (uint32_t at = 0; at < count; at++)
        vertices[at] = (struct vertex){.ancestor = parent[at], .least = at, .semi = at};
    find_semidominators(vertices, count, predecessors);
    adjacency_free(predecessors);

    uint32_t *dominators = parent;
    for (uint32_t at = 1; at < count; at++) {
        struct vertex *vertex = &vertices[at];
        if (vertex->dominator != vertex->semi)
            vertex->dominator = vertices[vertex->dominator].dominator;
        dominators[node_at[at]] = node_at[vertex->dominator];
    }
    free(vertices);
    free(node_at);
    return dominators;
}
