/* Builds the graph of one heap walk from its bulk events, and proves from their indexes and totals that none is
 * missing. */
#pragma once

#include "heap/chunk.h"
#include "proto/heap_events.h"

struct walk {
    struct graph_writer *writer; /* NULL when only totals are kept */
    struct type_table types;     /* ids and totals, in the order of first appearance */
    uint64_t objects, references, bytes, references_claimed;
    uint32_t next_index[EVENT_BULK_EDGE - EVENT_BULK_ROOT + 1];
    bool has_gap;
};

bool is_walk_event(const struct trace_event *event);

/* With no `sink`, keeps totals and no graph. */
void walk_begin(struct walk *walk, unsigned pointer_size, chunk_sink *sink, void *context);
bool walk_add(struct walk *walk, const struct trace_event *event, struct error *error);
/* Emits the last chunks. Fails if events are missing. */
bool walk_finish(struct walk *walk, struct error *error);
void walk_free(struct walk *walk);
