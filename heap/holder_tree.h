/* The whole dominator tree, merged by route: the objects of one route under one holder are one holder. */
#pragma once

#include "heap/root_tree.h"
#include "heap/route_finder.h"

struct merged_holder {
    uint32_t parent; /* a lower index; 0 is all roots together */
    uint32_t route;  /* 0 also for the group of the objects that no root reaches */
    uint16_t depth;
    bool is_shared; /* it is held by way of other holders, none of which dominates it */
    uint64_t count, own_bytes, retained_bytes;
};

/* Objects with the same footing in the same holder. */
struct seat {
    struct footing footing;
    uint32_t holder;
    uint32_t last_type, last_seat; /* of a child, which the next is often like */
    uint32_t count;
    uint64_t bytes;
};

struct holder_tree {
    struct route_finder finder; /* its routes have their sizes */
    ARRAY(struct merged_holder) holders;
    ARRAY(struct seat) seats;
    struct root_tree roots;  /* with no `parent` and no `order` */
    uint32_t *seat;          /* of each object reached */
    uint64_t *type_retained; /* an instance that another of the same name dominates counts only with that one */
};

/* The graph needs its sizes and edges. `names` may be NULL. */
void holder_tree_build(const struct graph *graph, struct names *names, struct holder_tree *tree);
void holder_tree_free(struct holder_tree *tree);
