#pragma once

#include <stdint.h>
#include <time.h>

/* Milliseconds on `clock`, or a negative number if it cannot be read. */
static inline double clock_ms(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) ? -1 : (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline double monotonic_ms(void)
{
    return clock_ms(CLOCK_MONOTONIC);
}

/* Since 1970. */
static inline int64_t wall_ms(void)
{
    return (int64_t)clock_ms(CLOCK_REALTIME);
}
