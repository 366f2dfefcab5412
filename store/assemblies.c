#include "store/assemblies.h"

#include "base/io.h"

void module_readings_free(struct module_readings *readings)
{
    ARRAY_EACH(reading, readings) {
        free(reading->path);
        close_fd(&reading->fd);
        free(reading->stamp);
        ARRAY_FREE(&reading->digest);
        free(reading->unread);
    }
    ARRAY_FREE(readings);
}

void assemblies_list_missing(struct store *store, int64_t snapshot, int64_t after, int most,
                             struct module_readings *readings)
{
    for (sqlite3_stmt *row = store_query(store,
                                         "SELECT m.id, m.path, m.flags, m.build_id FROM snapshot_module s"
                                         " JOIN module m ON m.id = s.module WHERE s.snapshot = ? AND m.id > ?"
                                         " AND m.assembly IS NULL AND m.path != '' ORDER BY m.id LIMIT ?",
                                         SQL_INT(snapshot), SQL_INT(after), SQL_INT(most));
         store_step(store, row);) {
        struct module_reading reading = {.module = sqlite3_column_int64(row, 0),
                                         .path = xstrdup(store_column_text(row, 1)),
                                         .flags = (uint32_t)sqlite3_column_int64(row, 2),
                                         .fd = -1};
        if (sqlite3_column_bytes(row, 3) == BUILD_ID_SIZE)
            memcpy(reading.build_id, sqlite3_column_blob(row, 3), BUILD_ID_SIZE);
        ARRAY_PUSH(readings, reading);
    }
}

void assemblies_recognise(struct store *store, uid_t owner, struct module_readings *readings)
{
    ARRAY_EACH(reading, readings)
        if (reading->stamp)
            reading->assembly =
                store_integer(store, "SELECT id FROM assembly WHERE build_id = ? AND uid = ? AND stamp = ?",
                              SQL_BLOB(reading->build_id, BUILD_ID_SIZE), SQL_INT(owner), SQL_TEXT(reading->stamp));
}

/* Another copy of a file, as in each new container of an image, gives the same digest. */
static int64_t save_digest(struct store *store, uid_t owner, const struct module_reading *reading)
{
    const struct sql_value *values = SQL_VALUES(SQL_TEXT(reading->stamp), SQL_BLOB(reading->build_id, BUILD_ID_SIZE),
                                                SQL_INT(owner), SQL_BLOB(reading->digest.items, reading->digest.count));
    int64_t row = store_first_integer(
        store,
        store_query_values(
            store, "UPDATE assembly SET stamp = ? WHERE build_id = ? AND uid = ? AND digest = ? RETURNING id", values));
    if (row)
        return row;
    return store_first_integer(
        store,
        store_query_values(
            store, "INSERT INTO assembly (stamp, build_id, uid, digest) VALUES (?, ?, ?, ?) RETURNING id", values));
}

void assemblies_save(struct store *store, int64_t snapshot, uid_t owner, const struct module_readings *readings)
{
    /* While the snapshot stands, so do its modules, whose rows could otherwise be another's by now. */
    int64_t process = store_integer(store, "SELECT process FROM snapshot WHERE id = ?", SQL_INT(snapshot));
    if (!process)
        return;
    bool has_new_assembly = false;
    ARRAY_EACH(reading, readings) {
        if (store_integer(store, "SELECT assembly FROM module WHERE id = ?", SQL_INT(reading->module)))
            continue;
        int64_t assembly = reading->digest.count ? save_digest(store, owner, reading) : reading->assembly;
        store_run(store, "UPDATE module SET assembly = (SELECT id FROM assembly WHERE id = ?), unread = ? WHERE id = ?",
                  SQL_INT(assembly), SQL_TEXT(reading->unread), SQL_INT(reading->module));
        has_new_assembly |= assembly != 0;
    }
    if (has_new_assembly)
        store_run(store, "UPDATE type SET is_spelled = 0 WHERE process = ? AND source_name IS NULL AND is_spelled",
                  SQL_INT(process));
}

bool assemblies_have_unspelled_types(struct store *store, int64_t snapshot)
{
    return store_integer(store,
                         "SELECT 1 FROM type_total total JOIN type t ON t.id = total.type"
                         " WHERE total.snapshot = ? AND NOT t.is_spelled",
                         SQL_INT(snapshot));
}

void assemblies_save_spellings(struct store *store, int64_t snapshot, struct cursor names)
{
    for (int64_t slot = 0; names.left && !store->failed; slot++)
        store_run(store,
                  "UPDATE type SET source_name = nullif(?, ''), is_spelled = 1 WHERE NOT is_spelled"
                  " AND id = (SELECT type FROM type_total WHERE snapshot = ? AND slot = ?)",
                  SQL_TEXT(cursor_string(&names)), SQL_INT(snapshot), SQL_INT(slot));
}

uint64_t assemblies_native_base(struct store *store, int64_t snapshot)
{
    return (uint64_t)store_integer(store,
                                   "SELECT m.runtime_id FROM type_total total JOIN type t ON t.id = total.type"
                                   " JOIN module m ON m.id = t.module WHERE total.snapshot = ? AND t.flags & ?",
                                   SQL_INT(snapshot), SQL_INT(TYPE_IS_NATIVE));
}

void assemblies_save_native_names(struct store *store, int64_t snapshot, uint64_t base, struct cursor names,
                                  const char *unread)
{
    for (int64_t slot = 0; names.left && !store->failed; slot++)
        store_run(store,
                  "UPDATE type SET runtime_name = ?1, name = ?1, is_spelled = 1 WHERE ?1 != '' AND runtime_name = ''"
                  " AND id = (SELECT type FROM type_total WHERE snapshot = ?2 AND slot = ?3)",
                  SQL_TEXT(cursor_string(&names)), SQL_INT(snapshot), SQL_INT(slot));
    store_run(store,
              "UPDATE module SET unread = ? WHERE runtime_id = ?"
              " AND id IN (SELECT module FROM snapshot_module WHERE snapshot = ?)",
              SQL_TEXT(unread ? unread : "it is native code, whose symbols name only its types"), SQL_INT(base),
              SQL_INT(snapshot));
    /* Earlier snapshots share the rows. */
    store_run(store,
              "UPDATE snapshot SET unnamed_types = (SELECT count(*) FROM type_total total JOIN type t"
              " ON t.id = total.type WHERE total.snapshot = snapshot.id AND count AND t.runtime_name = '')"
              " WHERE unnamed_types AND process = (SELECT process FROM snapshot WHERE id = ?)",
              SQL_INT(snapshot));
}

json_t *assemblies_report(struct store *store, int64_t snapshot)
{
    return store_rows(store,
                      "SELECT iif(m.file = '', printf('(at 0x%x)', m.runtime_id), m.file) AS module, m.path,"
                      " CASE WHEN m.assembly IS NULL"
                      " THEN coalesce(m.unread, 'the process''s files were not at hand') END AS unread"
                      " FROM snapshot_module s JOIN module m ON m.id = s.module WHERE s.snapshot = ?"
                      " ORDER BY m.assembly IS NOT NULL, m.file",
                      SQL_INT(snapshot));
}
