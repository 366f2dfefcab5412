/* One shortest path from the roots to every object, found breadth first. */
#pragma once

#include "heap/graph.h"
#include "heap/object_set.h"

/* An object that a root holds has this, plus the root's index, as its parent. */
#define FIRST_ROOT_PARENT (MOST_OBJECTS + 1)

enum root_preference {
    NEAREST_ROOT,
    /* Stacks and the finalizer queue get only what no other root reaches, so that a path stays the same from one
     * snapshot to the next, whatever the threads were doing. */
    LASTING_ROOT,
};

struct root_tree {
    uint32_t *parent; /* set only for the objects reached */
    uint32_t *order;  /* those objects, each after its parent */
    uint32_t reached_count;
    struct object_set reached;
    struct object_set rooted;
    struct object_set joins; /* rooted, or the target of several references from objects reached */
};

/* Among paths of one length, a named static's wins, and the choice does not depend on the order of the roots.
 * `ignored` goes by root, and may be NULL. */
void root_tree_build(const struct graph *graph, enum root_preference preference, const bool *ignored,
                     struct root_tree *tree);
void root_tree_free(struct root_tree *tree);

static inline bool parent_is_root(uint32_t parent)
{
    return parent >= FIRST_ROOT_PARENT;
}
