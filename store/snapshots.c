#include "store/snapshots.h"

#include <inttypes.h>

#include "base/io.h"
#include "heap/names/catalog.h"
#include "store/types.h"

#define SELECT_SNAPSHOT                                                                                                \
    "SELECT s.id," SQL_TIME "AS time, p.pid, p.name AS process, p.runtime, s.label, s.objects,"                        \
    " s.refs AS \"references\", s.bytes, s.unnamed_types, round(s.pause_ms, 3) AS pause_ms,"                           \
    " s.incomplete IS NULL AS \"complete:bool\", s.incomplete, s.pinned AS \"pinned:bool\", s.file, s.graph_bytes,"    \
    " s.rss_bytes, s.limit_bytes, s.recipe, s.walks, round(s.predicted_pause_ms, 3) AS predicted_pause_ms,"            \
    " s.extra_bytes, s.predicted_extra_bytes, s.uid, s.process AS process_id, p.unit, p.container, p.host"             \
    " FROM snapshot s JOIN process p ON p.id = s.process"

int64_t snapshot_begin(struct store *store, const json_t *process, bool transient)
{
    int64_t process_id = store_integer(
        store,
        "INSERT INTO process (uid, boot_id, pid, start_ticks, cookie, started_ms, name, command, runtime, unit,"
        " container, host) VALUES (:uid, :boot_id, :pid, :start_ticks, :cookie, :started_ms, :name, :command,"
        " :runtime, :unit, :container, :host) ON CONFLICT DO UPDATE SET name = :name RETURNING id",
        SQL_NAMED(process));
    /* The process of a transient snapshot is its own, and its id is never reused. */
    return store_integer(store,
                         "INSERT INTO snapshot (id, uid, process) SELECT CASE WHEN ?2 THEN -id END, uid, id"
                         " FROM process WHERE id = ?1 RETURNING id",
                         SQL_INT(process_id), SQL_INT(transient));
}

void snapshot_add_chunk(struct store *store, int64_t id, enum chunk_kind kind, struct cursor bytes)
{
    store_run(store, "INSERT INTO chunk (snapshot, kind, bytes) VALUES (?, ?, ?)", SQL_INT(id), SQL_INT(kind),
              SQL_BLOB(bytes.next, bytes.left));
}

void snapshot_drop_chunks(struct store *store, int64_t id)
{
    store_run(store, "DELETE FROM chunk WHERE snapshot = ?", SQL_INT(id));
    store_run(store, "UPDATE snapshot SET graph_bytes = NULL WHERE id = ?", SQL_INT(id));
}

void snapshot_publish(struct store *store, int64_t id, const json_t *facts, struct type_table *types)
{
    types_save(store, id, types);
    store_run(store,
              "UPDATE snapshot SET unnamed_types = ?2, published = 1,"
              " graph_bytes = (SELECT sum(length(bytes)) FROM chunk WHERE snapshot = ?1),"
              " time_ms = :time_ms, label = :label, objects = :objects, refs = :references, bytes = :bytes,"
              " incomplete = :incomplete, file = :file, rss_bytes = :rss_bytes, anonymous_bytes = :anonymous_bytes,"
              " limit_bytes = :limit_bytes, recipe = :recipe, walks = :walks, walk_ms = :walk_ms,"
              " pause_ms = :pause_ms, predicted_pause_ms = :predicted_pause_ms, extra_bytes = :extra_bytes,"
              " predicted_extra_bytes = :predicted_extra_bytes WHERE id = ?1",
              SQL_INT(id), SQL_INT(type_table_unnamed(types)), SQL_NAMED(facts));
}

void snapshot_delete(struct store *store, int64_t id)
{
    int64_t process = store_integer(store, "DELETE FROM snapshot WHERE id = ? RETURNING process", SQL_INT(id));
    store_run(store, "DELETE FROM process WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM snapshot WHERE process = ?1)",
              SQL_INT(process));
}

