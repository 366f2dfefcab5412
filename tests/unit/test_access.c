/* Whose rows a reader shows, in every table that the schema has. */
#include "tests/unit/support.h"

#include "base/buffer.h"
#include "store/store.h"

#define OWNER 1001
#define STRANGER 1002
#define NEWCOMER 1003

struct fixture {
    char *folder, *path;
    struct store *writer, *reader;
    json_t *tables;
};

static int64_t integer_of(struct store *store, const char *sql)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL) != SQLITE_OK || sqlite3_step(statement) != SQLITE_ROW)
        fail_msg("%s: %s", sql, sqlite3_errmsg(store->db));
    int64_t value = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return value;
}

/* Every number in the row is the uid, so it refers to that user's row in any other table. */
static void insert_row(struct store *writer, const char *table, int uid)
{
    struct buffer text = {0};
    for (sqlite3_stmt *row = store_query(writer, "SELECT type FROM pragma_table_info(?)", SQL_TEXT(table));
         store_step(writer, row);) {
        if (!text.count)
            buffer_printf(&text, "INSERT INTO \"%s\" VALUES (", table);
        else
            buffer_printf(&text, ", ");
        buffer_printf(&text, strcmp(store_column_text(row, 0), "TEXT") != 0 ? "%d" : "'secret%d'", uid);
    }
    buffer_printf(&text, ")");
    char *sql = buffer_take_string(&text);
    assert_succeeds(store_script(writer, sql), writer->error);
    free(sql);
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = xcalloc(1, sizeof *fixture);
    struct error error;
    fixture->folder = make_scratch_folder();
    fixture->path = xasprintf("%s/" STORE_FILE_NAME, fixture->folder);
    struct store *writer = fixture->writer = store_open_writer(fixture->path, &error);
    assert_succeeds(writer, error);
    store_script(writer, "PRAGMA foreign_keys = OFF; PRAGMA ignore_check_constraints = ON; PRAGMA synchronous = OFF;"
                         "CREATE TABLE later_detail (snapshot INTEGER PRIMARY KEY REFERENCES snapshot, note TEXT);"
                         "CREATE TABLE later_ownerless (note TEXT);"
                         "CREATE VIEW later_view AS SELECT label, name FROM snapshot s JOIN process p"
                         " ON p.id = s.process");
    fixture->tables =
        store_rows(writer, "SELECT name, name IN (SELECT s.name FROM sqlite_schema s, pragma_table_info(s.name) c"
                           " WHERE c.name = 'uid' UNION SELECT s.name FROM sqlite_schema s,"
                           " pragma_foreign_key_list(s.name)) AS owned"
                           " FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'");
    size_t index;
    const json_t *table;
    json_array_foreach(fixture->tables, index, table) {
        insert_row(writer, json_string_at(table, "name"), OWNER);
        insert_row(writer, json_string_at(table, "name"), STRANGER);
    }
    assert_succeeds(fixture->reader = store_open_reader(fixture->path, &error), error);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    store_close(fixture->reader);
    store_close(fixture->writer);
    json_decref(fixture->tables);
    remove_scratch_folder(fixture->folder);
    free(fixture->path);
    free(fixture);
    return 0;
}

static void begin_as(struct fixture *fixture, struct caller caller)
{
    fixture->reader->caller = caller;
    store_begin(fixture->reader);
}

static void end(struct fixture *fixture)
{
    struct error error;
    assert_succeeds(store_end(fixture->reader, &error), error);
}

/* Checks the count of the rows, and that none holds what the stranger's do unless all are seen. */
static void expect_rows(struct store *store, const char *table, int64_t expected)
{
    char *count = xasprintf("SELECT count(*) FROM \"%s\"", table), *all = xasprintf("SELECT * FROM \"%s\"", table);
    if (integer_of(store, count) != expected)
        fail_msg("uid %u sees %ld rows of %s", store->caller.uid, integer_of(store, count), table);
    sqlite3_stmt *rows = NULL;
    store_check(store, sqlite3_prepare_v2(store->db, all, -1, &rows, NULL));
    int64_t seen = 0;
    for (; store_step(store, rows); seen++)
        require(store->caller.is_admin || !strstr(store_column_text(rows, 0), "1002"));
    assert_int_equal(seen, expected);
    sqlite3_finalize(rows);
    free(count);
    free(all);
}

static void each_caller_sees_their_own_rows_of_every_table(void **state)
{
    struct fixture *fixture = *state;
    const struct caller callers[] = {{.uid = OWNER}, CALLER_DAEMON, {.uid = NEWCOMER}, {.uid = 0}};
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        begin_as(fixture, callers[i]);
        int64_t own = callers[i].is_admin ? 2 : callers[i].uid == OWNER;
        size_t index;
        const json_t *table;
        json_array_foreach(fixture->tables, index, table) {
            int64_t expected = callers[i].is_admin || json_int_at(table, "owned") ? own : 0;
            expect_rows(fixture->reader, json_string_at(table, "name"), expected);
        }
        expect_rows(fixture->reader, "later_view", own);
        end(fixture);
    }
}

static void an_unpublished_snapshot_is_seen_by_no_one(void **state)
{
    struct fixture *fixture = *state;
    store_run(fixture->writer, "UPDATE snapshot SET published = 0");
    begin_as(fixture, CALLER_DAEMON);
    expect_rows(fixture->reader, "snapshot", 0);
    end(fixture);
}

static void a_reused_id_does_not_keep_its_old_owner(void **state)
{
    struct fixture *fixture = *state;
    for (int64_t expected = 1; expected >= 0; expected--) {
        begin_as(fixture, (struct caller){.uid = OWNER});
        assert_int_equal(integer_of(fixture->reader, "SELECT count(*) FROM chunk WHERE snapshot = 1001"), expected);
        end(fixture);
        store_run(fixture->writer, "UPDATE snapshot SET uid = ?", SQL_INT(STRANGER));
    }
}

static void nothing_but_reading_is_allowed(void **state)
{
    struct fixture *fixture = *state;
    static const char *const statements[] = {
        "DELETE FROM snapshot",
        "UPDATE main.snapshot SET uid = 1001",
        "UPDATE sqlite_master SET sql = ''",
        "DROP VIEW later_view",
        "CREATE TEMP TABLE mine (x)",
        "ATTACH ':memory:' AS other",
        "PRAGMA query_only = OFF",
        "VACUUM INTO ':memory:'",
        "SELECT load_extension('absent')",
    };
    begin_as(fixture, (struct caller){.uid = OWNER});
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        if (sqlite3_exec(fixture->reader->db, statements[i], NULL, NULL, NULL) == SQLITE_OK)
            fail_msg("%s was allowed", statements[i]);
    assert_int_equal(sqlite3_exec(fixture->reader->db, "SELECT label FROM main.snapshot", NULL, NULL, NULL),
                     SQLITE_AUTH);
    end(fixture);
}

#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    json_init();
    const struct CMUnitTest tests[] = {
        WITH_STORE(each_caller_sees_their_own_rows_of_every_table),
        WITH_STORE(an_unpublished_snapshot_is_seen_by_no_one),
        WITH_STORE(a_reused_id_does_not_keep_its_old_owner),
        WITH_STORE(nothing_but_reading_is_allowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
