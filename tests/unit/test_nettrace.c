#include "tests/unit/support.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "proto/nettrace.h"
#include "tests/unit/trace_builder.h"

#define RUNTIME "Microsoft-Windows-DotNETRuntime"
#define SAMPLE "../shared/samples/dotnet3.0-win-x64.nettrace.zip"

static const struct trace_builder every_framing[] = {
    {4, 8, false, {0}}, {4, 4, true, {0}}, {5, 8, false, {0}}, {6, 8, false, {0}}, {6, 4, true, {0}},
};

struct reading {
    bool sound, ended;
    struct error error;
    struct trace_header header;
    uint64_t lost, last_sequence_point;
    ARRAY(struct trace_event) events;
    struct buffer payloads;
};

static bool keep_event(void *context, const struct trace_event *event, struct error *error)
{
    (void)error;
    struct reading *reading = context;
    ARRAY_PUSH(&reading->events, *event);
    buffer_put(&reading->payloads, event->payload.next, event->payload.left);
    return true;
}

static void keep_sequence_point(void *context, uint64_t ticks)
{
    ((struct reading *)context)->last_sequence_point = ticks;
}

/* Offers the stream in random pieces of up to `longest_piece` bytes. */
static struct reading read_stream(const uint8_t *bytes, size_t size, size_t longest_piece)
{
    struct reading reading = {.sound = true};
    struct nettrace *reader = nettrace_new((struct trace_handler){keep_event, keep_sequence_point, &reading});
    struct cursor window = cursor_over(bytes, 0);
    for (size_t offered = 0; offered < size && reading.sound;) {
        size_t piece = 1 + random_below(MIN(longest_piece, size - offered));
        window.left += piece;
        offered += piece;
        reading.sound = nettrace_feed(reader, &window, &reading.error);
    }
    reading.ended = nettrace_ended(reader);
    reading.lost = nettrace_lost_events(reader);
    if (nettrace_header(reader))
        reading.header = *nettrace_header(reader);
    nettrace_free(reader);
    return reading;
}

static void forget(struct reading *reading)
{
    ARRAY_FREE(&reading->events);
    ARRAY_FREE(&reading->payloads);
}

static struct reading finish_and_read(struct trace_builder *trace)
{
    build_end(trace);
    struct reading reading = read_stream(trace->bytes.items, trace->bytes.count, 40);
    ARRAY_FREE(&trace->bytes);
    return reading;
}

static struct trace_builder begin(struct trace_builder trace)
{
    build_header(&trace);
    build_definition(&trace, 1, RUNTIME, 204, 3);
    build_definition(&trace, 2, RUNTIME "Rundown", 10, 0);
    build_definition(&trace, 300, "Other", 1, 1);
    return trace;
}

static void build_random_events(struct trace_builder *trace, struct built_event *events, size_t count)
{
    static const char filler[] = "the payloads are slices of this text";
    uint32_t sequences[3] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t thread = random_below(3);
        events[i] = (struct built_event){.metadata_id = (uint32_t[]){1, 2, 300}[random_below(3)],
                                         .sequence = ++sequences[thread],
                                         .thread = 70000 + thread,
                                         .ticks = random_u64() >> random_below(64),
                                         .label_list = (uint32_t)random_below(2),
                                         .sorted = random_below(2),
                                         .payload = filler + random_below(20),
                                         .size = (uint32_t)random_below(6)};
    }
    for (size_t done = 0, block; done < count; done += block) {
        block = 1 + random_below(count - done);
        build_events(trace, events + done, block);
        build_block(trace, "StackBlock", 5, "\1\0\0\0\0\0\0\0", 8);
        build_block(trace, "FutureBlock", 99, "abc", 3);
    }
}

static void events_come_out_as_they_went_in(void **state)
{
    (void)state;
    for (size_t round = 0; round < 100; round++) {
        struct trace_builder trace = begin(every_framing[round % COUNT_OF(every_framing)]);
        struct built_event events[60];
        build_random_events(&trace, events, COUNT_OF(events));
        struct reading reading = finish_and_read(&trace);
        assert_succeeds(reading.sound, reading.error);
        require(reading.ended && !reading.lost && reading.events.count == COUNT_OF(events));
        assert_int_equal(reading.header.pointer_size, trace.pointer_size);
        assert_int_equal(reading.header.start_wall_ms, BUILT_START_WALL_MS);
        assert_int_equal(reading.header.processors, 8);
        const uint8_t *payload = reading.payloads.items;
        const struct built_event *sent = events;
        ARRAY_EACH(event, &reading.events) {
            assert_int_equal(event->provider, sent->metadata_id == 1   ? PROVIDER_RUNTIME
                                              : sent->metadata_id == 2 ? PROVIDER_RUNDOWN
                                                                       : PROVIDER_OTHER);
            assert_true(sent->metadata_id != 1 || (event->id == 204 && event->version == 3));
            assert_true(event->thread == sent->thread && event->capture_thread == sent->thread);
            assert_true(event->ticks == sent->ticks && event->sorted == sent->sorted && event->pid == BUILT_PID);
            assert_int_equal(event->payload.left, sent->size);
            assert_memory_equal(payload, sent->payload, sent->size);
            payload += sent++->size;
        }
        forget(&reading);
    }
}

