/* Collections, pauses and findings from events whose times and sizes are known. */
#include "tests/unit/support.h"

#include "daemon/worker/gc/census.h"
#include "daemon/worker/gc/collection_json.h"
#include "daemon/worker/gc/summary.h"

#define MS 1000000

static struct gc_summary summary;
static json_t *rows, *result;
static uint64_t thread;

static void take_collection(void *context, struct gc_collection *collection)
{
    (void)context;
    json_array_append_new(rows, gc_collection_json(collection));
}

static int set_up(void **state)
{
    (void)state;
    gc_summary_init(&summary, take_collection, NULL);
    rows = json_array();
    result = NULL;
    thread = 1;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    gc_summary_free(&summary);
    json_decref(rows);
    json_decref(result);
    return 0;
}

static void add_payload(int64_t ms, enum gc_event_kind kind, uint8_t version, const void *payload, size_t size)
{
    struct gc_event event;
    gc_summary_add(&summary, &(struct gc_raw_event){kind, version, 4, thread, ms * MS, cursor_over(payload, size)},
                   &event);
}

/* For an event that opens with 32-bit fields. The rest are zeros. */
#define ADD(ms, kind, version, ...) add_payload(ms, kind, version, (uint32_t[32]){__VA_ARGS__}, 32 * sizeof(uint32_t))

static void suspend(int64_t ms, uint32_t reason)
{
    ADD(ms, GC_SUSPEND_BEGIN, 1, reason);
    ADD(ms + 1, GC_SUSPEND_END, 1, 0);
}

static void resume(int64_t ms)
{
    ADD(ms, GC_RESTART_BEGIN, 1, 0);
    ADD(ms, GC_RESTART_END, 1, 0);
}

/* Each heap has `generations` of 1 MiB, but the first heap's gen2 has `gen2_mib`. */
static void finish(int64_t ms, uint32_t number, uint32_t generation, bool concurrent, uint32_t heaps,
                   uint32_t generations, uint32_t gen2_mib)
{
    ADD(ms, GC_GLOBAL_HISTORY, 2, 0, 0, heaps, generation, 0, 0, concurrent);
    for (uint32_t heap = 0; heap < heaps; heap++) {
        struct buffer history = {0};
        buffer_put_u16(&history, 0);
        buffer_put(&history, (uint32_t[14]){[11] = heap, [13] = generations}, 14 * sizeof(uint32_t));
        for (uint32_t i = 0; i < generations; i++) {
            uint32_t bytes = (i == GEN2 && !heap ? gen2_mib : 1) << 20;
            buffer_put(&history, (uint32_t[10]){[0] = bytes, [3] = bytes}, 10 * sizeof(uint32_t));
        }
        add_payload(ms, GC_HEAP_HISTORY, 3, history.items, history.count);
        ARRAY_FREE(&history);
    }
    ADD(ms, GC_END, 1, number, generation);
    ADD(ms, GC_HEAP_STATS, 1, 0);
}

static void blocking(int64_t ms, int64_t pause_ms, uint32_t number, uint32_t generation, uint32_t reason, uint32_t kind)
{
    suspend(ms, SUSPENDED_FOR_GC);
    ADD(ms + 1, GC_START, 1, number, generation, reason, kind);
    finish(ms + pause_ms, number, generation, false, 1, 4, 1);
    resume(ms + pause_ms);
}

static void assert_row(size_t index, int64_t number, int64_t pause_ms, int64_t inside)
{
    const json_t *row = json_array_get(rows, index);
    assert_int_equal(json_int_at(row, "number"), number);
    assert_float_equal(json_number_at(row, "pause_ms"), pause_ms, 1e-6);
    assert_int_equal(json_int_at(row, "inside"), inside);
    assert_true(json_bool_at(row, "complete"));
}

static double total(const char *key)
{
    if (!result)
        result = gc_summary_finish(&summary);
    return json_number_at(json_object_get(result, "summary"), key);
}

static void test_a_background_collection_is_charged_only_its_own_pauses(void **state)
{
    (void)state;
    suspend(10, SUSPENDED_FOR_GC);
    ADD(11, GC_START, 1, 1, GEN2, 0, KIND_BACKGROUND);
    ADD(12, GC_START, 1, 2, GEN1, 0, KIND_BLOCKING);
    finish(20, 2, GEN1, false, 1, 4, 1);
    resume(21);
    blocking(30, 5, 3, GEN0, 0, KIND_FOREGROUND);
    suspend(40, 0); /* a profiler's */
    resume(49);
    suspend(50, SUSPENDED_TO_PREPARE_GC);
    resume(54);
    finish(100, 1, GEN2, true, 1, 4, 1);

    assert_int_equal(json_array_size(rows), 3);
    assert_row(0, 2, 8, 1);
    assert_row(1, 3, 5, 1);
    assert_row(2, 1, 2 + 1 + 4, 0);
    assert_float_equal(total("pauses"), 3, 0);
    assert_float_equal(total("pause_ms"), 20, 0);
    assert_float_equal(total("paused_percent"), 20, 0);
}

static void test_a_thread_that_waits_its_turn_adds_no_pause(void **state)
{
    (void)state;
    suspend(10, SUSPENDED_FOR_GC);
    ADD(11, GC_START, 1, 1, GEN0);
    thread = 2;
    ADD(12, GC_SUSPEND_BEGIN, 1, SUSPENDED_FOR_GC);
    thread = 1;
    finish(20, 1, GEN0, false, 1, 4, 1);
    resume(20);
    thread = 2;
    ADD(21, GC_SUSPEND_END, 1, 0);
    ADD(21, GC_START, 1, 2, GEN0);
    finish(23, 2, GEN0, false, 1, 4, 1);
    resume(23);
    assert_row(0, 1, 10, 0);
    assert_row(1, 2, 3, 0);
}

