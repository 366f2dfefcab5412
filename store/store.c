#include "store/store.h"

#include "base/hash.h"
#include "base/text.h"
#include "store/access.h"
#include "store/schema.h"

#define BUSY_TIMEOUT_MS 30000
#define USUAL_LOG_PAGES 1000
#define MOST_LOG_PAGES 16000

/* matches(pattern, name): a NULL pattern matches everything. */
static void sql_matches(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const char *pattern = (const char *)sqlite3_value_text(values[0]);
    const char *name = pattern ? (const char *)sqlite3_value_text(values[1]) : NULL;
    sqlite3_result_int(context, !pattern || (name && text_matches(pattern, name)));
}

uint64_t sql_set_key(const char *text)
{
    return hash_quickly(cursor_over(text, strlen(text)));
}

static void sql_among(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const struct index_map *set = sqlite3_value_pointer(values[0], SQL_SET_TYPE);
    const char *text = (const char *)sqlite3_value_text(values[1]);
    sqlite3_result_int(context, set && text && index_map_get(set, sql_set_key(text)) != NO_INDEX);
}

static struct store *open_connection(const char *path, int flags)
{
    struct store *store = xcalloc(1, sizeof *store);
    store->caller = CALLER_DAEMON;
    int status = sqlite3_open_v2(path, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL);
    must(store->db);
    if (!store_check(store, status))
        return store;
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
    store_check(store, sqlite3_create_function(store->db, "matches", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                               sql_matches, NULL, NULL));
    store_check(store, sqlite3_create_function(store->db, "among", 2, SQLITE_UTF8, NULL, sql_among, NULL, NULL));
    store_script(store, "PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF");
    return store;
}

static struct store *opened(struct store *store, const char *path, struct error *error)
{
    if (!store->failed)
        return store;
    error_set(error, OUTCOME_FAILED, "cannot open %s: %s", path, store->error.message);
    store_close(store);
    return NULL;
}

struct store *store_open_writer(const char *path, struct error *error)
{
    struct store *store = open_connection(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    store_script(store, "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF");
    schema_bring_up_to_date(store);
    return opened(store, path, error);
}

struct store *store_open_unguarded(const char *path)
{
    return open_connection(path, SQLITE_OPEN_READONLY);
}

struct store *store_open_reader(const char *path, struct error *error)
{
    struct store *store = store_open_unguarded(path);
    access_guard(store);
    return opened(store, path, error);
}

void store_shrink(struct store *store)
{
    ARRAY_EACH(statement, &store->statements)
        sqlite3_finalize(*statement);
    ARRAY_FREE(&store->statements);
    index_map_free(&store->statements_by_sql);
    if (store->db)
        sqlite3_db_release_memory(store->db);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    store_shrink(store);
    access_free(store->access);
    sqlite3_close(store->db);
    free(store);
}

void store_begin(struct store *store)
{
    store->failed = false;
    access_forget(store->access);
    store_run(store, store->access ? "BEGIN" : "BEGIN IMMEDIATE");
}

bool store_end(struct store *store, struct error *error)
{
    ARRAY_EACH(statement, &store->statements)
        sqlite3_reset(*statement);
    store_run(store, "COMMIT");
    if (!store->failed)
        return true;
    sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    *error = store->error;
    store->failed = false;
    return false;
}

void store_defer_checkpoints(struct store *store)
{
    sqlite3_wal_autocheckpoint(store->db, MOST_LOG_PAGES);
}

void store_tidy(struct store *store)
{
    sqlite3_wal_autocheckpoint(store->db, USUAL_LOG_PAGES);
    sqlite3_exec(store->db, "PRAGMA incremental_vacuum", NULL, NULL, NULL);
    sqlite3_busy_timeout(store->db, 0);
    sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
}
