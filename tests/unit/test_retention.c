#include <string.h>

#include "base/units.h"
#include "store/retention.h"
#include "store/snapshots.h"
#include "tests/unit/support.h"

#define HOUR 3600000LL
#define NOW (1000 * HOUR)
#define GRAPH_BYTES (64 * KIB)
#define COUNT_WHERE(store, condition) store_integer(store, "SELECT count(*) FROM snapshot WHERE " condition)

static char *folder;

static int open_store(void **state)
{
    folder = make_scratch_folder();
    char *path = xasprintf("%s/" STORE_FILE_NAME, folder);
    struct error error;
    assert_succeeds(*state = store_open_writer(path, &error), error);
    store_begin(*state);
    free(path);
    return 0;
}

static int close_store(void **state)
{
    struct error error;
    assert_succeeds(store_end(*state, &error), error);
    store_close(*state);
    remove_scratch_folder(folder);
    return 0;
}

/* Analysed snapshots of one process, an hour apart, each with a graph and 8 KiB of summary. */
static void add_series(struct store *store, int pid, int count, int64_t last_ms)
{
    static const uint8_t graph[GRAPH_BYTES];
    json_t *process = json_pack("{si si si ss ss ss}", "uid", 0, "pid", pid, "start_ticks", 1, "boot_id", "b", "cookie",
                                "c", "name", "App");
    for (int i = count - 1; i >= 0; i--) {
        int64_t id = snapshot_begin(store, process, false);
        snapshot_add_chunk(store, id, 1, cursor_over(graph, sizeof graph));
        json_t *facts = json_pack("{sI}", "time_ms", (json_int_t)(last_ms - i * HOUR));
        snapshot_publish(store, id, facts, &(struct type_table){0});
        store_run(store, "INSERT INTO analysis (snapshot, routes) VALUES (?, zeroblob(8192))", SQL_INT(id));
        json_decref(facts);
    }
    json_decref(process);
}

static int64_t prune(struct store *store, int64_t limit_bytes)
{
    json_t *result = retention_prune(store, limit_bytes, NOW, false);
    int64_t bytes = json_int_at(result, "bytes_after");
    json_decref(result);
    return bytes;
}

static void graphs_are_thinned_by_age_and_summaries_stay(void **state)
{
    struct store *store = *state;
    add_series(store, 1, 100, NOW);
    assert_in_range(prune(store, 2 * MIB), 2 * MIB - 2 * GRAPH_BYTES, 2 * MIB);
    assert_int_equal(COUNT_WHERE(store, "1"), 100);
    assert_int_equal(COUNT_WHERE(store, "graph_bytes AND id IN (1, 100)"), 2);
    int64_t older = COUNT_WHERE(store, "graph_bytes AND id <= 50");
    assert_true(older >= 2 && COUNT_WHERE(store, "graph_bytes AND id > 50") > 2 * older);
}

static void summaries_are_thinned_before_the_first_graph_goes(void **state)
{
    struct store *store = *state;
    add_series(store, 1, 200, NOW);
    assert_true(prune(store, MIB) <= MIB);
    assert_in_range(COUNT_WHERE(store, "1"), FEWEST_THINNED_SNAPSHOTS, 199);
    assert_int_equal(COUNT_WHERE(store, "graph_bytes"), 2);
    assert_int_equal(COUNT_WHERE(store, "graph_bytes AND id IN (1, 200)"), 2);
}

static void then_the_longest_unused_goes(void **state)
{
    struct store *store = *state;
    add_series(store, 1, 2, NOW);
    add_series(store, 2, 2, NOW - 100 * HOUR);
    add_series(store, 3, 2, NOW);
    store_script(store, "INSERT INTO recording (id, uid, time_ms, running, allocations, detail, name)"
                        " VALUES (1, 0, 1, 0, 0, 0, 'ended'), (2, 0, 1, 1, 0, 0, 'running');"
                        "INSERT INTO recording_chunk (recording, bytes) VALUES (1, zeroblob(65536))");
    prune(store, prune(store, INT64_MAX) - 5 * GRAPH_BYTES / 2);
    assert_int_equal(store_integer(store, "SELECT sum(id) FROM recording"), 2);
    assert_int_equal(COUNT_WHERE(store, "graph_bytes IS NULL AND id IN (3, 4)"), 2);
    assert_int_equal(COUNT_WHERE(store, "graph_bytes"), 4);
}

