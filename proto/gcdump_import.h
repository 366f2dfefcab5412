/* Turns a .gcdump file into our own graph: pseudo-nodes become roots, size classes merge back into their type, and
 * names get our spelling. A sampled dump's totals, and its objects' sizes, are scaled up. */
#pragma once

#include "heap/chunk.h"
#include "heap/types.h"
#include "proto/gcdump_file.h"

struct gcdump_totals {
    uint64_t objects, references, bytes;
    char incomplete[200]; /* how its writer cut or sampled it, or "" */
};

/* Fills an empty `types`, which must be freed even if this fails. With no `sink`, makes totals and no graph. */
bool gcdump_import(const struct gcdump_file *file, chunk_sink *sink, void *context, struct type_table *types,
                   struct gcdump_totals *totals, struct error *error);
