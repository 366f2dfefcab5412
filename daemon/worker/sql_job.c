#include "daemon/worker/sql_job.h"

#include <math.h>
#include <strings.h>

#include "base/string_index.h"
#include "base/units.h"
#include "daemon/worker/job.h"
#include "daemon/worker/sql_tables.h"

#define LONGEST_ANSWER (64 * MIB)
#define ONLY_SELECT "only SELECT is allowed"

struct cursor sql_fetch(json_t *event)
{
    job_send(event, NULL, 0);
    json_decref(job_await_message().json);
    struct cursor content;
    struct error ignored;
    if (!job_map_descriptor(&content, &ignored))
        memory_exhausted();
    return content;
}

int sql_declare_table(sqlite3 *db, const char *columns, size_t size, sqlite3_vtab **table)
{
    char *declaration = xasprintf("CREATE TABLE x (%s)", columns);
    int status = sqlite3_declare_vtab(db, declaration);
    free(declaration);
    *table = xcalloc(1, size);
    return status;
}

int sql_free_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

int sql_equality_on(sqlite3_index_info *plan, int column)
{
    for (int i = 0; i < plan->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &plan->aConstraint[i];
        if (constraint->usable && constraint->iColumn == column && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ &&
            !strcasecmp(sqlite3_vtab_collation(plan, i), "BINARY"))
            return i;
    }
    return -1;
}

static int fetch_part(sqlite3_vtab *table, const char *name, int64_t part, struct cursor *cells)
{
    (void)table;
    *cells = sql_fetch(json_pack("{ss sI}", "view", name, "part", (json_int_t)part));
    return SQLITE_OK;
}

/* These act while they are prepared, or count as read-only. Every other write is caught once it is prepared. */
static int authorize(void *context, int action, const char *first, const char *second, const char *database,
                     const char *view)
{
    (void)context, (void)first, (void)database, (void)view;
    if (action == SQLITE_FUNCTION)
        return !strcasecmp(second, "load_extension") || !strcasecmp(second, "fts3_tokenizer") ? SQLITE_DENY : SQLITE_OK;
    return action == SQLITE_PRAGMA || action == SQLITE_ATTACH || action == SQLITE_DETACH ? SQLITE_DENY : SQLITE_OK;
}

static sqlite3 *open_database(const json_t *views)
{
    sqlite3 *db;
    if (sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        memory_exhausted();
    sqlite3_drop_modules(db, (const char *[]){"json_each", "json_tree", NULL});
    sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL); /* a misspelled "column" is an error, not a string */
    sqlite3_exec(db, "PRAGMA temp_store = MEMORY; PRAGMA query_only = ON", NULL, NULL, NULL);
    size_t position;
    const json_t *view;
    json_array_foreach(views, position, view)
        sql_add_summary_table(db, view, fetch_part);
    sql_add_graph_tables(db);
    sqlite3_set_authorizer(db, authorize, NULL);
    return db;
}

static bool fail_as_sqlite_says(sqlite3 *db, struct error *error)
{
    const char *message = sqlite3_errmsg(db);
    if (sqlite3_errcode(db) == SQLITE_NOMEM)
        memory_exhausted();
    if (sqlite3_errcode(db) == SQLITE_AUTH || strstr(message, "may not be "))
        return fail(error, ONLY_SELECT);
    return fail(error, "%s%s", message,
                strstr(message, "no such ") ? "; gcdump-cli sql --help lists the tables and their columns" : "");
}

static bool prepare(sqlite3 *db, const char *query, sqlite3_stmt **statement, struct error *error)
{
    if (sqlite3_prepare_v2(db, query, -1, statement, &query) != SQLITE_OK)
        return fail_as_sqlite_says(db, error);
    if (!*statement)
        return fail_usage(error, "it is empty");
    if (!sqlite3_stmt_readonly(*statement) || sqlite3_stmt_isexplain(*statement) || !sqlite3_column_count(*statement))
        return fail(error, ONLY_SELECT);
    sqlite3_stmt *second = NULL;
    return (sqlite3_prepare_v2(db, query, -1, &second, NULL) == SQLITE_OK && !second) ||
           fail_usage(error, "give one statement at a time");
}

/* A name that repeats gets a number, as in "bytes:2", since the names are JSON keys. */
static json_t *column_names(sqlite3_stmt *statement)
{
    json_t *names = json_array();
    struct string_index taken = {0};
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *given = must((void *)sqlite3_column_name(statement, column));
        char *name = xstrdup(given);
        for (int number = 2; string_index_add(&taken, name) < (uint32_t)column; number++) {
            free(name);
            name = xasprintf("%s:%d", given, number);
        }
        json_array_append_new(names, json_text(name));
        free(name);
    }
    string_index_free(&taken);
    return names;
}

static json_t *hexadecimal(const uint8_t *bytes, size_t size)
{
    struct buffer text = {0};
    for (size_t i = 0; i < size; i++)
        buffer_printf(&text, "%02x", bytes[i]);
    json_t *json = json_string(size ? (const char *)text.items : "");
    ARRAY_FREE(&text);
    return json;
}

static json_t *value_at(sqlite3_stmt *row, int column)
{
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(row, column));
    if (type == SQLITE_FLOAT && isfinite(sqlite3_column_double(row, column)))
        return json_real(sqlite3_column_double(row, column));
    if (type != SQLITE_BLOB)
        return json_text((const char *)sqlite3_column_text(row, column));
    const uint8_t *bytes = sqlite3_column_blob(row, column);
    return hexadecimal(bytes, (size_t)sqlite3_column_bytes(row, column));
}

/* With no `names`, as an array. */
static void put_row(struct buffer *answer, sqlite3_stmt *statement, const json_t *names)
{
    json_t *row = names ? json_object() : json_array();
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        json_t *value = value_at(statement, column);
        if (names)
            json_object_set_new(row, json_string_value(json_array_get(names, (size_t)column)), value);
        else
            json_array_append_new(row, value);
    }
    json_put(answer, row, 0);
    json_decref(row);
}

static json_t *run_sql(const json_t *arguments, struct cursor data, struct error *error)
{
    (void)data;
    sqlite3 *db = open_database(json_object_get(arguments, "views"));
    sqlite3_stmt *statement;
    if (!prepare(db, json_string_or(arguments, "query", ""), &statement, error))
        return NULL;
    static struct buffer answer;
    json_t *names = column_names(statement);
    int64_t count = 0, top = json_int_at(arguments, "top");
    int status;
    buffer_printf(&answer, "[");
    while ((status = sqlite3_step(statement)) == SQLITE_ROW && answer.count <= LONGEST_ANSWER) {
        if (count++ >= top)
            continue;
        buffer_put(&answer, ",\n ", count > 1 ? 3 : 0);
        put_row(&answer, statement, json_bool_at(arguments, "as_json") ? names : NULL);
    }
    if (answer.count > LONGEST_ANSWER) {
        error_set(error, OUTCOME_FAILED, "its rows pass %s; add a LIMIT, or use --top N",
                  format_size(LONGEST_ANSWER).text);
        return NULL;
    }
    if (status != SQLITE_DONE) {
        (void)fail_as_sqlite_says(db, error);
        return NULL;
    }
    buffer_printf(&answer, "]\n");
    job_send(json_pack("{sb}", "rows", true), answer.items, answer.count);
    return json_pack("{so s{sI}}", "columns", names, "omitted", "rows", (json_int_t)(count > top ? count - top : 0));
}

static const struct job sql_job = {.name = "sql", .run = run_sql};
REGISTER_JOB(sql_job);
