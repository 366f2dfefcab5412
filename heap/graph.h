/* An object graph in memory: flat columns with 32-bit indexes. */
#pragma once

#include "heap/types.h"

#define MOST_OBJECTS 2000000000U
#define MOST_REFERENCES 4000000000U

/* The numbers are stored. */
enum root_kind {
    ROOT_STATIC = 0,
    ROOT_STACK = 1, /* on .NET 9 and later, also the array that holds a thread's statics */
    ROOT_HANDLE = 2,
    ROOT_PINNED = 3,
    ROOT_FINALIZER_QUEUE = 4,
    ROOT_OTHER = 5,
    ROOT_THREAD_STATIC = 6, /* only where the source says so */
    ROOT_WEAK_TABLE = 7,    /* a weak-table value from a file that has lost its key */
    ROOT_KIND_COUNT
};

struct root {
    uint32_t object;
    enum root_kind kind;
    uint64_t id; /* a static's slot, a handle's address, a stack frame's method, or 0 */
    char *name;  /* a static's field, else NULL */
};

/* One entry of a weak table: `value` lives while `key` does. */
struct dependent {
    uint32_t key, value;
};

struct huge_object {
    uint32_t object;
    uint64_t size;
};

struct graph {
    unsigned pointer_size;
    uint32_t object_count;
    uint32_t edge_count;
    uint32_t *type; /* indexes into `types` */
    uint32_t *size; /* read it through graph_size */
    uint64_t *address;
    uint32_t *first_edge;     /* object i refers to edges[first_edge[i]] up to edges[first_edge[i + 1]] */
    uint32_t *edges;          /* in field order, repeats kept, then the values of weak-table entries with this key */
    ARRAY(struct root) roots; /* weak handles are not among them; one object may be rooted many times */
    ARRAY(struct dependent) dependents; /* by key; each is among the edges too */
    ARRAY(struct huge_object) huge_objects;
    uint64_t dangling; /* references and roots left out because no object has their address */
    struct type_table types;
};

/* What to load beside the types, the `type` column and the roots. A column left out is NULL. */
enum graph_columns {
    GRAPH_SIZES = 1,
    GRAPH_EDGES = 2,
    GRAPH_ADDRESSES = 4,
};

/* Decodes an image (heap/chunk.h) and checks it. `graph` must be freed even if this fails. */
bool graph_load(struct cursor image, unsigned columns, struct graph *graph, struct error *error);
void graph_free(struct graph *graph);

uint64_t graph_huge_size(const struct graph *graph, uint32_t object);

static inline uint64_t graph_size(const struct graph *graph, uint32_t object)
{
    return graph->size[object] == UINT32_MAX ? graph_huge_size(graph, object) : graph->size[object];
}

/* By key, and then by value: the order of `dependents`. */
int compare_dependents(const void *left, const void *right);
bool graph_has_dependent(const struct graph *graph, struct dependent entry);

/* "static", "thread stack", ... */
const char *root_kind_name(enum root_kind kind);
