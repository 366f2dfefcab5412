/* A target's threads, as /proc shows them. `process_folder` is /proc/PID, or -1 for a process that we cannot see. */
#pragma once

#include "base/array.h"

struct threads {
    long *items;
    size_t count, capacity;
};

#define ALL_THREADS SIZE_MAX

/* Those whose names start so, among the folder's first `most` entries. A name has at most 15 bytes, and then "\n". */
struct threads threads_named(int process_folder, const char *start, size_t most);
size_t threads_count(int process_folder, const char *start, size_t most);
/* The processor time that they have had, together. */
int64_t threads_run_ns(int process_folder, const struct threads *threads);