static void losses_are_counted(void **state)
{
    (void)state;
    static const struct {
        uint32_t sequences[3], at_sequence_point;
        uint64_t lost;
    } cases[] = {
        {{1, 2, 3}, 3, 0},  {{1, 5, 6}, 6, 3}, {{3, 4, 5}, 5, 2},
        {{1, 2, 3}, 10, 7}, {{1, 2, 3}, 2, 0}, {{1, 2, 1}, 1, 0}, /* a new thread with an old id */
    };
    for (size_t i = 0; i < COUNT_OF(cases) * COUNT_OF(every_framing); i++) {
        struct trace_builder trace = begin(every_framing[i / COUNT_OF(cases)]);
        struct built_event events[4] = {[3] = {1, 1, .thread = 8}};
        for (size_t n = 0; n < 3; n++)
            events[n] = (struct built_event){1, cases[i % COUNT_OF(cases)].sequences[n], .thread = 7};
        build_events(&trace, events, 4);
        build_sequence_point(&trace, 55, 7, cases[i % COUNT_OF(cases)].at_sequence_point);
        struct reading reading = finish_and_read(&trace);
        assert_int_equal(reading.lost, cases[i % COUNT_OF(cases)].lost);
        assert_int_equal(reading.last_sequence_point, 55);
        forget(&reading);
    }
}

static void framing_6_names_threads_and_overrides_versions(void **state)
{
    (void)state;
    struct trace_builder trace = begin((struct trace_builder){6, 8, false, {0}});
    build_block(&trace, "", 6, "\11\0\7\1\2ab\2\52\3\143", 11);    /* thread 7 is 99 of process 42 */
    build_block(&trace, "", 8, "\1\0\0\0\1\0\0\0\11\4\212\5", 12); /* label list 1 says version 5 */
    build_events(&trace, (struct built_event[]){{1, 1, 7, .label_list = 1}, {1, 2, .thread = 7}}, 2);
    build_block(&trace, "", 7, "\7\4", 2); /* it ends, two events later */
    build_sequence_point(&trace, 1, 9, 0);
    build_events(&trace, &(struct built_event){1, 1, 7, .label_list = 1}, 1);
    struct reading reading = finish_and_read(&trace);
    require(reading.sound && reading.events.count == 3);
    const struct trace_event *events = reading.events.items;
    assert_true(events[0].thread == 99 && events[0].pid == 42 && events[0].version == 5);
    assert_true(events[1].version == 3 && events[2].version == 3 && events[2].pid == BUILT_PID);
    assert_int_equal(reading.lost, 2);
    forget(&reading);
}

static void cut_streams_never_end_and_damaged_ones_do_no_harm(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(every_framing); i++) {
        struct trace_builder trace = begin(every_framing[i]);
        struct built_event events[8];
        build_random_events(&trace, events, COUNT_OF(events));
        build_sequence_point(&trace, 1, 7, 0);
        build_end(&trace);
        for (size_t size = 1; size < trace.bytes.count; size++) {
            uint8_t *copy = xmemdup(trace.bytes.items, size);
            struct reading cut = read_stream(copy, size, size);
            assert_true(cut.sound && !cut.ended);
            copy[random_below(size)] ^= (uint8_t)(1 + random_below(255));
            struct reading damaged = read_stream(copy, size, size);
            assert_true(damaged.sound || *damaged.error.message);
            forget(&cut);
            forget(&damaged);
            free(copy);
        }
        ARRAY_FREE(&trace.bytes);
    }
}

static void assert_refused(struct reading reading, const char *cause)
{
    assert_false(reading.sound);
    assert_contains(reading.error.message, cause);
    forget(&reading);
}

static void refusals_name_their_cause(void **state)
{
    (void)state;
    assert_refused(read_stream((const uint8_t *)"PK\3", 3, 3), "not a NetTrace");
    assert_refused(read_stream((const uint8_t *)"Nettrace\0\0\0\0\7\0\0\0\0\0\0\0", 20, 3), "version 7");
    struct trace_builder trace = begin(every_framing[0]);
    build_events(&trace, &(struct built_event){.metadata_id = 77}, 1);
    assert_refused(finish_and_read(&trace), "never defined");
    trace = begin((struct trace_builder){.framing = 4, .pointer_size = 2});
    assert_refused(finish_and_read(&trace), "pointer size");
}

static void reads_a_trace_from_windows(void **state)
{
    (void)state;
    if (access(SAMPLE, R_OK) != 0)
        skip();
    FILE *unzip = popen("python3 -c 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); "
                        "sys.stdout.buffer.write(z.read(z.namelist()[0]))' " SAMPLE,
                        "re");
    require(unzip);
    uint8_t *bytes = xmalloc(8 << 20);
    struct reading reading = read_stream(bytes, fread(bytes, 1, 8 << 20, unzip), 100000);
    pclose(unzip);
    assert_succeeds(reading.sound, reading.error);
    size_t starts = 0, ticks = 0;
    ARRAY_EACH(event, &reading.events) {
        starts += event->provider == PROVIDER_RUNTIME && event->id == 1;
        ticks += event->provider == PROVIDER_RUNTIME && event->id == 10;
    }
    assert_true(reading.ended && reading.header.pid == 10064 && starts == 478 && ticks == 35458);
    assert_int_equal(reading.lost, 0);
    forget(&reading);
    free(bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_out_as_they_went_in),
        cmocka_unit_test(losses_are_counted),
        cmocka_unit_test(framing_6_names_threads_and_overrides_versions),
        cmocka_unit_test(cut_streams_never_end_and_damaged_ones_do_no_harm),
        cmocka_unit_test(refusals_name_their_cause),
        cmocka_unit_test(reads_a_trace_from_windows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
