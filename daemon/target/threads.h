/* A target's threads, as /proc shows them. `process_folder` is /proc/PID, or -1 for a process that we cannot see. */
#pragma once

#include "base/array.h"

struct threads {
    long *items;
    size_t count, capacity;
};

/* The kernel keeps the first 15 bytes of a name. */
struct threads threads_named(int process_folder, const char *name);
/* The processor time that they have had, together. */
int64_t threads_run_ns(int process_folder, const struct threads *threads);
