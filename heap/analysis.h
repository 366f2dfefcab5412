/* What is kept of a graph's analysis: small enough to store for every snapshot. */
#pragma once

#include "heap/holder_tree.h"

#define MOST_KEPT_HOLDERS 1500
#define MOST_KEPT_ROUTES 1500
#define MOST_KEPT_SHARERS 4

struct sharer {
    char *name;
    uint64_t references;
};

enum holder_kind {
    HOLDER_OWNED,       /* by its parent, or by its root */
    HOLDER_SHARED,      /* by several holders under its parent */
    HOLDER_OTHERS,      /* the children of its parent that were too small to keep */
    HOLDER_UNREACHABLE, /* the group of the objects that no root reaches */
};

struct holder {
    uint32_t parent; /* a lower index, or NO_INDEX */
    enum holder_kind kind;
    const struct route *route; /* NULL for the kinds that are groups */
    uint32_t kept_route;       /* its index among the kept routes, or NO_INDEX */
    uint64_t key;              /* the same in other snapshots */
    uint64_t count, own_bytes, retained_bytes;
    ARRAY(struct sharer) sharers; /* who refers to it, if it is shared or a root holds it; most references first */
    uint32_t other_sharers;
};

struct analysis {
    struct holder_tree tree;
    ARRAY(struct holder) holders; /* the largest first, but for the HOLDER_OTHERS, which are last */
    struct routes routes;         /* the largest, with their labels */
};

/* The graph needs its sizes and edges, and must outlive the result. `names` may be NULL. */
void analysis_run(const struct graph *graph, struct names *names, struct analysis *analysis);
void analysis_free(struct analysis *analysis);
