/* A *route* stands for all the root paths that pass through the same types from the same root. Every object is on
 * exactly one, so routes divide the heap even where no single holder dominates. They are what snapshots are compared
 * by, and they outlive the graph. */
#pragma once

#include "heap/graph.h"

/* What stands for the root of objects that no root reaches. */
#define NO_ROOT ROOT_KIND_COUNT

/* The numbers are stored. */
enum route_flags {
    ROUTE_REPEATS = 1,    /* its type came again further down, and was folded into it */
    ROUTE_WEAK_VALUE = 2, /* held by its key in a weak table */
    ROUTE_CANDIDATES = 4, /* `label` lists the fields that it may be */
};

struct route {
    uint32_t parent; /* a lower index; 0 is all roots together, and a child of that is a *top* route */
    uint32_t type;
    uint8_t root_kind, flags;
    char *label; /* the static's name for a top route, else the parent's field; NULL if unknown */
    /* The same in other snapshots, of any process, whatever better names either has. `key` stands for the whole way
     * from the root, and is stored only for a top route. */
    uint64_t key, type_key;
    uint64_t slot; /* a top route's: the address of its static, which tells statics of one name apart */
    uint64_t count;
    uint64_t own_bytes;      /* of its objects, with the internals of a collection */
    uint64_t held_bytes;     /* with all routes below it */
    uint64_t retained_bytes; /* what its objects dominate */
};

struct routes {
    struct route *items;
    size_t count, capacity;
};

void routes_encode(const struct routes *routes, struct buffer *bytes);
/* Without `labels`, they are left NULL. `routes` must be freed even if this fails. */
bool routes_decode(struct cursor bytes, bool labels, struct routes *routes);
void routes_free(struct routes *routes);

/* The route that a programmer would call the holder of `route`: the nearest static or field of the application, where
 * only a few steps through collections and the framework lie between. */
uint32_t route_anchor(const struct routes *routes, const struct type_table *types, uint32_t route);
/* "Shop.PriceFeed.Changed", "Shop.Basket.lines" or "System.Byte[] (pinned)". */
char *route_name(const struct routes *routes, const struct type_table *types, uint32_t route) ALLOCATES;

/* As root_kind_name, for NO_ROOT too. */
const char *route_root_name(unsigned root_kind);
