/* The names that the programmer wrote, from the assemblies' metadata that comes in a graph's image. Whatever the
 * metadata does not settle keeps the runtime's own name. */
#pragma once

#include "heap/graph.h"

struct names;

/* Sets `source_name` on the graph's types, and renames static roots from "Changed" to "Shop.PriceFeed.Changed". It
 * needs no optional column and cannot fail. The image and the graph must outlive the result. */
struct names *names_apply(struct cursor image, struct graph *graph);
void names_free(struct names *names);

/* A root's field alone, or NULL. Unlike the full name it is the same in every snapshot, and in a file written from one.
 */
const char *names_runtime_root(const struct names *names, uint32_t root);

struct field_names {
    uint32_t count;           /* 1: it is this field. More: it is one of these. 0: not known, or an array's element */
    const char *const *items; /* "Lines", or "value.Note" for a field of a struct that is held in place */
    const char *text;         /* the items joined by " | ", or NULL if there is none */
};

/* The fields by which an object of type `holder` can refer to one of type `target`. Both are indexes into the graph's
 * types. The answer is kept until names_free, so asking again is one hash look-up. A weak table's edge from key to
 * value is no field: do not ask about it. */
struct field_names names_of_reference(struct names *names, uint32_t holder, uint32_t target);
