#include "store/changed_types.h"

#include "store/types.h"

/* Fetching types one by one pays only if no more than one in this many has changed. */
#define FEW_IN 3

struct total {
    int64_t type, count, bytes; /* a count of 0 also marks one that has not changed */
};

/* One snapshot's, by slot. */
struct totals {
    struct total *items;
    size_t count, capacity;
};

static struct totals read_totals(struct store *store, int64_t snapshot)
{
    struct totals totals = {0};
    ARRAY_RESERVE(&totals, (size_t)store_integer(store, "SELECT max(slot) + 1 FROM type_total WHERE snapshot = ?",
                                                 SQL_INT(snapshot)));
    for (sqlite3_stmt *row = store_query(
             store, "SELECT type, count, bytes FROM type_total WHERE snapshot = ? ORDER BY slot", SQL_INT(snapshot));
         store_step(store, row);)
        ARRAY_PUSH(&totals, (struct total){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                                           sqlite3_column_int64(row, 2)});
    return totals;
}

/* A process's types have ids in long runs, so few share a place. Those that do merely pass for changed. */
static void cancel_unchanged(struct totals sides[2])
{
    size_t size = 2 * sides[0].count + 1;
    uint32_t *places = xcalloc(size, sizeof *places);
    for (uint32_t slot = 0; slot < sides[0].count; slot++)
        places[(uint64_t)sides[0].items[slot].type % size] = slot;
    for (size_t slot = 0; slot < sides[1].count && sides[0].count; slot++) {
        struct total *later = &sides[1].items[slot], *earlier = &sides[0].items[places[(uint64_t)later->type % size]];
        if (!memcmp(earlier, later, sizeof *later))
            earlier->count = later->count = 0;
    }
    free(places);
}

static bool few_have_changed(const struct totals sides[2])
{
    size_t changed = 0;
    for (int side = 0; side < 2; side++)
        ARRAY_EACH(total, &sides[side])
            changed += total->count != 0;
    return changed * FEW_IN <= sides[0].count + sides[1].count;
}

/* The ids of the process's types that have the name of a changed one. */
static struct index_map find_wanted(struct store *store, int64_t process, const struct totals sides[2])
{
    struct index_map names = {0}, wanted = {0};
    for (int side = 0; side < 2; side++)
        ARRAY_EACH(total, &sides[side]) {
            if (!total->count)
                continue;
            for (sqlite3_stmt *row = store_query(store, "SELECT name FROM type WHERE id = ?", SQL_INT(total->type));
                 store_step(store, row);)
                index_map_put(&names, sql_set_key(store_column_text(row, 0)), 0);
        }
    for (sqlite3_stmt *row = store_query(store, "SELECT id FROM type WHERE process = ? AND among(?, name)",
                                         SQL_INT(process), SQL_SET(&names));
         store_step(store, row);)
        index_map_put(&wanted, (uint64_t)sqlite3_column_int64(row, 0), 0);
    index_map_free(&names);
    return wanted;
}

/* Returns false, having loaded nothing, if more than a few have changed. */
static bool load_few(struct store *store, int64_t process, const int64_t snapshots[2], struct type_table tables[2])
{
    struct totals sides[2] = {read_totals(store, snapshots[0]), read_totals(store, snapshots[1])};
    cancel_unchanged(sides);
    bool are_few = few_have_changed(sides);
    struct index_map wanted = are_few ? find_wanted(store, process, sides) : (struct index_map){0};
    for (int side = 0; side < 2; side++) {
        for (uint32_t slot = 0; slot < sides[side].count; slot++)
            if (index_map_get(&wanted, (uint64_t)sides[side].items[slot].type) != NO_INDEX)
                types_load_slot(store, snapshots[side], slot, &tables[side]);
        ARRAY_FREE(&sides[side]);
    }
    index_map_free(&wanted);
    return are_few;
}

void changed_types_load(struct store *store, const int64_t snapshots[2], struct type_table tables[2])
{
    int64_t process = store_integer(store,
                                    "SELECT a.process FROM snapshot a JOIN snapshot b ON b.process = a.process"
                                    " WHERE a.id = ? AND b.id = ?",
                                    SQL_INT(snapshots[0]), SQL_INT(snapshots[1]));
    if (!process || !load_few(store, process, snapshots, tables))
        for (int side = 0; side < 2; side++)
            types_load(store, snapshots[side], &tables[side]);
}
