#include "store/recordings.h"

#include <inttypes.h>

#include "base/io.h"
#include "base/units.h"
#include "store/snapshots.h"

#define BYTES_A_COLLECTION_ROW 80

#define SELECT_RECORDING                                                                                               \
    "SELECT id," SQL_TIME "AS time, pid, name AS process, runtime, duration_ms,"                                       \
    " (SELECT count(*) FROM recorded_collection c WHERE c.recording = p.id) AS collections,"                           \
    " running AS \"running:bool\", ended_by, allocations AS \"allocations:bool\", detail AS \"detail:bool\", bytes"    \
    " FROM recording p"

int64_t recording_begin(struct store *store, const json_t *description)
{
    return store_integer(store,
                         "INSERT INTO recording (uid, time_ms, allocations, detail, pid, name, command, runtime, unit,"
                         " container) VALUES (:uid, :time_ms, :allocations, :detail, :pid, :name, :command, :runtime,"
                         " :unit, :container) RETURNING id",
                         SQL_NAMED(description));
}

int64_t recording_extend(struct store *store, int64_t id, struct cursor log, const json_t *collections,
                         int64_t duration_ms)
{
    if (log.left)
        store_run(store, "INSERT INTO recording_chunk (recording, bytes) VALUES (?, ?)", SQL_INT(id),
                  SQL_BLOB(log.next, log.left));
    size_t index;
    const json_t *collection;
    json_array_foreach(collections, index, collection)
        store_run(store,
                  "INSERT OR IGNORE INTO recorded_collection VALUES (?1, :number, :time_ms, :generation, :reason,"
                  " :kind, :pause_ms, :bytes_before, :bytes_after, :free_bytes_after, :promoted_bytes, :ours)",
                  SQL_INT(id), SQL_NAMED(collection));
    return store_integer(store, "UPDATE recording SET bytes = bytes + ?, duration_ms = ? WHERE id = ? RETURNING bytes",
                         SQL_INT(log.left + BYTES_A_COLLECTION_ROW * index), SQL_INT(duration_ms), SQL_INT(id));
}

void recording_end(struct store *store, int64_t id, const char *ended_by)
{
    store_run(store, "UPDATE recording SET running = 0, ended_by = ? WHERE id = ?", SQL_TEXT(ended_by), SQL_INT(id));
}

void recordings_end_unfinished(struct store *store)
{
    for (int64_t id; (id = store_integer(store, "SELECT id FROM recording WHERE running"));)
        recording_end(store, id, "the daemon ended");
}

void recording_delete(struct store *store, int64_t id)
{
    if (store_integer(store, "DELETE FROM recording WHERE id = ? RETURNING running", SQL_INT(id)))
        store_fail(store, "cannot remove recording %" PRId64 ": it is still running", id);
}

static int64_t latest(struct store *store, const json_t *filter)
{
    return store_integer(store, "SELECT max(id) FROM recording p WHERE" SQL_PROCESS_FILTER, SQL_NAMED(filter));
}

static int64_t find(struct store *store, const char *word)
{
    int64_t number;
    struct error ignored;
    bool is_number = parse_count(word, &number, &ignored);
    /* A number that was once a recording's must not come to mean a pid. */
    if (is_number && number <= latest(store, NULL))
        return store_integer(store, "SELECT id FROM recording WHERE id = ?", SQL_INT(number));
    json_t *filter = is_number ? json_pack("{sI}", "pid", (json_int_t)number) : json_pack("{ss}", "name", word);
    int64_t id = latest(store, filter);
    json_decref(filter);
    return id;
}

int64_t recording_named(struct store *store, const char *word, const json_t *filter)
{
    int64_t id = word && strcasecmp(word, "latest") != 0 ? find(store, word) : latest(store, filter);
    if (!id)
        store_fail(store, "there is no %s%s%s in %s; to record a process, name it and add --duration D",
                   word     ? "recording of '"
                   : filter ? "such recording"
                            : "recording",
                   word ? word : "", word ? "'" : "", sqlite3_db_filename(store->db, "main"));
    return id;
}

json_t *recording_json(struct store *store, int64_t id)
{
    return store_row(store, SELECT_RECORDING " WHERE id = ?", SQL_INT(id));
}

json_t *recordings_list(struct store *store, const json_t *filter)
{
    return store_rows(store, SELECT_RECORDING " WHERE" SQL_PROCESS_FILTER "ORDER BY id", SQL_NAMED(filter));
}

void recording_write_log(struct store *store, int64_t id, int fd)
{
    for (sqlite3_stmt *row =
             store_query(store, "SELECT bytes FROM recording_chunk WHERE recording = ? ORDER BY id", SQL_INT(id));
         store_step(store, row);) {
        const void *bytes = sqlite3_column_blob(row, 0);
        if (!write_all(fd, bytes, (size_t)sqlite3_column_bytes(row, 0)))
            store_fail(store, "cannot hold the recording in memory: %m");
    }
}
