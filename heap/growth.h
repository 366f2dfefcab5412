/* Follows the newest snapshot's routes back through a series, and divides the heap among *accumulations*: the places
 * where objects multiply or an array grows, each under the field that a programmer would blame. */
#pragma once

#include "heap/route_matching.h"

struct accumulation {
    uint32_t anchor;        /* the route that names it; 0 for what was too small to have one */
    uint32_t site;          /* the route at which it grew most */
    bool multiplies;        /* it has more objects than it had, not only larger ones */
    int64_t *bytes;         /* by snapshot. All accumulations add up to the heap */
    int64_t first_retained; /* the part of that which its objects dominate, in the oldest snapshot */
    int64_t retained;       /* and in the newest */
};

struct route_history {
    uint32_t accumulation; /* an index */
    bool is_within_site;
    int64_t *held_bytes, *own_bytes, *count; /* by snapshot; own bytes include routes that the newest lacks */
    int64_t first_retained, retained;
};

struct growth {
    const struct routes *routes;
    const struct type_table *types;
    size_t snapshot_count;
    struct route_matcher matcher;
    struct route_history *histories; /* by route; the figures of twins are with the first */
    ARRAY(struct accumulation) accumulations;
};

/* `routes` and `types` are the newest snapshot's, and must outlive the result. */
void growth_init(struct growth *growth, const struct routes *routes, const struct type_table *types,
                 size_t snapshot_count, bool is_one_process);
/* For each snapshot but the newest. */
void growth_add(struct growth *growth, size_t position, const struct routes *routes);
/* Fills `accumulations`. */
void growth_divide(struct growth *growth);
void growth_free(struct growth *growth);

/* What a series of bytes or counts has gained since snapshot `first`; all of it if there is only one snapshot. */
static inline int64_t growth_since(const struct growth *growth, const int64_t *series, size_t first)
{
    return series[growth->snapshot_count - 1] - (growth->snapshot_count > 1 ? series[first] : 0);
}

/* The route to show for an accumulation: from its site along most of the growth, to the first type of the
 * application or to a weak table's value, if there is one.
 */
uint32_t growth_focus(const struct growth *growth, const struct accumulation *accumulation, size_t first);