static void what_is_protected_outlasts_any_limit(void **state)
{
    struct store *store = *state;
    add_series(store, 1, 10, NOW);
    store_script(store, "UPDATE snapshot SET pinned = 1 WHERE id = 3; UPDATE snapshot SET label = 'x' WHERE id = 5;"
                        "DELETE FROM analysis WHERE snapshot = 7");
    prune(store, 0);
    assert_int_equal(COUNT_WHERE(store, "1"), 4);
    assert_int_equal(COUNT_WHERE(store, "graph_bytes AND id IN (3, 5, 7, 10)"), 4);
    assert_int_equal(retention_protected_bytes(store), 2 * (GRAPH_BYTES + 8192));
}

static void a_graph_larger_than_the_limit_spares_the_history(void **state)
{
    struct store *store = *state;
    add_series(store, 1, 40, NOW);
    store_script(store, "UPDATE chunk SET bytes = zeroblob(5 << 20) WHERE snapshot = 40");
    prune(store, 4 * MIB);
    assert_int_equal(COUNT_WHERE(store, "1"), 40);
    assert_int_equal(COUNT_WHERE(store, "graph_bytes"), 1);
}

static void a_backlog_of_analyses_costs_no_summary(void **state)
{
    struct store *store = *state;
    add_series(store, 1, 50, NOW);
    store_script(store, "DELETE FROM analysis WHERE snapshot > 20");
    assert_true(prune(store, MIB) > MIB);
    assert_int_equal(COUNT_WHERE(store, "1"), 50);
    assert_int_equal(COUNT_WHERE(store, "graph_bytes"), 31);
}

static void reading_a_large_file_costs_no_graph(void **state)
{
    struct store *store = *state;
    add_series(store, 1, 10, NOW);
    json_t *process = json_pack("{si ss}", "uid", 0, "name", "File");
    store_run(store, "INSERT INTO chunk (snapshot, kind, bytes) VALUES (?, 1, zeroblob(4 << 20))",
              SQL_INT(snapshot_begin(store, process, true)));
    json_decref(process);
    prune(store, MIB);
    assert_int_equal(COUNT_WHERE(store, "graph_bytes"), 10);
}

static void a_dry_run_foretells_the_real_one(void **state)
{
    struct store *store = *state;
    for (int pid = 1; pid <= 5; pid++)
        add_series(store, pid, 1 + (int)random_below(60), NOW - (int64_t)random_below(500) * HOUR);
    for (int64_t limit = prune(store, INT64_MAX) / 2; limit > 400 * KIB; limit = limit * 2 / 3) {
        json_t *foretold = retention_prune(store, limit, NOW, true), *done = retention_prune(store, limit, NOW, false);
        assert_true(json_array_size(json_object_get(done, "removed")) > 0);
        assert_true(json_equal(foretold, done));
        assert_true(json_int_at(done, "bytes_after") <= limit);
        json_decref(foretold);
        json_decref(done);
    }
}

#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, open_store, close_store)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(graphs_are_thinned_by_age_and_summaries_stay),
        STORE_TEST(summaries_are_thinned_before_the_first_graph_goes),
        STORE_TEST(then_the_longest_unused_goes),
        STORE_TEST(what_is_protected_outlasts_any_limit),
        STORE_TEST(a_graph_larger_than_the_limit_spares_the_history),
        STORE_TEST(a_backlog_of_analyses_costs_no_summary),
        STORE_TEST(reading_a_large_file_costs_no_graph),
        STORE_TEST(a_dry_run_foretells_the_real_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
