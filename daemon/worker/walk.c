#include "daemon/worker/walk.h"

#include <inttypes.h>

#include "heap/graph_writer.h"

/* Far above any real heap, and low enough that no total can wrap. */
#define MOST_BYTES ((uint64_t)1 << 56)

static bool is_numbered(uint32_t id)
{
    return id >= EVENT_BULK_ROOT && id <= EVENT_BULK_EDGE;
}

bool is_walk_event(const struct trace_event *event)
{
    return event->provider == PROVIDER_RUNTIME &&
           (is_numbered(event->id) || event->id == EVENT_BULK_STATIC || event->id == EVENT_BULK_COM_WRAPPER);
}

void walk_begin(struct walk *walk, unsigned pointer_size, chunk_sink *sink, void *context)
{
    *walk = (struct walk){.writer = sink ? graph_writer_new(pointer_size, sink, context) : NULL};
}

void walk_free(struct walk *walk)
{
    graph_writer_free(walk->writer);
    type_table_free(&walk->types);
    *walk = (struct walk){0};
}

static bool add_nodes(struct walk *walk, struct bulk bulk, struct error *error)
{
    uint64_t bytes = walk->bytes, claimed = walk->references_claimed;
    for (uint32_t i = 0; i < bulk.count; i++) {
        struct bulk_node node = bulk_node(&bulk, i);
        if (node.size > MOST_BYTES - bytes || node.edge_count > MOST_REFERENCES)
            return fail(error, "an object claims %" PRIu64 " bytes and %" PRIu64 " references, which is past the limit",
                        node.size, node.edge_count);
        uint32_t type = index_map_get(&walk->types.types_by_id, node.type_id);
        if (type == NO_INDEX && (type = type_table_intern(&walk->types, node.type_id)) > MOST_TYPES)
            return fail(error, "the heap is past the limit of %u types", MOST_TYPES);
        walk->types.types.items[type].count++;
        walk->types.types.items[type].bytes += node.size;
        bytes += node.size;
        claimed += node.edge_count;
        if (walk->writer)
            graph_writer_add_object(walk->writer, node.address, node.size, type, (uint32_t)node.edge_count);
    }
    walk->objects += bulk.count;
    walk->bytes = bytes;
    walk->references_claimed = claimed;
    return true;
}

static void add_root(void *context, struct bulk_root root, const char *name)
{
    struct walk *walk = context;
    if (walk->writer && root.address && !root.weak)
        graph_writer_add_root(walk->writer, root.kind, root.address, root.id, name);
}

static void add_dependents(struct walk *walk, const struct bulk *bulk)
{
    for (uint32_t i = 0; walk->writer && i < bulk->count; i++) {
        uint64_t key, value;
        bulk_dependent(bulk, i, &key, &value);
        if (key && value)
            graph_writer_add_dependent(walk->writer, key, value);
    }
}

bool walk_add(struct walk *walk, const struct trace_event *event, struct error *error)
{
    if (!is_numbered(event->id))
        return read_named_roots(event, add_root, walk, error);
    struct bulk bulk;
    if (!read_bulk(event, &bulk, error))
        return false;
    walk->has_gap |= bulk.index != walk->next_index[event->id - EVENT_BULK_ROOT]++;
    if (walk->has_gap)
        return true;
    switch (event->id) {
    case EVENT_BULK_NODE:
        return add_nodes(walk, bulk, error);
    case EVENT_BULK_EDGE:
        walk->references += bulk.count;
        if (walk->writer)
            graph_writer_add_references(walk->writer, bulk.entries, bulk.count, bulk.stride);
        break;
    case EVENT_BULK_ROOT:
        for (uint32_t i = 0; i < bulk.count; i++)
            add_root(walk, bulk_root(&bulk, i), NULL);
        break;
    default:
        add_dependents(walk, &bulk);
    }
    return true;
}

bool walk_finish(struct walk *walk, struct error *error)
{
    if (walk->has_gap || !walk->objects)
        return fail(error, "events are missing from the heap walk");
    if (walk->references != walk->references_claimed)
        return fail(error,
                    "events are missing from the heap walk: its objects claim %" PRIu64 " references, and %" PRIu64
                    " came",
                    walk->references_claimed, walk->references);
    return !walk->writer || graph_writer_finish(walk->writer, error);
}
