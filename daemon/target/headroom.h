/* How much more memory a process can take before it is killed or throttled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct headroom {
    /* The least, over the cgroups above the process, of a limit less the usage without inactive file cache; or the
     * host's available memory, if that is less. */
    int64_t free_bytes;
    int64_t limit_bytes;   /* the lowest of those limits, or 0 if there is none */
    bool shared_with_self; /* this process is under the limit that leaves the least */
};

/* `root` is "" but in tests, where it holds the trees proc and sys. `pid` is a number or "self". */
struct headroom headroom_read(const char *root, const char *pid);

static inline struct headroom headroom_of_self(void)
{
    return headroom_read("", "self");
}
