#include "tests/unit/support.h"

#include <sys/param.h>

#include "heap/block_format.h"
#include "heap/graph_writer.h"

#define TYPE_COUNT 5000
#define NOWHERE 8 /* an address that no object has */

struct model {
    unsigned pointer_size;
    uint32_t count;
    uint64_t *address, *size;
    uint32_t *type, *degree;
    ARRAY(uint32_t) targets; /* NO_INDEX for a dangling one */
    ARRAY(struct dependent) dependents;
};

static uint32_t random_target(uint32_t owner, uint32_t count)
{
    switch (random_below(8)) {
    case 0:
        return random_below(50) ? (uint32_t)random_below(count) : NO_INDEX;
    case 1:
        return 0;
    case 2:
        return (owner + count + (uint32_t)random_below(300) - 150) % count;
    default:
        return (owner + 1) % count;
    }
}

static struct model random_model(uint32_t count, uint32_t widest)
{
    struct model model = {.pointer_size = random_below(2) ? 8 : 4, .count = count};
    model.address = xcalloc(count, sizeof *model.address);
    model.size = xcalloc(count, sizeof *model.size);
    model.type = xcalloc(count, sizeof *model.type);
    model.degree = xcalloc(count, sizeof *model.degree);
    uint64_t next = model.pointer_size == 8 ? 0x7f0000000000 : 0x10000;
    uint32_t wide_object = (uint32_t)random_below(count);
    for (uint32_t i = 0; i < count; i++) {
        model.address[i] = next;
        model.size[i] = random_below(4) ? 24 : 22 + random_below(200);
        if (model.pointer_size == 8 && !random_below(500))
            model.size[i] = UINT32_MAX - 1 + random_below(3);
        next += roundup(model.size[i], model.pointer_size) + (random_below(20) ? 0 : 8 * random_below(900));
        model.type[i] = (uint32_t)(random_below(3) ? i % 4 : random_below(TYPE_COUNT));
        model.degree[i] = i == wide_object ? widest : (uint32_t)random_below(4);
        for (uint32_t slot = 0; slot < model.degree[i]; slot++)
            ARRAY_PUSH(&model.targets, random_target(i, count));
    }
    for (uint64_t swaps = random_below(20); swaps; swaps--) {
        uint64_t *a = &model.address[random_below(count)], *b = &model.address[random_below(count)], held = *a;
        *a = *b;
        *b = held;
    }
    for (uint32_t key = 0; key < count; key += (uint32_t)random_below(count / 3 + 2))
        ARRAY_PUSH(&model.dependents, (struct dependent){key, key / 2});
    return model;
}

static void free_model(struct model *model)
{
    free(model->address);
    free(model->size);
    free(model->type);
    free(model->degree);
    ARRAY_FREE(&model->targets);
    ARRAY_FREE(&model->dependents);
}

/* Feeds the two lists in batches that run ahead of each other by up to `batch`. */
static struct buffer encode(const struct model *model, uint32_t batch)
{
    struct buffer image = {0}, types_bytes = {0};
    struct type_table types = {0};
    for (uint64_t id = 0; id < TYPE_COUNT; id++)
        type_table_intern(&types, id);
    type_table_encode(&types, &types_bytes);
    image_append(&image, CHUNK_TYPES, types_bytes.items, types_bytes.count);
    image_append(&image, 999, (const uint8_t *)"a later column", 14);
    type_table_free(&types);
    ARRAY_FREE(&types_bytes);

    struct graph_writer *writer = graph_writer_new(model->pointer_size, image_append, &image);
    for (size_t object = 0, reference = 0; object < model->count || reference < model->targets.count;) {
        for (uint64_t n = random_below(batch); n && object < model->count; n--, object++)
            graph_writer_add_object(writer, model->address[object], model->size[object], model->type[object],
                                    model->degree[object]);
        for (uint64_t n = random_below(batch); n && reference < model->targets.count; n--, reference++) {
            uint32_t target = model->targets.items[reference];
            uint64_t address = target == NO_INDEX ? NOWHERE : model->address[target];
            graph_writer_add_references(writer, &address, 1, sizeof address);
        }
    }
    for (size_t i = model->dependents.count; i--;)
        graph_writer_add_dependent(writer, model->address[model->dependents.items[i].key],
                                   model->address[model->dependents.items[i].value]);
    graph_writer_add_root(writer, ROOT_STATIC, model->address[model->count - 1], 77, "cache");
    graph_writer_add_root(writer, ROOT_STACK, NOWHERE, 0, NULL);
    struct error error;
    assert_succeeds(graph_writer_finish(writer, &error), error);
    graph_writer_free(writer);
    return image;
}

