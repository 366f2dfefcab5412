/* The runtime's events that carry a heap walk, its types and their modules. A reader fails on a short payload and
 * ignores what a later version appends. */
#pragma once

#include "heap/graph.h"
#include "proto/nettrace.h"

enum heap_event_id {
    EVENT_BULK_TYPE = 15,
    EVENT_BULK_ROOT = 16,
    EVENT_BULK_DEPENDENT = 17,
    EVENT_BULK_NODE = 18,
    EVENT_BULK_EDGE = 19,
    EVENT_BULK_COM_WRAPPER = 36,
    EVENT_BULK_STATIC = 38,
};

/* The entries of one of the four numbered events: roots, dependents, nodes and edges. */
struct bulk {
    uint32_t index; /* counts from 0 in each walk, for each event id */
    uint32_t count;
    unsigned stride, pointer_size;
    const uint8_t *entries;
};

struct bulk_node {
    uint64_t address, size, type_id, edge_count;
};

struct bulk_root {
    uint64_t address, id;
    enum root_kind kind;
    bool weak;
};

bool read_bulk(const struct trace_event *event, struct bulk *bulk, struct error *error);

static inline struct bulk_node bulk_node(const struct bulk *bulk, uint32_t i)
{
    const uint8_t *entry = bulk->entries + (size_t)i * bulk->stride, *rest = entry + bulk->pointer_size;
    return (struct bulk_node){load_pointer(entry, bulk->pointer_size), load_u64(rest), load_u64(rest + 8),
                              load_u64(rest + 16)};
}

struct bulk_root bulk_root(const struct bulk *bulk, uint32_t i);
void bulk_dependent(const struct bulk *bulk, uint32_t i, uint64_t *key, uint64_t *value);

/* Calls `add` for each static field or strong COM wrapper in the event. `name` is NULL for a wrapper. */
typedef void root_sink(void *context, struct bulk_root root, const char *name);
bool read_named_roots(const struct trace_event *event, root_sink *add, void *context, struct error *error);

/* Adds to `table` what the event says of types or of a module. Ignores any other event. */
bool read_type_event(const struct trace_event *event, struct type_table *table, struct error *error);
