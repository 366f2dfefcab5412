/* Finds, for the routes of an earlier snapshot, their counterparts in the newest. */
#pragma once

#include "heap/routes.h"

/* With nothing to compare with, this many objects on a route are a crowd. */
#define CROWD 16

struct route_matcher {
    const struct routes *newest;
    bool is_one_process; /* so that a static's address tells it from others of its name */
    uint32_t *twin;      /* by route: the first that cannot be told from it, which stands for it */
    struct index_map by_place, by_type, chains_by_type;
};

void route_matcher_init(struct route_matcher *matcher, const struct routes *newest, const struct type_table *types,
                        bool is_one_process);
void route_matcher_free(struct route_matcher *matcher);

/* Returns each route's counterpart, or NO_INDEX. */
uint32_t *route_matcher_match(const struct route_matcher *matcher, const struct routes *routes) ALLOCATES;
