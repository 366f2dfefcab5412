/* Encodes a graph into chunks while it arrives, in a few megabytes whatever its size. */
#pragma once

#include "heap/chunk.h"
#include "heap/graph.h"

struct graph_writer;

struct graph_writer *graph_writer_new(unsigned pointer_size, chunk_sink *sink, void *context) ALLOCATES;
void graph_writer_free(struct graph_writer *writer);

/* Objects and references are two lists that may run ahead of each other: each object owns the next `degree`
 * references. Addresses are distinct multiples of the pointer size, and cost least in ascending runs. */
void graph_writer_add_object(struct graph_writer *writer, uint64_t address, uint64_t size, uint32_t type,
                             uint32_t degree);
/* `count` addresses, one every `stride` bytes from `entries`. */
void graph_writer_add_references(struct graph_writer *writer, const void *entries, size_t count, size_t stride);
void graph_writer_add_root(struct graph_writer *writer, enum root_kind kind, uint64_t address, uint64_t id,
                           const char *name);
void graph_writer_add_dependent(struct graph_writer *writer, uint64_t key, uint64_t value);

/* Emits what is left. Fails if the lists do not fit each other or the limits. */
bool graph_writer_finish(struct graph_writer *writer, struct error *error);
