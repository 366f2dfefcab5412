/* What no runtime here sends: 32-bit layouts, old and future versions, short payloads; and the order of a stream. */
#include "tests/unit/support.h"

#include "proto/gc_stream.h"
#include "tests/unit/trace_builder.h"

/* `widths` has a digit for each value's bytes, or 'p' for a pointer. */
static struct buffer payload_of(unsigned pointer_size, const char *widths, const uint64_t *values)
{
    struct buffer payload = {0};
    for (; *widths; widths++)
        buffer_put(&payload, values++, *widths == 'p' ? pointer_size : (size_t)(*widths - '0'));
    return payload;
}

/* Checks the fields, and that every shorter payload is refused and a longer one reads the same. */
static void check(enum gc_event_kind kind, uint8_t version, uint8_t pointer_size, const char *widths,
                  const uint64_t *values, const char *expected)
{
    struct buffer payload = payload_of(pointer_size, widths, values);
    size_t size = payload.count;
    buffer_put_u64(&payload, random_u64());
    for (size_t length = 0; length <= payload.count; length++) {
        struct gc_raw_event raw = {kind, version, pointer_size, .payload = cursor_over(payload.items, length)};
        struct gc_event event;
        require(gc_event_decode(&raw, &event) == (length >= size));
        if (length < size)
            continue;
        json_t *json = gc_event_json(&event);
        char *text = json_dumps(json, JSON_COMPACT);
        for (char *quote = text; (quote = strchr(quote, '"'));)
            *quote = '\'';
        assert_contains(text, expected);
        free(text);
        json_decref(json);
    }
    ARRAY_FREE(&payload);
}

#define VALUES(...) ((const uint64_t[]){__VA_ARGS__})

static void test_versions(void **state)
{
    (void)state;
    check(GC_START, 0, 8, "44", VALUES(7, 4), "'number':7,'reason':'large_allocation'}");
    check(GC_START, 1, 8, "44442", VALUES(7, 2, 99, 1, 0), "'generation':2,'reason':'unknown_99','kind':'background'");
    check(GC_START, 9, 8, "444428", VALUES(7, 2, 1, 0, 0, 5), "'client_sequence':5}");
    check(GC_END, 0, 8, "42", VALUES(7, 1), "'number':7,'generation':1}");
    check(GC_SUSPEND_BEGIN, 0, 8, "2", VALUES(6), "'reason':'gc_preparation'}");
    check(GC_SUSPEND_BEGIN, 1, 8, "442", VALUES(0, UINT32_MAX, 0), "'reason':'other','count':-1");
    check(GC_TERMINATE_THREAD, 1, 8, "2", VALUES(3), "'event':'GCTerminateConcurrentThread'");
    check(GC_HEAP_STATS, 1, 8, "88888888884442", VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14),
          "'handles':13,'runtime_instance':14}");
    check(GC_HEAP_STATS, 2, 8, "8888888888444288", VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16),
          "'runtime_instance':14,'poh_bytes':15,'poh_promoted':16}");
    check(GC_GLOBAL_HISTORY, 4, 8, "84444424444444", VALUES(1, 1, 2, 0, 1, 3, 0, 3, 50, 0, 4, 2, 10, 20),
          "'conditions':['high_memory'],'phases_us':[10,20]}");
    check(GC_SETTINGS, 0, 8, "88888442", VALUES(1, 2, 3, 4, 5, 90, 9, 0),
          "'high_memory_percent':90,'flags':['concurrent','hard_limit_configured']");
}

