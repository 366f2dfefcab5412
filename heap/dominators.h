/* The exact dominator tree of a heap. An object dominates another when every path from the roots to the other passes
 * through it, so that the other would be collected with it. */
#pragma once

#include "heap/root_tree.h"

/* Only the joins are listed. Any other object is dominated by the one object that refers to it. */
struct dominators {
    struct object_set core; /* the joins and all that may dominate one; a member's node is its rank plus one */
    uint32_t *object;       /* by node; node 0 stands for the roots together */
    uint32_t *first_join;   /* by node: the first join that it immediately dominates, or 0 */
    uint32_t *next_join;    /* by node: the next with the same dominator, in breadth-first order, or 0 */
};

/* Frees `tree->order`, to make room. */
void dominators_build(const struct graph *graph, struct root_tree *tree, struct dominators *dominators);
void dominators_free(struct dominators *dominators);

struct dominator_visitor {
    /* `dominator` is NO_INDEX for an object that only the roots together dominate. */
    void (*enter)(void *context, uint32_t object, uint32_t dominator);
    void (*leave)(void *context, uint32_t object);
};

/* Visits the objects reached, depth first. Each is entered after its parent in `tree`, whose `parent` column is not
 * read. This is inline so that the visitor's functions are too. */
static inline __attribute__((always_inline)) void dominators_walk(const struct graph *graph,
                                                                  const struct root_tree *tree,
                                                                  const struct dominators *dominators,
                                                                  struct dominator_visitor visitor, void *context)
{
    struct visit {
        uint32_t object, edge, end, join;
    } at = {.object = NO_INDEX, .join = dominators->first_join[0]};
    ARRAY(struct visit) above = {0};
    for (;;) {
        uint32_t object;
        if (at.edge < at.end) {
            object = graph->edges[at.edge++];
            if (object_set_has(&tree->joins, object))
                continue;
        } else if (at.join) {
            object = dominators->object[at.join];
            at.join = dominators->next_join[at.join];
        } else if (above.count) {
            visitor.leave(context, at.object);
            at = above.items[--above.count];
            continue;
        } else {
            break;
        }
        visitor.enter(context, object, at.object);
        struct visit below = {object, graph->first_edge[object], graph->first_edge[object + 1], 0};
        if (below.edge == below.end) {
            visitor.leave(context, object);
            continue;
        }
        if (object_set_has(&dominators->core, object))
            below.join = dominators->first_join[object_set_rank(&dominators->core, object) + 1];
        ARRAY_PUSH(&above, at);
        at = below;
    }
    ARRAY_FREE(&above);
}
