#include "store/watches.h"

#define WHERE_KEY " WHERE pid = :pid AND start_ticks = :start_ticks AND boot_id = :boot_id"

json_t *watch_load(struct store *store, const json_t *key)
{
    json_t *history = store_row(store, "SELECT * FROM watch" WHERE_KEY, SQL_NAMED(key));
    json_t *snapshot = store_row(store,
                                 "SELECT time_ms, rss_bytes, anonymous_bytes, objects, refs, bytes, pause_ms"
                                 " FROM process p JOIN snapshot s ON s.process = p.id" WHERE_KEY
                                 " AND published ORDER BY s.id DESC LIMIT 1",
                                 SQL_NAMED(key));
    return json_pack("{so* so*}", "history", history, "snapshot", snapshot);
}

void watch_save(struct store *store, const json_t *row)
{
    store_run(store,
              "REPLACE INTO watch VALUES (:pid, :start_ticks, :boot_id, :attempted_ms, :owed_pause_ms, :failures,"
              " :luck)",
              SQL_NAMED(row));
}

void watch_delete(struct store *store, const json_t *key)
{
    store_run(store, "DELETE FROM watch" WHERE_KEY, SQL_NAMED(key));
}

void watches_sweep(struct store *store, bool (*has_ended)(const json_t *key))
{
    json_t *keys = store_rows(store, "SELECT pid, start_ticks, boot_id FROM watch"), *key;
    size_t index;
    json_array_foreach(keys, index, key)
        if (has_ended(key))
            watch_delete(store, key);
    json_decref(keys);
}