void snapshots_delete_unfinished(struct store *store)
{
    for (int64_t id; (id = store_integer(store, "SELECT id FROM snapshot WHERE NOT published OR id < 0"));)
        snapshot_delete(store, id);
}

bool snapshot_require(struct store *store, int64_t id)
{
    if (!store_integer(store, "SELECT 1 FROM snapshot WHERE id = ?", SQL_INT(id)))
        store_fail(store, "snapshot %" PRId64 " has just been removed", id);
    return !store->failed;
}

json_t *snapshot_json(struct store *store, int64_t id)
{
    return store_row(store, SELECT_SNAPSHOT " WHERE s.id = ?", SQL_INT(id));
}

#define WHERE_LISTED " WHERE s.id > 0 AND (:since_ms IS NULL OR s.time_ms >= :since_ms) AND" SQL_PROCESS_FILTER

json_t *snapshots_list(struct store *store, const json_t *filter, int64_t most, int64_t *omitted)
{
    int64_t count = store_integer(
        store, "SELECT count(*) FROM snapshot s JOIN process p ON p.id = s.process" WHERE_LISTED, SQL_NAMED(filter));
    *omitted = count > most ? count - most : 0;
    return store_rows(store,
                      SELECT_SNAPSHOT " WHERE s.id IN (SELECT id FROM (SELECT ?1, s.id, s.time_ms FROM snapshot s"
                                      " JOIN process p ON p.id = s.process" WHERE_LISTED ")"
                                      " ORDER BY time_ms DESC, id DESC LIMIT ?1) ORDER BY s.time_ms, s.id",
                      SQL_INT(most), SQL_NAMED(filter));
}

static void write_chunk(struct store *store, int fd, uint32_t kind, const void *bytes, size_t size)
{
    uint32_t header[] = {kind, (uint32_t)size};
    if (!write_all(fd, header, sizeof header) || !write_all(fd, bytes, size))
        store_fail(store, "cannot hold the graph in memory: %m");
}

void snapshot_write_types(struct store *store, int64_t id, int fd)
{
    struct type_table types = {0};
    struct buffer chunk = {0};
    types_load(store, id, &types);
    type_table_encode(&types, &chunk);
    write_chunk(store, fd, CHUNK_TYPES, chunk.items, chunk.count);
    type_table_free(&types);
    for (sqlite3_stmt *row =
             store_query(store,
                         "SELECT s.slot, a.digest FROM snapshot_module s JOIN module m ON m.id = s.module"
                         " JOIN assembly a ON a.id = m.assembly WHERE s.snapshot = ?",
                         SQL_INT(id));
         store_step(store, row);) {
        const void *digest = sqlite3_column_blob(row, 1);
        chunk.count = 0;
        catalog_chunk((uint32_t)sqlite3_column_int(row, 0), cursor_over(digest, (size_t)sqlite3_column_bytes(row, 1)),
                      &chunk);
        write_chunk(store, fd, CHUNK_ASSEMBLY, chunk.items, chunk.count);
    }
    ARRAY_FREE(&chunk);
}

void snapshot_write_image(struct store *store, int64_t id, int fd)
{
    snapshot_require(store, id);
    if (!store_integer(store, "SELECT graph_bytes FROM snapshot WHERE id = ?", SQL_INT(id)))
        store_fail(store,
                   "snapshot %" PRId64 " has no graph, as it was pruned or taken with --types-only; report and diff "
                   "still work on it",
                   id);
    snapshot_write_types(store, id, fd);
    for (sqlite3_stmt *row =
             store_query(store, "SELECT kind, bytes FROM chunk WHERE snapshot = ? ORDER BY id", SQL_INT(id));
         store_step(store, row);) {
        const void *bytes = sqlite3_column_blob(row, 1);
        write_chunk(store, fd, (uint32_t)sqlite3_column_int(row, 0), bytes, (size_t)sqlite3_column_bytes(row, 1));
    }
}
