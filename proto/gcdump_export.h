/* Writes a graph as a .gcdump file in the shape that dotnet-gcdump gives it, front to back and in constant memory. */
#pragma once

#include "heap/graph.h"

/* Each member may be NULL or 0. */
struct gcdump_origin {
    const char *machine, *process, *runtime, *incomplete;
    int64_t time_ms, pid, resident_bytes;
};

/* Leaves the reason for a failure in errno. */
typedef bool byte_sink(void *context, const void *bytes, size_t size);

/* `graph` needs all its columns. Fails if it is past the format's limits, perhaps with a part written. */
bool gcdump_export(const struct graph *graph, const struct gcdump_origin *origin, byte_sink *sink, void *context,
                   struct error *error);
