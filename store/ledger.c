#include "store/ledger.h"

#include "base/text.h"

static void insert_each(struct store *store, int64_t snapshot, const json_t *rows, const char *sql)
{
    size_t index;
    const json_t *row;
    json_array_foreach(rows, index, row)
        store_run(store, sql, SQL_INT(snapshot), SQL_NAMED(row));
}

void ledger_save(struct store *store, int64_t snapshot, const json_t *ledger)
{
    char *settings = json_dumps(json_object_get(ledger, "settings"), JSON_COMPACT);
    store_run(store,
              "INSERT INTO ledger (snapshot, settings, collection, heap_bytes_before, heap_bytes, free_bytes,"
              " committed_bytes_before, committed_bytes, pinned_objects, handles, sync_blocks, finalizable_objects)"
              " VALUES (?1, ?2, :collection, :heap_bytes_before, :heap_bytes, :free_bytes, :committed_bytes_before,"
              " :committed_bytes, :pinned_objects, :handles, :sync_blocks, :finalizable_objects)",
              SQL_INT(snapshot), SQL_TEXT(settings), SQL_NAMED(ledger));
    free(settings);
    insert_each(store, snapshot, json_object_get(ledger, "generations"),
                "INSERT INTO ledger_generation VALUES (?1, :generation, :name, :bytes, :free_bytes)");
    insert_each(store, snapshot, json_object_get(ledger, "ranges"),
                "INSERT INTO generation_range VALUES (?1, :generation, :address, :used_bytes, :reserved_bytes)");
    insert_each(store, snapshot, json_object_get(ledger, "totals"),
                "INSERT INTO generation_total VALUES (?1, :generation, :slot, :count, :bytes)");
}

#define SUM_OF(column, table)                                                                                          \
    "iif(by_object, (SELECT coalesce(sum(" column "), 0) FROM " table " x"                                             \
    " WHERE x.snapshot = ?1 AND x.generation = g.generation), NULL)"

json_t *ledger_json(struct store *store, int64_t snapshot)
{
    /* Committed memory need not be resident, so the rest of the resident memory is a lower bound. */
    json_t *ledger = store_row(
        store,
        "SELECT s.bytes AS live_bytes, l.heap_bytes, l.free_bytes, l.heap_bytes_before, l.committed_bytes,"
        " l.committed_bytes_before, s.rss_bytes, s.limit_bytes,"
        " nullif(max(s.rss_bytes - l.committed_bytes_before, 0), 0) AS outside_gc_bytes,"
        " l.pinned_objects, l.handles, l.sync_blocks, l.finalizable_objects, l.collection,"
        " l.settings AS \"settings:json\" FROM ledger l JOIN snapshot s ON s.id = l.snapshot WHERE l.snapshot = ?",
        SQL_INT(snapshot));
    if (!ledger)
        return NULL;
    /* clang-format off */
    json_object_set_new(ledger, "generations", store_rows(store,
        "SELECT name, bytes, free_bytes,"
        SUM_OF("count", "generation_total") " AS objects,"
        SUM_OF("bytes", "generation_total") " AS live_bytes,"
        SUM_OF("used_bytes", "generation_range") " AS used_bytes,"
        SUM_OF("reserved_bytes", "generation_range") " AS reserved_bytes"
        " FROM ledger_generation g, (SELECT EXISTS (SELECT 1 FROM generation_total WHERE snapshot = ?1) AS by_object)"
        " WHERE snapshot = ?1 ORDER BY generation", SQL_INT(snapshot)));
    /* clang-format on */
    return ledger;
}

static void add_types(struct store *store, int64_t snapshot, json_t *generation, const char *pattern, int64_t most)
{
    json_t *types = json_array();
    int64_t matches = 0;
    for (sqlite3_stmt *row =
             store_query(store,
                         "SELECT coalesce(t.source_name, t.name) AS name, sum(x.count) AS count, sum(x.bytes) AS bytes"
                         " FROM ledger_generation g JOIN generation_total x USING (snapshot, generation)"
                         " JOIN type_total total USING (snapshot, slot) JOIN type t ON t.id = total.type"
                         " WHERE g.snapshot = ?1 AND g.name = :name GROUP BY 1, t.module ORDER BY 3 DESC, 1",
                         SQL_INT(snapshot), SQL_NAMED(generation));
         store_step(store, row);)
        if ((!pattern || text_matches(pattern, store_column_text(row, 0))) && matches++ < most)
            json_array_append_new(types, store_row_json(row));
    json_set_int(generation, "omitted_types", matches - (int64_t)json_array_size(types));
    json_object_set_new(generation, "types", types);
}

void ledger_add_contents(struct store *store, int64_t snapshot, json_t *ledger, const char *pattern, int64_t most)
{
    size_t index;
    json_t *generation;
    json_array_foreach(json_object_get(ledger, "generations"), index, generation) {
        if (!json_has(generation, "objects"))
            continue;
        add_types(store, snapshot, generation, pattern, most);
        json_object_set_new(generation, "ranges",
                            store_rows(store,
                                       "SELECT printf('0x%x', r.address) AS address, r.used_bytes, r.reserved_bytes"
                                       " FROM ledger_generation g JOIN generation_range r USING (snapshot, generation)"
                                       " WHERE g.snapshot = ?1 AND g.name = :name ORDER BY r.address",
                                       SQL_INT(snapshot), SQL_NAMED(generation)));
    }
}
