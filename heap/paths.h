/* The shortest root paths of all objects of some types, merged into routes. */
#pragma once

#include "heap/route_finder.h"

/* Afterwards each of the finder's routes has the `count` and `own_bytes` of the wanted objects that it ends at, and
 * those that no root reaches are on routes from NO_ROOT. `wanted` goes by type. Returns how many objects are missing
 * because their paths were too long or too varied to follow. The graph needs its sizes and edges. */
uint64_t paths_find(struct route_finder *finder, const bool *wanted);
