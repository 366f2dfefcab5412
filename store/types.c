#include "store/types.h"

#include "base/text.h"

/* Of `type t` and `module m`, in the order that add_type reads. */
#define TYPE_COLUMNS                                                                                                   \
    "t.runtime_id, m.runtime_id, t.token, t.flags, t.element_type, t.arguments, t.runtime_name, t.name, t.source_name"

static struct heap_type *add_type(struct type_table *types, sqlite3_stmt *row)
{
    const void *arguments = sqlite3_column_blob(row, 5);
    uint32_t argument_count = (uint32_t)sqlite3_column_bytes(row, 5) / sizeof(uint64_t);
    const char *source_name = store_column_text(row, 8);
    struct heap_type type = {
        .runtime_id = (uint64_t)sqlite3_column_int64(row, 0),
        .token = (uint32_t)sqlite3_column_int64(row, 2),
        .flags = (uint32_t)sqlite3_column_int64(row, 3),
        .element_type = (uint8_t)sqlite3_column_int(row, 4),
        .argument_count = argument_count,
        .arguments = (uint64_t *)arguments,
        .runtime_name = (char *)store_column_text(row, 6),
        .name = (char *)store_column_text(row, 7),
        .source_name = *source_name ? (char *)source_name : NULL,
    };
    uint32_t module = sqlite3_column_type(row, 1) == SQLITE_NULL
                          ? NO_INDEX
                          : type_table_intern_module(types, (uint64_t)sqlite3_column_int64(row, 1));
    uint32_t index = type_table_put(types, &type, module);
    return &types->types.items[index];
}

static void load_modules(struct store *store, int64_t snapshot, struct type_table *types)
{
    for (sqlite3_stmt *row = store_query(
             store,
             "SELECT m.runtime_id, m.path, m.flags, m.build_id, s.load_order"
             " FROM snapshot_module s JOIN module m ON m.id = s.module WHERE s.snapshot = ? ORDER BY s.slot",
             SQL_INT(snapshot));
         store_step(store, row);) {
        struct heap_module module = {.runtime_id = (uint64_t)sqlite3_column_int64(row, 0),
                                     .path = (char *)store_column_text(row, 1),
                                     .flags = (uint32_t)sqlite3_column_int64(row, 2),
                                     .load_order = (uint32_t)sqlite3_column_int64(row, 4)};
        if (sqlite3_column_bytes(row, 3) == BUILD_ID_SIZE)
            memcpy(module.build_id, sqlite3_column_blob(row, 3), BUILD_ID_SIZE);
        type_table_describe_module(types, &module);
    }
}

#define SELECT_TOTALS                                                                                                  \
    "SELECT " TYPE_COLUMNS ", total.count, total.bytes FROM type_total total JOIN type t ON t.id = total.type"         \
    " LEFT JOIN module m ON m.id = t.module WHERE total.snapshot = ?"

static void add_totals(struct store *store, sqlite3_stmt *row, struct type_table *types)
{
    while (store_step(store, row)) {
        struct heap_type *type = add_type(types, row);
        type->count = (uint64_t)sqlite3_column_int64(row, 9);
        type->bytes = (uint64_t)sqlite3_column_int64(row, 10);
    }
}

void types_load(struct store *store, int64_t snapshot, struct type_table *types)
{
    load_modules(store, snapshot, types);
    add_totals(store, store_query(store, SELECT_TOTALS " ORDER BY total.slot", SQL_INT(snapshot)), types);
}

uint32_t types_load_slot(struct store *store, int64_t snapshot, uint32_t slot, struct type_table *types)
{
    size_t index = types->types.count;
    if (!index)
        load_modules(store, snapshot, types);
    add_totals(store, store_query(store, SELECT_TOTALS " AND total.slot = ?", SQL_INT(snapshot), SQL_INT(slot)), types);
    return types->types.count > index ? (uint32_t)index : NO_INDEX;
}

/* Returns the row of each module, by slot. */
static int64_t *save_modules(struct store *store, int64_t snapshot, int64_t process, const struct type_table *types)
{
    int64_t *rows = xcalloc(types->modules.count, sizeof *rows);
    for (size_t slot = 0; slot < types->modules.count; slot++) {
        const struct heap_module *module = &types->modules.items[slot];
        struct sql_value build_id = SQL_BLOB(module->build_id, BUILD_ID_SIZE);
        rows[slot] = store_integer(store,
                                   "SELECT id FROM module WHERE process = ? AND runtime_id = ? AND path = ?"
                                   " AND build_id = ?",
                                   SQL_INT(process), SQL_INT(module->runtime_id), SQL_TEXT(module->path), build_id);
        if (!rows[slot])
            rows[slot] = store_integer(store,
                                       "INSERT INTO module (process, runtime_id, path, build_id, file, flags)"
                                       " VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
                                       SQL_INT(process), SQL_INT(module->runtime_id), SQL_TEXT(module->path), build_id,
                                       SQL_TEXT(text_file_name(module->path)), SQL_INT(module->flags));
        store_run(store, "INSERT INTO snapshot_module VALUES (?, ?, ?, ?)", SQL_INT(snapshot), SQL_INT(slot),
                  SQL_INT(rows[slot]), SQL_INT(module->load_order));
    }
    return rows;
}

