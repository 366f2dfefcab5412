/* A snapshot's type table as rows. */
#pragma once

#include "heap/types.h"
#include "store/store.h"

/* First names, from the process's earlier snapshots, the types that the runtime left unnamed. */
void types_save(struct store *store, int64_t snapshot, struct type_table *types);
/* Fills an empty table, in which each type's index is its slot. */
void types_load(struct store *store, int64_t snapshot, struct type_table *types);
/* Adds one more type to a table that only this function has filled. Returns its index, or NO_INDEX. */
uint32_t types_load_slot(struct store *store, int64_t snapshot, uint32_t slot, struct type_table *types);

enum type_order {
    BY_BYTES,
    BY_COUNT,
    BY_RETAINED_BYTES,
    BY_NAME
};

/* The first `most` types with objects whose name matches `pattern`, which may be NULL, as `report` shows them. */
json_t *types_report(struct store *store, int64_t snapshot, const char *pattern, enum type_order order, int64_t most);
/* {"types", "count", "bytes"} over all that match. */
json_t *types_sum(struct store *store, int64_t snapshot, const char *pattern);
