/* Finds what a comparison of two snapshots needs, which within one process is a small part of their types. */
#pragma once

#include "heap/types.h"
#include "store/store.h"

/* Fills two empty tables with at least the types whose totals differ, and all that share a name with one of those. */
void changed_types_load(struct store *store, const int64_t snapshots[2], struct type_table tables[2]);
