/* Compares the type totals of two heaps, which may come from different processes and tools. */
#pragma once

#include "heap/types.h"

/* The strings are borrowed from the two tables. */
struct type_change {
    const char *name, *module;
    int64_t count, bytes; /* in the later heap */
    int64_t count_delta, bytes_delta;
};

struct type_changes {
    struct type_change *items;
    size_t count, capacity;
};

/* Lists the types whose totals differ, from the most bytes gained to the most lost. Types are matched by name. Those
 * of one name are told apart by their module's file, and then by their source name, where every one of them has it. */
void diff_types(const struct type_table *from, const struct type_table *to, struct type_changes *changes);
