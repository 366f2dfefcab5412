#include "store/schema.h"

#include <inttypes.h>

#include "base/embed.h"

#define APPLICATION_ID 0x67636464 /* "gcdd" */

EMBED_TEXT(schema_1, BUILD_DIR "/schema-1.sql");

/* Entry N takes a store from version N to N + 1. A released one never changes. */
static const char *const migrations[] = {schema_1};

void schema_bring_up_to_date(struct store *store)
{
    /* Closing a connection would otherwise fold a stranger's log into its file. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    int64_t version = store_integer(store, "PRAGMA user_version");
    int64_t application = store_integer(store, "PRAGMA application_id");
    bool is_empty = !application && !version && !store_integer(store, "SELECT count(*) FROM sqlite_schema");
    if (!is_empty && (application != APPLICATION_ID || version < 1))
        store_fail(store, "it is another program's database; choose another folder for the store");
    if (version > (int64_t)COUNT_OF(migrations))
        store_fail(store, "a newer gcdumpd wrote it (format %" PRId64 ", and this one knows %zu); upgrade gcdumpd",
                   version, COUNT_OF(migrations));
    if (store->failed)
        return;
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    if (version == (int64_t)COUNT_OF(migrations))
        return;

    store_script(store, "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
    for (size_t next = (size_t)version; next < COUNT_OF(migrations); next++)
        store_script(store, migrations[next]);
    char *stamp = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %zu; COMMIT", APPLICATION_ID,
                            COUNT_OF(migrations));
    store_script(store, stamp);
    free(stamp);
}