static void test_percentiles_leave_out_our_collections_and_the_gap_is_marked(void **state)
{
    (void)state;
    ADD(0, GC_STREAM_BEGIN, 0, 0);
    for (uint32_t i = 1; i <= 100; i++)
        blocking(200 * (int64_t)i, i, i, GEN0, 0, KIND_BLOCKING);
    ADD(30000, GC_STREAM_END, 0, 0);
    ADD(30100, GC_STREAM_BEGIN, 0, 0, 0, 1);
    blocking(30200, 900, 101, GEN2, REASON_INDUCED, KIND_BLOCKING);
    ADD(32000, GC_STREAM_END, 0, 0);
    ADD(33000, GC_STREAM_BEGIN, 0, 0);
    suspend(34000, SUSPENDED_FOR_GC);
    ADD(34001, GC_START, 1, 103, GEN0);
    ADD(34002, GC_EVENTS_LOST, 0, 12);

    assert_float_equal(total("pause_p50_ms"), 50, 0);
    assert_float_equal(total("pause_p99_ms"), 99, 0);
    assert_float_equal(total("pause_max_ms"), 100, 0);
    assert_float_equal(total("unrecorded_collections"), 1, 0);
    assert_float_equal(total("lost_events"), 12, 0);
    assert_true(json_bool_at(json_array_get(rows, 100), "ours"));
    assert_false(json_bool_at(json_array_get(rows, 101), "complete"));
    assert_int_equal(json_array_size(json_object_get(result, "findings")), 1);
    assert_string_equal(json_string_at(json_array_get(json_object_get(result, "findings"), 0), "kind"), "time_in_gc");
    json_t *gaps = json_pack("[{sf sf}]", "from_ms", 30000.0, "to_ms", 33000.0);
    assert_true(json_equal(json_object_get(result, "gaps"), gaps));
    json_decref(gaps);
}

static void test_a_sixth_generation_and_unbalanced_heaps(void **state)
{
    (void)state;
    ADD(1000, GC_START, 1, 1, GEN2);
    finish(1001, 1, GEN2, false, 4, 6, 100);
    assert_float_equal(total("collections"), 1, 0);
    const json_t *row = json_array_get(rows, 0), *generations = json_object_get(row, "generations");
    assert_int_equal(json_array_size(json_object_get(row, "heaps")), 4);
    assert_int_equal(json_int_at(json_array_get(generations, GEN2), "bytes_after"), 103 * MIB);
    assert_string_equal(json_string_at(json_array_get(generations, 5), "name"), "unknown_5");
    assert_contains(json_string_or(json_array_get(json_object_get(result, "findings"), 0), "text", ""),
                    "The largest of 4 heaps holds 105 MiB, and the others 6.0 MiB");
}

/* Whatever the order, each start gives one collection, and nothing leaks. */
static void test_events_in_any_order(void **state)
{
    (void)state;
    size_t starts = 0;
    for (int64_t i = 0; i < 100000; i++) {
        uint32_t payload[80];
        for (size_t n = 0; n < COUNT_OF(payload); n++)
            payload[n] = random_below(2) ? 0 : (uint32_t)(random_below(300) ? random_below(3) : random_u64());
        enum gc_event_kind kind = (enum gc_event_kind)(1 + random_below(GC_EVENT_KIND_COUNT - 1));
        thread = random_below(2);
        starts += kind == GC_START;
        add_payload(i - (int64_t)random_below(3), kind, (uint8_t)random_below(5), payload, sizeof payload);
    }
    assert_float_equal(total("collections"), starts, 0);
    assert_int_equal(json_array_size(rows), starts);
}

static void test_a_census_places_every_object(void **state)
{
    (void)state;
    enum {
        TYPES = 3,
        RANGES = 50,
        OUTSIDE = 5,
        SPAN = 1 << 20
    };
    struct census census = {0};
    for (uint64_t i = RANGES; i--;)
        ARRAY_PUSH(&census.ranges, (struct generation_range){i % OUTSIDE, (i + 1) * SPAN, SPAN / 2, SPAN});
    int64_t bytes[OUTSIDE + 1][TYPES] = {0};
    for (int i = 0; i < 200000; i++) {
        uint64_t address = random_below((RANGES + 2ULL) * SPAN), size = 24 + random_below(100), range = address / SPAN;
        uint32_t type = (uint32_t)random_below(TYPES);
        census_add_object(&census, address, size, type);
        bytes[range && range <= RANGES && address % SPAN < SPAN / 2 ? (range - 1) % OUTSIDE : OUTSIDE][type] +=
            (int64_t)size;
    }
    result = census_totals_json(&census, TYPES, OUTSIDE);
    assert_int_equal(json_array_size(result), (OUTSIDE + 1) * TYPES);
    size_t index;
    const json_t *row;
    json_array_foreach(result, index, row)
        assert_int_equal(json_int_at(row, "bytes"), bytes[json_int_at(row, "generation")][json_int_at(row, "slot")]);
    census_free(&census);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_background_collection_is_charged_only_its_own_pauses),
        TEST(test_a_thread_that_waits_its_turn_adds_no_pause),
        TEST(test_percentiles_leave_out_our_collections_and_the_gap_is_marked),
        TEST(test_a_sixth_generation_and_unbalanced_heaps),
        TEST(test_events_in_any_order),
        TEST(test_a_census_places_every_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