/* The runtime describes a type once while another tool holds the Type keyword. An id can be reused after its module
 * unloads, so only types of modules that are still loaded are remembered, the newest last. */
static void name_from_earlier_snapshots(struct store *store, int64_t snapshot, int64_t process,
                                        struct type_table *types)
{
    struct type_table known = {0};
    for (sqlite3_stmt *row = store_query(store,
                                         "SELECT " TYPE_COLUMNS " FROM type t JOIN module m ON m.id = t.module"
                                         " WHERE t.process = ? AND t.runtime_name != ''"
                                         " AND m.id IN (SELECT module FROM snapshot_module WHERE snapshot = ?)"
                                         " ORDER BY t.id",
                                         SQL_INT(process), SQL_INT(snapshot));
         store_step(store, row);)
        add_type(&known, row);
    type_table_fill(types, &known);
    type_table_free(&known);
}

static int64_t save_type(struct store *store, int64_t process, int64_t module, const struct heap_type *type)
{
    int64_t row = store_integer(store,
                                "SELECT id FROM type WHERE process = ? AND runtime_id = ? AND module IS nullif(?, 0)"
                                " AND token = ? AND runtime_name = ?",
                                SQL_INT(process), SQL_INT(type->runtime_id), SQL_INT(module), SQL_INT(type->token),
                                SQL_TEXT(type->runtime_name));
    if (row)
        return row;
    store_run(store,
              "INSERT INTO type (process, runtime_id, module, token, flags, element_type, arguments, runtime_name,"
              " name, source_name) VALUES (?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?)",
              SQL_INT(process), SQL_INT(type->runtime_id), SQL_INT(module), SQL_INT(type->token), SQL_INT(type->flags),
              SQL_INT(type->element_type), SQL_BLOB(type->arguments, type->argument_count * sizeof(uint64_t)),
              SQL_TEXT(type->runtime_name), SQL_TEXT(type->name), SQL_TEXT(type->source_name));
    return sqlite3_last_insert_rowid(store->db);
}

void types_save(struct store *store, int64_t snapshot, struct type_table *types)
{
    int64_t process = store_integer(store, "SELECT process FROM snapshot WHERE id = ?", SQL_INT(snapshot));
    int64_t *modules = save_modules(store, snapshot, process, types);
    if (type_table_unnamed(types))
        name_from_earlier_snapshots(store, snapshot, process, types);
    for (size_t slot = 0; slot < types->types.count; slot++) {
        const struct heap_type *type = &types->types.items[slot];
        int64_t row = save_type(store, process, type->module == NO_INDEX ? 0 : modules[type->module], type);
        store_run(store, "INSERT INTO type_total (snapshot, slot, type, count, bytes) VALUES (?, ?, ?, ?, ?)",
                  SQL_INT(snapshot), SQL_INT(slot), SQL_INT(row), SQL_INT(type->count), SQL_INT(type->bytes));
    }
    free(modules);
}

#define MATCHING_TOTALS                                                                                                \
    " FROM type_total total WHERE snapshot = ?1 AND count AND (?2 IS NULL OR"                                          \
    " (SELECT matches(?2, name) OR matches(?2, source_name) FROM type WHERE id = total.type))"

/* Only the rows that are shown are joined to their names, unless the order or the pattern needs them all. */
json_t *types_report(struct store *store, int64_t snapshot, const char *pattern, enum type_order order, int64_t most)
{
    return store_rows(
        store,
        "SELECT coalesce(t.source_name, t.name) AS name, coalesce(m.file, '') AS module, count, bytes, retained_bytes"
        " FROM (SELECT type, count, bytes, retained_bytes, slot, CASE ?3 WHEN 0 THEN -bytes WHEN 1 THEN -count"
        "  WHEN 2 THEN -retained_bytes ELSE (SELECT coalesce(source_name, name) FROM type WHERE id = total.type) END"
        "  AS rank" MATCHING_TOTALS " ORDER BY rank, bytes DESC, slot LIMIT ?4) shown"
        " CROSS JOIN type t ON t.id = shown.type LEFT JOIN module m ON m.id = t.module"
        " ORDER BY rank, bytes DESC, slot",
        SQL_INT(snapshot), SQL_TEXT(pattern), SQL_INT(order), SQL_INT(most));
}

json_t *types_sum(struct store *store, int64_t snapshot, const char *pattern)
{
    return store_row(store,
                     "SELECT count(*) AS types, coalesce(sum(count), 0) AS count,"
                     " coalesce(sum(bytes), 0) AS bytes" MATCHING_TOTALS,
                     SQL_INT(snapshot), SQL_TEXT(pattern));
}
