#include "store/store.h"

#include "base/text.h"

bool store_check(struct store *store, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return !store->failed;
    int kind = status & 0xff;
    const char *remedy = kind == SQLITE_FULL      ? "; free some disk space, or remove snapshots with rm or prune"
                         : kind == SQLITE_CORRUPT ? "; run gcdump-cli verify"
                                                  : "";
    store_fail(store, "the store failed: %s%s", sqlite3_errmsg(store->db), remedy);
    return false;
}

bool store_script(struct store *store, const char *sql)
{
    return !store->failed && store_check(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

static void bind_named(sqlite3_stmt *statement, const json_t *object)
{
    for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++) {
        const char *name = sqlite3_bind_parameter_name(statement, i);
        const json_t *value = name && *name == ':' ? json_object_get(object, name + 1) : NULL;
        if (json_is_string(value))
            sqlite3_bind_text(statement, i, json_string_value(value), -1, SQLITE_STATIC);
        else if (json_is_real(value))
            sqlite3_bind_double(statement, i, json_real_value(value));
        else if (json_is_integer(value) || json_is_boolean(value))
            sqlite3_bind_int64(statement, i, json_integer_value(value) + json_is_true(value));
    }
}

static int bind_value(sqlite3_stmt *statement, int position, const struct sql_value *value)
{
    switch (value->kind) {
    case SQL_IS_INT:
        return sqlite3_bind_int64(statement, position, value->integer);
    case SQL_IS_REAL:
        return sqlite3_bind_double(statement, position, value->real);
    case SQL_IS_TEXT:
        return sqlite3_bind_text(statement, position, value->pointer, -1, SQLITE_STATIC);
    case SQL_IS_BLOB:
        return sqlite3_bind_blob64(statement, position, value->pointer ? value->pointer : "",
                                   (sqlite3_uint64)value->integer, SQLITE_STATIC);
    case SQL_IS_SET:
        return sqlite3_bind_pointer(statement, position, (void *)value->pointer, SQL_SET_TYPE, NULL);
    default:
        bind_named(statement, value->pointer);
        return SQLITE_OK;
    }
}

sqlite3_stmt *store_query_values(struct store *store, const char *sql, const struct sql_value *values)
{
    if (store->failed)
        return NULL;
    sqlite3_stmt *statement;
    uint32_t index = index_map_get(&store->statements_by_sql, (uintptr_t)sql);
    if (index != NO_INDEX) {
        statement = store->statements.items[index];
        sqlite3_reset(statement);
        sqlite3_clear_bindings(statement);
    } else {
        if (!store_check(store, sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL)))
            return NULL;
        index_map_put(&store->statements_by_sql, (uintptr_t)sql, (uint32_t)store->statements.count);
        ARRAY_PUSH(&store->statements, statement);
    }
    for (int i = 0; values[i].kind != SQL_END; i++)
        store_check(store, bind_value(statement, i + 1, &values[i]));
    return statement;
}

bool store_step(struct store *store, sqlite3_stmt *statement)
{
    if (store->failed)
        return false;
    int status = sqlite3_step(statement);
    return store_check(store, status) && status == SQLITE_ROW;
}

const char *store_column_text(sqlite3_stmt *row, int column)
{
    if (sqlite3_column_type(row, column) == SQLITE_NULL)
        return "";
    return must((void *)sqlite3_column_text(row, column));
}

static json_t *column_json(sqlite3_stmt *row, int column, const char *form)
{
    int type = sqlite3_column_type(row, column);
    json_t *value = NULL;
    if (type == SQLITE_INTEGER && !strcmp(form, ":bool"))
        value = json_boolean(sqlite3_column_int64(row, column));
    else if (type == SQLITE_INTEGER)
        value = json_integer(sqlite3_column_int64(row, column));
    else if (type == SQLITE_FLOAT)
        value = json_real(sqlite3_column_double(row, column));
    else if (type == SQLITE_TEXT && !strcmp(form, ":json"))
        value = json_loads(store_column_text(row, column), JSON_DECODE_ANY, NULL);
    else if (type != SQLITE_NULL)
        value = json_text(store_column_text(row, column));
    return value ? value : json_null();
}

json_t *store_row_json(sqlite3_stmt *row)
{
    json_t *object = json_object();
    for (int column = 0; column < sqlite3_column_count(row); column++) {
        const char *name = must((void *)sqlite3_column_name(row, column)), *form = name + strlen(name);
        if (text_ends_with(name, ":bool") || text_ends_with(name, ":json"))
            form = strrchr(name, ':');
        json_object_setn_new(object, name, (size_t)(form - name), column_json(row, column, form));
    }
    return object;
}

int64_t store_first_integer(struct store *store, sqlite3_stmt *statement)
{
    if (!store_step(store, statement))
        return 0;
    int64_t value = sqlite3_column_int64(statement, 0);
    store_check(store, sqlite3_reset(statement));
    return value;
}

json_t *store_first_row(struct store *store, sqlite3_stmt *statement)
{
    if (!store_step(store, statement))
        return NULL;
    json_t *row = store_row_json(statement);
    store_check(store, sqlite3_reset(statement));
    return row;
}

json_t *store_all_rows(struct store *store, sqlite3_stmt *statement)
{
    json_t *rows = json_array();
    while (store_step(store, statement))
        json_array_append_new(rows, store_row_json(statement));
    return rows;
}
