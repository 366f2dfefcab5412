/* Reads the container of a .gcdump file, of versions 4 to 10. The nodes stay where they are, and are checked as they
 * are read. */
#pragma once

#include "base/array.h"
#include "proto/gcdump_format.h"

struct gcdump_type {
    char *name, *module; /* "" if absent */
    int32_t default_size;
    const char *source_name; /* from the log of one of our own files, or NULL */
};

struct gcdump_file {
    ARRAY(struct gcdump_type) types;
    uint32_t node_count, root;
    const uint8_t *offsets, *addresses; /* a u32 and a u64 a node */
    struct cursor blob;
    struct cursor multipliers; /* in a sampled dump, an f32 a type */
    bool is_64_bit;
    int64_t ticks, working_set; /* each 0 if unknown, as is the pid */
    int32_t pid;
    char *log, *machine, *process, *writer; /* "" if absent */
    const char *runtime, *incomplete;       /* from the log of one of our own files, or NULL */
};

/* `file` borrows from `bytes`, and must be freed even if this fails. */
bool gcdump_file_parse(struct cursor bytes, struct gcdump_file *file, struct error *error);
void gcdump_file_free(struct gcdump_file *file);

struct gcdump_node {
    uint32_t index, type, size, edge_count;
    struct cursor edges;
};

static inline uint32_t gcdump_offset(const struct gcdump_file *file, uint32_t index)
{
    return load_u32(file->offsets + 4 * (size_t)index);
}

static inline uint64_t gcdump_address(const struct gcdump_file *file, uint32_t index)
{
    return load_u64(file->addresses + 8 * (size_t)index);
}

/* False if the record is damaged. */
static inline bool gcdump_read_node(const struct gcdump_file *file, uint32_t index, struct gcdump_node *node)
{
    struct cursor record = file->blob;
    cursor_take(&record, gcdump_offset(file, index));
    uint32_t head = (uint32_t)cursor_cint(&record);
    if (head / 2 >= file->types.count)
        return false;
    int32_t size = head & 1 ? cursor_cint(&record) : file->types.items[head / 2].default_size;
    uint32_t edge_count = (uint32_t)cursor_cint(&record);
    *node = (struct gcdump_node){index, head / 2, (uint32_t)size, edge_count, record};
    return size >= 0 && edge_count <= record.left && !record.overrun;
}

/* Moves to the node's next edge. False if it is damaged. */
static inline bool gcdump_read_edge(const struct gcdump_file *file, struct gcdump_node *node, uint32_t *target)
{
    *target = node->index + (uint32_t)cursor_cint(&node->edges);
    return *target < file->node_count && !node->edges.overrun;
}