static void test_both_pointer_sizes(void **state)
{
    (void)state;
    for (uint8_t size = 4; size <= 8; size += 4) {
        check(GC_GENERATION_RANGE, 0, size, "1p882", VALUES(3, 0xf000, 5, 6, 0),
              "'generation':3,'address':'0xf000','used_bytes':5,'reserved_bytes':6");
        check(GC_PINNED_OBJECT, 0, size, "pp82222", VALUES(1, 2, 24, 'A', '\033', 0, 9),
              "'address':'0x2','bytes':24,'type':'A\\\\x1b','runtime_instance':9");
        check(GC_ALLOCATION_TICK, 4, size, "4428p224p8", VALUES(1, 2, 0, 5, 0x10, 'B', 0, 3, 0x20, 48),
              "'kind':'pinned','runtime_instance':0,'bytes':5,'type_id':'0x10','type':'B','heap':3,'address':'0x20',"
              "'object_bytes':48");
        check(GC_FIT_BUCKETS, 0, size, "228244p44p", VALUES(0, 0, 30, 2, 1, 2, 10, 3, 4, 20),
              "'buckets':[{'index':1,'count':2,'bytes':10},{'index':3,'count':4,'bytes':20}]");
        check(GC_HEAP_HISTORY, 3, size, "2pppppp444444p4pppppppppp",
              VALUES(0, 1, 2, 3, 4, 5, 6, 7, 0, 0, 0x80000002, 0, 1, 8, 1, 10, 11, 12, 13, 14, 15, 16, 17, 18,
                     UINT64_MAX),
              "'compaction':'fragmented','expansion':null,'heap':1,'extra_gen0_committed':8,'generations':[{"
              "'bytes_before':10,'free_list_before':11,'free_objects_before':12,'bytes_after':13,'free_list_after':14,"
              "'free_objects_after':15,'bytes_in':16,'pinned_survived':17,'other_survived':18,'budget':-1}]");
    }
    const char *compaction = "[{'plan_us':1,'compact_us':2,'relocate_us':3,'references':4,'null_references':5}]";
    check(GC_LOH_COMPACTION, 0, 4, "22444pp", VALUES(0, 1, 1, 2, 3, 4, 5), compaction);
    check(GC_LOH_COMPACTION, 0, 8, "224444pp", VALUES(0, 1, 1, 2, 3, 99, 4, 5), compaction);
}

static void note_event(void *notes, const struct gc_raw_event *event)
{
    buffer_printf(notes, "%d@%lld ", (int)event->kind, (long long)event->ns);
}

static void test_a_stream_comes_out_in_time_order_with_its_losses(void **state)
{
    (void)state;
    struct trace_builder trace = {.framing = 4, .pointer_size = 4};
    build_header(&trace);
    build_definition(&trace, 1, "Microsoft-Windows-DotNETRuntime", 1, 2);
    build_definition(&trace, 2, "Microsoft-Windows-DotNETRuntime", 2, 1);
    build_definition(&trace, 3, "Microsoft-DotNETCore-EventPipe", 1, 0);
    const struct built_event events[] = {
        {2, 1, .thread = 7, .ticks = BUILT_START_TICKS + 30, .payload = "x", .size = 1},
        {1, 1, .thread = 8, .ticks = BUILT_START_TICKS + 20, .payload = "y", .size = 1},
        {3, 5, .thread = 8, .ticks = BUILT_START_TICKS + 40, .payload = "z", .size = 1}};
    build_events(&trace, events, COUNT_OF(events));

    struct gc_log_writer log = {0};
    struct gc_stream stream = {.sink = gc_log_add, .context = &log};
    struct nettrace *reader = nettrace_new(gc_stream_handler(&stream));
    struct cursor bytes = cursor_over(trace.bytes.items, trace.bytes.count);
    struct error error;
    assert_succeeds(nettrace_feed(reader, &bytes, &error), error);
    gc_stream_close(&stream, reader);
    gc_log_pack(&log);

    struct buffer copy = {0}, notes = {0};
    json_t *json = gc_log_to_json(cursor_over(log.frames.items, log.frames.count));
    gc_log_from_json(json, &copy);
    assert_succeeds(gc_log_replay(cursor_over(copy.items, copy.count), note_event, &notes, &error), error);
    assert_string_equal(notes.items, "27@0 1@20 2@30 29@40 28@40 ");
    copy.items[copy.count / 2] ^= 1;
    assert_false(gc_log_replay(cursor_over(copy.items, copy.count), note_event, &notes, &error));

    json_decref(json);
    ARRAY_FREE(&copy);
    ARRAY_FREE(&notes);
    ARRAY_FREE(&trace.bytes);
    gc_log_writer_free(&log);
    nettrace_free(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_versions),
        cmocka_unit_test(test_both_pointer_sizes),
        cmocka_unit_test(test_a_stream_comes_out_in_time_order_with_its_losses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
