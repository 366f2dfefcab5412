/* Reads the heap in a user's .gcdump or .nettrace file. */
#pragma once

#include "base/json.h"
#include "heap/chunk.h"
#include "heap/types.h"

struct heap_file_sink {
    chunk_sink *chunk; /* NULL for totals only */
    void (*discard)(void);
    void *context;
};

/* Takes over `fd`, which may be a pipe, and fills an empty `types`. Returns the snapshot's facts (store/snapshots.h),
 * with what the file tells of its process as "pid", "process", "runtime" and "host"; or NULL. */
json_t *heap_file_read(int fd, struct heap_file_sink sink, struct type_table *types, struct error *error);
