/* Tells a leak from the other ways in which a size can change over a series of snapshots. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FEWEST_SNAPSHOTS 3

struct series {
    size_t count;
    const int64_t *time_ms, *bytes; /* oldest first */
    int64_t least_growth;           /* a smaller change is no change */
    bool is_capacity;               /* of arrays, which show steady growth as ever rarer doublings */
};

enum trend_shape {
    TREND_FLAT,     /* or shrinking, or too short to judge */
    TREND_GROWING,  /* a leak */
    TREND_SLOWING,  /* like a cache that is nearly full */
    TREND_LEVELLED, /* like one that is full */
    TREND_AT_FIRST, /* it grew in the first interval only */
    TREND_STEP,     /* it grew later, in too few intervals to tell more */
    TREND_SAWTOOTH, /* it gives back what it takes */
};

struct trend {
    enum trend_shape shape;
    size_t first;          /* the snapshot from which it has been growing; 0 for the other shapes */
    double bytes_per_hour; /* if it is growing and the times differ, else 0 */
};

struct trend trend_of(const struct series *series);
