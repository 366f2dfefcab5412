/* A heap walk in a .nettrace file, in the framings and pointer sizes that no runtime here writes. */
#include "tests/unit/support.h"

#include <unistd.h>

#include "base/io.h"
#include "daemon/worker/heap_file.h"
#include "proto/heap_events.h"
#include "tests/unit/trace_builder.h"

#define OBJECTS 50
#define OBJECT_SIZE 24
#define TYPE_ID 0x7000
#define THREAD 7
#define EVENT_GC_START 1
#define EVENT_GC_END 2

struct walk_builder {
    struct trace_builder trace;
    struct buffer payload;
    uint32_t sequence, lost_event;
};

/* Each event comes once, so its id serves as its metadata's. */
static void end_event(struct walk_builder *walk, uint32_t id)
{
    build_definition(&walk->trace, id, "Microsoft-Windows-DotNETRuntime", id,
                     id == EVENT_GC_START || id == EVENT_GC_END);
    struct built_event event = {.metadata_id = id,
                                .sequence = ++walk->sequence,
                                .thread = THREAD,
                                .ticks = BUILT_START_TICKS + 2000000000U,
                                .payload = walk->payload.items,
                                .size = (uint32_t)walk->payload.count};
    if (id != walk->lost_event)
        build_events(&walk->trace, &event, 1);
    walk->payload.count = 0;
}

static void begin_bulk(struct walk_builder *walk, uint32_t count)
{
    buffer_put(&walk->payload, (uint32_t[]){0, count}, 8);
    buffer_put_u16(&walk->payload, 0);
}

static void put_address(struct walk_builder *walk, uint64_t object)
{
    buffer_put(&walk->payload, &(uint64_t){0x10000 + OBJECT_SIZE * object}, walk->trace.pointer_size);
}

/* A ring of objects, with one root. */
static void build_walk(struct walk_builder *walk)
{
    build_header(&walk->trace);
    buffer_put(&walk->payload, (uint32_t[]){1, 2, 1, 0, 0}, 18);
    end_event(walk, EVENT_GC_START);
    buffer_put_u32(&walk->payload, 1);
    buffer_put_u16(&walk->payload, 0);
    buffer_put(&walk->payload, (uint64_t[4]){TYPE_ID}, 25);
    put_utf16z(&walk->payload, "Ring`1[System.Int32]");
    buffer_put_u32(&walk->payload, 0);
    end_event(walk, EVENT_BULK_TYPE);
    begin_bulk(walk, 1);
    put_address(walk, 0);
    buffer_put(&walk->payload, (uint8_t[13]){0}, 5 + walk->trace.pointer_size);
    end_event(walk, EVENT_BULK_ROOT);
    begin_bulk(walk, OBJECTS);
    for (uint64_t object = 0; object < OBJECTS; object++) {
        put_address(walk, object);
        buffer_put(&walk->payload, (uint64_t[]){OBJECT_SIZE, TYPE_ID, 1}, 24);
    }
    end_event(walk, EVENT_BULK_NODE);
    begin_bulk(walk, OBJECTS);
    for (uint64_t object = 0; object < OBJECTS; object++) {
        put_address(walk, (object + 1) % OBJECTS);
        buffer_put_u32(&walk->payload, 0);
    }
    end_event(walk, EVENT_BULK_EDGE);
    buffer_put(&walk->payload, (uint32_t[]){1, 2, 0}, 10);
    end_event(walk, EVENT_GC_END);
    build_end(&walk->trace);
    ARRAY_FREE(&walk->payload);
}

static struct buffer image;

static void discard_image(void)
{
    image.count = 0;
}

/* Through a pipe, which holds all of it. */
static json_t *read_bytes(const struct buffer *bytes, size_t size, struct error *error)
{
    int ends[2];
    require(!pipe(ends) && write_all(ends[1], bytes->items, size) && !close(ends[1]));
    struct type_table types = {0};
    struct buffer encoded = {0};
    ARRAY_FREE(&image);
    json_t *facts =
        heap_file_read(ends[0], (struct heap_file_sink){image_append, discard_image, &image}, &types, error);
    type_table_encode(&types, &encoded);
    image_append(&image, CHUNK_TYPES, encoded.items, encoded.count);
    ARRAY_FREE(&encoded);
    type_table_free(&types);
    return facts;
}

static void assert_is_the_ring(unsigned pointer_size)
{
    struct graph graph;
    struct error error;
    assert_succeeds(graph_load(cursor_over(image.items, image.count), GRAPH_EDGES, &graph, &error), error);
    require(graph.pointer_size == pointer_size && graph.object_count == OBJECTS && graph.roots.count == 1);
    assert_string_equal(graph.types.types.items[0].name, "Ring<System.Int32>");
    for (uint32_t object = 0; object < OBJECTS; object++)
        require(graph.first_edge[object] == object && graph.edges[object] == (object + 1) % OBJECTS);
    graph_free(&graph);
}

static void every_framing_gives_the_same_heap(void **state)
{
    (void)state;
    for (unsigned variant = 0; variant < 6; variant++) {
        struct walk_builder walk = {.trace = {.framing = 4 + variant / 2, .pointer_size = variant % 2 ? 4 : 8}};
        struct error error;
        build_walk(&walk);
        json_t *facts = read_bytes(&walk.trace.bytes, walk.trace.bytes.count, &error);
        assert_succeeds(facts, error);
        assert_int_equal(json_int_at(facts, "bytes"), OBJECTS * OBJECT_SIZE);
        assert_int_equal(json_int_at(facts, "pid"), BUILT_PID);
        assert_int_equal(json_int_at(facts, "time_ms"), BUILT_START_WALL_MS + 2000);
        assert_is_the_ring(walk.trace.pointer_size);
        json_decref(facts);
        ARRAY_FREE(&walk.trace.bytes);
    }
}

static void a_trace_that_is_cut_anywhere_is_refused(void **state)
{
    (void)state;
    for (unsigned framing = 4; framing <= 6; framing++) {
        struct walk_builder walk = {.trace = {.framing = framing, .pointer_size = 8}};
        struct error error;
        build_walk(&walk);
        for (size_t size = walk.trace.bytes.count - 1; size > 40; size -= 1 + random_below(32)) {
            require(!read_bytes(&walk.trace.bytes, size, &error));
            assert_contains(error.message, "cut off");
        }
        ARRAY_FREE(&walk.trace.bytes);
    }
}

static void a_trace_that_lost_an_event_is_refused(void **state)
{
    (void)state;
    struct walk_builder walk = {.trace = {.framing = 6, .pointer_size = 8}, .lost_event = EVENT_BULK_ROOT};
    struct error error;
    build_walk(&walk);
    require(!read_bytes(&walk.trace.bytes, walk.trace.bytes.count, &error));
    assert_contains(error.message, "dropped 1 event");
    ARRAY_FREE(&walk.trace.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_framing_gives_the_same_heap),
        cmocka_unit_test(a_trace_that_is_cut_anywhere_is_refused),
        cmocka_unit_test(a_trace_that_lost_an_event_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
