#include "store/access.h"

#include "base/buffer.h"

/* Finds the owners of one table's rows. A query asks for the same row many times over. */
struct owner_lookup {
    char *table;
    sqlite3_stmt *statement;
    bool remembers;
    int64_t id, owner;
};

struct access {
    bool is_looking_up;
    ARRAY(struct owner_lookup) lookups;
};

/* may_see(uid) */
static void sql_may_see(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const struct store *store = sqlite3_user_data(context);
    sqlite3_result_int(context, store->caller.is_admin || (sqlite3_value_type(values[0]) == SQLITE_INTEGER &&
                                                           sqlite3_value_int64(values[0]) == store->caller.uid));
}

/* may_see_row(lookup, id) */
static void sql_may_see_row(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    struct store *store = sqlite3_user_data(context);
    size_t index = (size_t)sqlite3_value_int64(values[0]);
    if (store->caller.is_admin || index >= store->access->lookups.count) {
        sqlite3_result_int(context, store->caller.is_admin);
        return;
    }
    struct owner_lookup *lookup = &store->access->lookups.items[index];
    int64_t id = sqlite3_value_int64(values[1]);
    if (!lookup->remembers || lookup->id != id) {
        store->access->is_looking_up = true;
        sqlite3_bind_int64(lookup->statement, 1, id);
        bool found = sqlite3_step(lookup->statement) == SQLITE_ROW;
        lookup->owner = found ? sqlite3_column_int64(lookup->statement, 0) : -1;
        int status = sqlite3_reset(lookup->statement);
        store->access->is_looking_up = false;
        if (status != SQLITE_OK) {
            sqlite3_result_error_code(context, status);
            return;
        }
        lookup->id = id;
        lookup->remembers = true;
    }
    sqlite3_result_int(context, lookup->owner == store->caller.uid);
}

static int authorize(void *context, int action, const char *table, const char *column, const char *database,
                     const char *view)
{
    const struct access *access = context;
    if (action == SQLITE_READ) {
        /* No column is named when a view's query needs nothing but the rowid. The last ids are no secret. */
        if (access->is_looking_up || !*column || (view && !strcmp(view, table)) || !strcmp(table, "sqlite_sequence"))
            return SQLITE_OK;
        bool is_stored = database && !strcasecmp(database, "main");
        return is_stored || !strncasecmp(table, "sqlite_", 7) || !strcasecmp(table, "dbstat") ? SQLITE_DENY : SQLITE_OK;
    }
    return action == SQLITE_SELECT || action == SQLITE_FUNCTION || action == SQLITE_RECURSIVE ||
                   action == SQLITE_TRANSACTION
               ? SQLITE_OK
               : SQLITE_DENY;
}

/* Returns the index of the lookup for `table`, adding it if need be. */
static size_t lookup_for(struct store *store, const char *table)
{
    struct access *access = store->access;
    ARRAY_EACH(lookup, &access->lookups)
        if (!strcmp(lookup->table, table))
            return (size_t)(lookup - access->lookups.items);
    struct owner_lookup lookup = {.table = xstrdup(table)};
    char *sql = must(sqlite3_mprintf("SELECT uid FROM main.\"%w\" WHERE rowid = ?", table));
    store_check(store, sqlite3_prepare_v2(store->db, sql, -1, &lookup.statement, NULL));
    sqlite3_free(sql);
    ARRAY_PUSH(&access->lookups, lookup);
    return access->lookups.count - 1;
}

static void append_table_guards(struct store *store, struct buffer *script)
{
    for (sqlite3_stmt *row = store_query(
             store, "WITH col AS MATERIALIZED (SELECT s.name AS owner, c.name, c.cid"
                    "  FROM sqlite_schema s, pragma_table_info(s.name) c"
                    "  WHERE s.type = 'table' AND s.name NOT GLOB 'sqlite_*')"
                    " SELECT owner, name, (owner, 'uid') IN (SELECT owner, name FROM col),"
                    "  (owner, 'published') IN (SELECT owner, name FROM col),"
                    "  (SELECT \"table\" FROM pragma_foreign_key_list(first.owner) WHERE \"from\" = first.name"
                    "   AND (\"table\", 'uid') IN (SELECT owner, name FROM col))"
                    " FROM col first WHERE cid = 0");
         store_step(store, row);) {
        const char *table = store_column_text(row, 0), *parent = store_column_text(row, 4);
        buffer_printf(script, "CREATE TEMP VIEW \"%s\" AS SELECT * FROM main.\"%s\" WHERE ", table, table);
        if (sqlite3_column_int(row, 2))
            buffer_printf(script, "may_see(uid)%s;", sqlite3_column_int(row, 3) ? " AND published" : "");
        else
            buffer_printf(script, "may_see_row(%zd, \"%s\");", *parent ? (ssize_t)lookup_for(store, parent) : -1,
                          store_column_text(row, 1));
    }
}

void access_guard(struct store *store)
{
    struct access *access = store->access = xcalloc(1, sizeof *access);
    if (store->failed)
        return;
    /* The caller cannot change while a statement runs, so a scan of one snapshot's rows asks once. */
    int flags = SQLITE_UTF8 | SQLITE_INNOCUOUS | SQLITE_DETERMINISTIC;
    store_check(store, sqlite3_create_function(store->db, "may_see", 1, flags, store, sql_may_see, NULL, NULL));
    store_check(store, sqlite3_create_function(store->db, "may_see_row", 2, flags, store, sql_may_see_row, NULL, NULL));

    struct buffer script = {0};
    append_table_guards(store, &script);
    for (sqlite3_stmt *row = store_query(store, "SELECT substr(sql, 8) FROM sqlite_schema WHERE type = 'view'");
         store_step(store, row);)
        buffer_printf(&script, "CREATE TEMP %s;", store_column_text(row, 0));
    char *sql = buffer_take_string(&script);
    store_script(store, sql);
    free(sql);
    sqlite3_set_authorizer(store->db, authorize, access);
}

void access_forget(struct access *access)
{
    if (access)
        ARRAY_EACH(lookup, &access->lookups)
            lookup->remembers = false;
}

void access_free(struct access *access)
{
    if (!access)
        return;
    ARRAY_EACH(lookup, &access->lookups) {
        sqlite3_finalize(lookup->statement);
        free(lookup->table);
    }
    ARRAY_FREE(&access->lookups);
    free(access);
}