static void assert_same(const struct model *model, const struct graph *graph)
{
    assert_int_equal(graph->object_count, model->count);
    size_t reference = 0, dependent = 0, dangling = 1;
    for (uint32_t i = 0; i < model->count; i++) {
        require(graph->address[i] == model->address[i] && graph_size(graph, i) == model->size[i] &&
                graph->type[i] == model->type[i]);
        uint32_t edge = graph->first_edge[i];
        for (uint32_t slot = 0; slot < model->degree[i]; slot++, reference++) {
            if (model->targets.items[reference] == NO_INDEX)
                dangling++;
            else
                require(graph->edges[edge++] == model->targets.items[reference]);
        }
        for (; dependent < model->dependents.count && model->dependents.items[dependent].key == i; dependent++)
            require(graph->edges[edge++] == model->dependents.items[dependent].value);
        require(edge == graph->first_edge[i + 1]);
    }
    assert_int_equal(graph->edge_count, graph->first_edge[model->count]);
    assert_int_equal(graph->dangling, dangling);
    require(graph->roots.count == 1);
    assert_int_equal(graph->roots.items[0].object, model->count - 1);
    assert_int_equal(graph->roots.items[0].id, 77);
    assert_string_equal(graph->roots.items[0].name, "cache");
}

static bool load(const struct buffer *image, struct graph *graph, struct error *error)
{
    return graph_load(cursor_over(image->items, image->count), GRAPH_SIZES | GRAPH_EDGES | GRAPH_ADDRESSES, graph,
                      error);
}

static void round_trip(uint32_t count, uint32_t widest, uint32_t batch)
{
    struct model model = random_model(count, widest);
    struct buffer image = encode(&model, batch);
    struct graph graph;
    struct error error;
    assert_succeeds(load(&image, &graph, &error), error);
    assert_same(&model, &graph);
    graph_free(&graph);
    ARRAY_FREE(&image);
    free_model(&model);
}

static void small_graphs_come_back_the_same(void **state)
{
    (void)state;
    for (int i = 0; i < 60; i++)
        round_trip(1 + (uint32_t)random_below(i < 20 ? 5 : 3000), (uint32_t)random_below(40), 50);
}

static void lists_may_be_blocks_apart(void **state)
{
    (void)state;
    round_trip(3 * BLOCK_OBJECTS, 10, 5000);
    round_trip(2 * BLOCK_OBJECTS, 3 * BLOCK_REFERENCES, 5000);
    round_trip(3 * BLOCK_OBJECTS, 10, 4 * BLOCK_REFERENCES);
}

static void a_flipped_bit_never_gives_another_graph(void **state)
{
    (void)state;
    struct model model = random_model(500, 20);
    struct buffer image = encode(&model, 50);
    size_t stored_from = CHUNK_HEADER_SIZE + load_u32(image.items + 4), caught = 0;
    for (int i = 0; i < 150; i++) {
        uint8_t *byte = &image.items[stored_from + random_below(image.count - stored_from)], original = *byte;
        *byte ^= (uint8_t)(1 << random_below(8));
        struct graph graph;
        struct error error;
        if (load(&image, &graph, &error))
            assert_same(&model, &graph);
        else
            caught++;
        graph_free(&graph);
        *byte = original;
    }
    assert_in_range(caught, 130, 150);
    ARRAY_FREE(&image);
    free_model(&model);
}

static void lists_that_do_not_fit_are_refused(void **state)
{
    (void)state;
    struct buffer image = {0};
    struct error error;
    struct graph_writer *writer = graph_writer_new(8, image_append, &image);
    graph_writer_add_object(writer, 0x1000, 24, 0, 2);
    graph_writer_add_references(writer, &(uint64_t){0x1000}, 1, 8);
    assert_false(graph_writer_finish(writer, &error));
    assert_contains(error.message, "claim 2 references, but 1 came");
    graph_writer_free(writer);
    ARRAY_FREE(&image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_graphs_come_back_the_same),
        cmocka_unit_test(lists_may_be_blocks_apart),
        cmocka_unit_test(a_flipped_bit_never_gives_another_graph),
        cmocka_unit_test(lists_that_do_not_fit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
