/* One connection to the store, for one thread at a time.
 *
 * The first failure sets `failed` and `error`, and makes every later call do nothing and return nothing. So a caller
 * runs its statements and checks once. SQL must be a string that lasts, as statements are cached by its address. */
#pragma once

#include <sqlite3.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/index_map.h"
#include "base/json.h"

#define STORE_FILE_NAME "store.db"

struct caller {
    uid_t uid;
    bool is_admin;
};

/* The daemon on its own behalf. */
#define CALLER_DAEMON ((struct caller){.is_admin = true})

static inline bool caller_may_access(struct caller caller, uid_t owner)
{
    return caller.is_admin || caller.uid == owner;
}

struct store {
    sqlite3 *db;
    bool failed;
    struct error error;
    struct caller caller;  /* whose rows a reader shows */
    struct access *access; /* NULL on the writer */
    ARRAY(sqlite3_stmt *) statements;
    struct index_map statements_by_sql;
};

/* The writer creates or migrates the file, and must be opened first. Someone else's file, or one from a newer
 * version, is refused untouched. */
struct store *store_open_writer(const char *path, struct error *error);
/* A reader cannot write, and its tables hold only the rows that `caller` may see: see store/access.h. */
struct store *store_open_reader(const char *path, struct error *error);
/* A reader that sees everything, for checks of the whole file. It may come back failed. */
struct store *store_open_unguarded(const char *path);
void store_close(struct store *store);
/* Frees its cached statements and pages. Outside a transaction only. */
void store_shrink(struct store *store);

/* Ending a transaction commits it, durably, or rolls it back and hands over the error if anything in it failed. */
void store_begin(struct store *store);
bool store_end(struct store *store, struct error *error);
/* Until the next store_tidy, lets the log grow well past its usual size before it is copied into the file. */
void store_defer_checkpoints(struct store *store);
/* Returns free pages to the file system, and empties the log unless it is being read. Outside a transaction only. */
void store_tidy(struct store *store);

/* Each fails the store, unless it has failed already. */
#define store_fail_with(store, outcome, ...)                                                                           \
    ((store)->failed ? (void)0 : ((store)->failed = true, error_set(&(store)->error, outcome, __VA_ARGS__)))
#define store_fail(store, ...) store_fail_with(store, OUTCOME_FAILED, __VA_ARGS__)
/* Fails the store unless `status`, from SQLite, is a success. */
bool store_check(struct store *store, int status);

/* Values bind to ?1, ?2... in order. They are not copied. */
struct sql_value {
    enum {
        SQL_END,
        SQL_IS_INT,
        SQL_IS_REAL,
        SQL_IS_TEXT,
        SQL_IS_BLOB,
        SQL_IS_NAMED,
        SQL_IS_SET
    } kind;
    int64_t integer;
    double real;
    const void *pointer;
};
#define SQL_INT(value) ((struct sql_value){SQL_IS_INT, .integer = (int64_t)(value)})
#define SQL_REAL(value) ((struct sql_value){SQL_IS_REAL, .real = (value)})
#define SQL_TEXT(text) ((struct sql_value){SQL_IS_TEXT, .pointer = (text)}) /* NULL binds NULL */
#define SQL_BLOB(bytes, size) ((struct sql_value){SQL_IS_BLOB, .integer = (int64_t)(size), .pointer = (bytes)})
/* Binds each :name to that member of a JSON object, or to NULL. Number the ? parameters before any :name. */
#define SQL_NAMED(object) ((struct sql_value){SQL_IS_NAMED, .pointer = (object)})
/* For the SQL function among(set, text), which is true if `map` has the text's sql_set_key. */
#define SQL_SET(map) ((struct sql_value){SQL_IS_SET, .pointer = (map)})
#define SQL_SET_TYPE "index_map"
uint64_t sql_set_key(const char *text);
#define SQL_VALUES(...) ((const struct sql_value[]){{SQL_END}, ##__VA_ARGS__, {SQL_END}} + 1)

/* For a loop: for (sqlite3_stmt *row = store_query(...); store_step(store, row);) */
#define store_query(store, sql, ...) store_query_values(store, sql, SQL_VALUES(__VA_ARGS__))
sqlite3_stmt *store_query_values(struct store *store, const char *sql, const struct sql_value *values);
bool store_step(struct store *store, sqlite3_stmt *statement);
/* "" for NULL. */
const char *store_column_text(sqlite3_stmt *row, int column);
/* An object keyed by the columns' names, with text made printable. A name that ends in ":bool" gives a boolean, and
 * one that ends in ":json" is parsed. */
json_t *store_row_json(sqlite3_stmt *row);

/* Returns the first column of the first row, or 0. */
#define store_integer(store, ...) store_first_integer(store, store_query(store, __VA_ARGS__))
#define store_run(store, ...) ((void)store_integer(store, __VA_ARGS__))
/* Returns the first row, or NULL. */
#define store_row(store, ...) store_first_row(store, store_query(store, __VA_ARGS__))
/* Returns an array, even after a failure. */
#define store_rows(store, ...) store_all_rows(store, store_query(store, __VA_ARGS__))
int64_t store_first_integer(struct store *store, sqlite3_stmt *statement);
json_t *store_first_row(struct store *store, sqlite3_stmt *statement);
json_t *store_all_rows(struct store *store, sqlite3_stmt *statement);

/* Runs statements that are used once, so `sql` need not last. */
bool store_script(struct store *store, const char *sql);

/* An SQL expression for the column `time_ms`, as RFC 3339. */
#define SQL_TIME " strftime('%Y-%m-%dT%H:%M:%SZ', time_ms / 1000, 'unixepoch') "
