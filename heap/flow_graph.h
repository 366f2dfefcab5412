/* Immediate dominators of any directed graph. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct arc {
    uint32_t from, to;
};

struct flow_graph {
    uint32_t node_count;
    ARRAY(struct arc) arcs;
};

/* Node 0 must reach every node. Frees the arcs, and returns each node's immediate dominator. */
uint32_t *flow_graph_dominators(struct flow_graph *graph) ALLOCATES;
