#include "tests/unit/support.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "base/units.h"
#include "heap/chunk.h"
#include "heap/names.h"
#include "heap/names/spelling.h"
#include "proto/assembly_reader.h"

#define ASSEMBLY "build/apps/NamesApp/NamesApp.dll"
#define SLOT_SIZE 8
#define TOKEN_OF_FIRST_TYPE 0x02000001

/* An assembly made by hand. Shape 0 is System.Object. */
struct model {
    ARRAY(struct definition) types;
    ARRAY(struct field) fields;
    ARRAY(struct shape) shapes;
    struct buffer strings;
};

static uint32_t add_string(struct model *model, const char *text)
{
    uint32_t offset = (uint32_t)model->strings.count;
    buffer_put_string(&model->strings, text);
    return offset;
}

static struct model new_model(void)
{
    struct model model = {0};
    add_string(&model, "");
    ARRAY_PUSH(&model.shapes, (struct shape){.id = SYSTEM_TYPE_ID("Object"), .span = 1, .kind = SHAPE_CLASS});
    return model;
}

static struct definition *add_class(struct model *model, const char *name)
{
    ARRAY_PUSH(&model->types, (struct definition){.id = type_name_id(0, "", name),
                                                  .name = add_string(model, name),
                                                  .outer = NO_INDEX,
                                                  .base = NO_INDEX,
                                                  .first_field = (uint32_t)model->fields.count});
    return &model->types.items[model->types.count - 1];
}

/* Adds a module to the graph, and its digest to the image unless that is NULL. */
static void load_digest(const struct buffer *digest, struct graph *graph, struct buffer *image)
{
    uint32_t count = (uint32_t)graph->types.modules.count;
    type_table_describe_module(
        &graph->types,
        &(struct heap_module){.runtime_id = count + 1, .path = (char *)"/a.dll", .load_order = count + 1});
    struct buffer chunk = {0};
    catalog_chunk(count, (struct cursor){0}, &chunk);
    ZSTD_CCtx *compressor = must(ZSTD_createCCtx());
    chunk_pack(compressor, digest, &chunk);
    ZSTD_freeCCtx(compressor);
    if (image)
        image_append(image, CHUNK_ASSEMBLY, chunk.items, chunk.count);
    ARRAY_FREE(&chunk);
}

/* The same for a model, which it frees. */
static void load(struct model *model, struct graph *graph, struct buffer *image)
{
    struct digest_header header = {.format = DIGEST_FORMAT,
                                   .type_count = (uint32_t)model->types.count,
                                   .field_count = (uint32_t)model->fields.count,
                                   .shape_count = (uint32_t)model->shapes.count,
                                   .string_bytes = (uint32_t)model->strings.count};
    struct buffer digest = {0};
    buffer_put(&digest, &header, sizeof header);
    buffer_put(&digest, model->types.items, model->types.count * sizeof(struct definition));
    buffer_put(&digest, model->fields.items, model->fields.count * sizeof(struct field));
    buffer_put(&digest, model->shapes.items, model->shapes.count * sizeof(struct shape));
    buffer_put(&digest, model->strings.items, model->strings.count);
    load_digest(&digest, graph, image);
    ARRAY_FREE(&digest);
    ARRAY_FREE(&model->types);
    ARRAY_FREE(&model->fields);
    ARRAY_FREE(&model->shapes);
    ARRAY_FREE(&model->strings);
}

static struct graph graph_of_one_object(void)
{
    struct graph graph = {.pointer_size = SLOT_SIZE, .object_count = 1, .type = xcalloc(1, sizeof(uint32_t))};
    type_table_intern(&graph.types, 1);
    return graph;
}

struct truths {
    char **items;
    size_t count, capacity;
};

/* Its statics share a few names with those of every other class, and some are null. */
static void add_random_class(struct model *model, struct graph *graph, uint64_t *next_slot, struct truths *truths)
{
    char name[32];
    snprintf(name, sizeof name, "C%zu_%zu", graph->types.modules.count, model->types.count);
    add_class(model, name);
    *next_slot += SLOT_SIZE * random_below(2);
    for (char field[] = "a"; *field < 'h'; ++*field) {
        if (random_below(2))
            continue;
        ARRAY_PUSH(&model->fields, (struct field){.name = add_string(model, field), .is_static = true});
        *next_slot += SLOT_SIZE;
        if (!random_below(4))
            continue;
        ARRAY_PUSH(&graph->roots, (struct root){.kind = ROOT_STATIC, .id = *next_slot, .name = xstrdup(field)});
        ARRAY_PUSH(truths, xasprintf("%s.%s", name, field));
    }
}

static void a_static_gets_its_own_class_or_none(void **state)
{
    (void)state;
    size_t named = 0, total = 0;
    for (int round = 0; round < 2000; round++) {
        struct graph graph = graph_of_one_object();
        struct buffer image = {0};
        struct truths truths = {0};
        for (uint64_t modules = 1 + random_below(4), next_slot = 0x1000; modules--;) {
            struct model model = new_model();
            for (uint64_t classes = random_below(5); classes--;)
                add_random_class(&model, &graph, &next_slot, &truths);
            load(&model, &graph, random_below(8) ? &image : NULL);
        }
        struct names *names = names_apply(cursor_over(image.items, image.count), &graph);
        for (uint32_t root = 0; root < truths.count; root++, total++) {
            const char *name = graph.roots.items[root].name, *field = strchr(truths.items[root], '.') + 1;
            named += strcmp(name, field) != 0;
            assert_string_equal(name, strchr(name, '.') ? truths.items[root] : field);
            assert_string_equal(names_runtime_root(names, root), field);
            free(truths.items[root]);
        }
        names_free(names);
        graph_free(&graph);
        ARRAY_FREE(&image);
        ARRAY_FREE(&truths);
    }
    assert_in_range(named, total / 3, total - 1);
}

static void assert_nested_type_is_spelled(const char *name, const char *origin, const char *runtime_name,
                                          const char *expected)
{
    struct graph graph = graph_of_one_object();
    struct model model = new_model();
    struct buffer image = {0};
    struct definition *inner = add_class(&model, name);
    inner->outer = 1;
    inner->origin = add_string(&model, origin);
    add_class(&model, "Feed");
    load(&model, &graph, &image);
    type_table_describe(&graph.types, 0,
                        &(struct heap_type){.runtime_name = (char *)runtime_name, .token = TOKEN_OF_FIRST_TYPE}, 0);
    names_free(names_apply(cursor_over(image.items, image.count), &graph));
    assert_string_equal(heap_type_display_name(graph.types.types.items), expected);
    graph_free(&graph);
    ARRAY_FREE(&image);
}

static void closures_name_their_method(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"Entry", "", "Feed.Entry"},
        {"<>c", "", "Feed.{lambdas}"},
        {"<>c__DisplayClass3_0", "<Subscribe>b__0", "Feed.{closure in Subscribe}"},
        {"<>c__DisplayClass3_1", "<Subscribe>g__Local|1", "Feed.{closure 2 in Subscribe}"},
        {"<>c__DisplayClass0_0", "<.ctor>b__0", "Feed.{closure in constructor}"},
        {"<>c__DisplayClass0_0", "<<Main>$>b__0", "Feed.{closure in Main}"},
        {"<>c__DisplayClass0_0", "", "Feed.<>c__DisplayClass0_0"},
        {"<Poll>d__2", "", "Feed.<Poll>d__2"}, /* it lacks a state machine's interfaces */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_nested_type_is_spelled(cases[i][0], cases[i][1], cases[i][0], cases[i][2]);
}

static void metadata_that_contradicts_the_runtime_is_ignored(void **state)
{
    (void)state;
    assert_nested_type_is_spelled("Entry", "", "EntryList", "EntryList");
    assert_nested_type_is_spelled("Entry", "", "Node", "Node");
}

static void the_compiler_s_fields_are_spelled_as_in_the_source(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"<Home>k__BackingField", "Home"},
        {"<logger>P", "logger"},
        {"<Id>i__Field", "Id"},
        {"<row>5__2", "row"},
        {"<>4__this", "this"},
        {"<>9__0_0", "<>9__0_0"},
        {"<open", "<open"},
        {"plain", "plain"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        spell_field(cases[i][0], &text);
        assert_string_equal(text.items, cases[i][1]);
        ARRAY_FREE(&text);
    }
}

static void a_class_that_extends_itself_has_no_known_fields(void **state)
{
    (void)state;
    struct graph graph = graph_of_one_object();
    struct model model = new_model();
    struct buffer image = {0};
    struct definition *loop = add_class(&model, "Loop");
    loop->base = 1;
    ARRAY_PUSH(&model.shapes, (struct shape){.id = loop->id, .span = 1, .kind = SHAPE_CLASS, .is_local = true});
    ARRAY_PUSH(&model.fields, (struct field){.name = add_string(&model, "next")});
    load(&model, &graph, &image);
    type_table_describe(&graph.types, 0,
                        &(struct heap_type){.runtime_name = (char *)"Loop", .token = TOKEN_OF_FIRST_TYPE}, 0);
    struct names *names = names_apply(cursor_over(image.items, image.count), &graph);
    assert_string_equal(graph.types.types.items->source_name, "Loop");
    assert_int_equal(names_of_reference(names, 0, 0).count, 0);
    names_free(names);
    graph_free(&graph);
    ARRAY_FREE(&image);
}

/* On a heap with an object of each type, and a value in each static. Returns how many of those got a class. */
static size_t ask_for_every_name(const struct buffer *bytes)
{
    struct digest digest;
    require(digest_open(cursor_over(bytes->items, bytes->count), &digest));
    struct graph graph = graph_of_one_object();
    struct buffer image = {0};
    load_digest(bytes, &graph, &image);
    for (uint32_t i = 0; i < digest.header.type_count; i++) {
        const struct definition *type = &digest.types[i];
        char *name = xasprintf("%s%s%s", digest.strings + type->namespace, type->namespace ? "." : "",
                               digest.strings + type->name);
        uint64_t argument = 1 + random_below(digest.header.type_count);
        type_table_describe(&graph.types, type_table_intern(&graph.types, i + 2),
                            &(struct heap_type){.runtime_name = name,
                                                .token = TOKEN_OF_FIRST_TYPE + i,
                                                .argument_count = type->arity > 0,
                                                .arguments = &argument},
                            0);
        free(name);
    }
    for (uint32_t i = 0; i < digest.header.field_count; i++)
        if (digest.fields[i].is_static)
            ARRAY_PUSH(&graph.roots, (struct root){.kind = ROOT_STATIC,
                                                   .id = (uint64_t)SLOT_SIZE * i,
                                                   .name = xstrdup(digest.strings + digest.fields[i].name)});
    struct names *names = names_apply(cursor_over(image.items, image.count), &graph);
    for (uint32_t holder = 0; holder < graph.types.types.count; holder++)
        names_of_reference(names, holder, (uint32_t)random_below(graph.types.types.count));
    size_t named = 0;
    ARRAY_EACH(root, &graph.roots)
        named += strchr(root->name, '.') != NULL;
    names_free(names);
    graph_free(&graph);
    ARRAY_FREE(&image);
    return named;
}

/* A copy of exactly its size, so that the sanitizer sees any read past the end. */
static struct cursor damaged_copy(struct cursor file)
{
    size_t size = random_below(10) ? file.left : 1 + random_below(file.left);
    uint8_t *copy = xmemdup(file.next, size);
    for (uint64_t left = 1 + random_below(20); left--;)
        copy[random_below(size)] = random_below(2) ? 0xff : (uint8_t)random_u64();
    return cursor_over(copy, size);
}

static void a_damaged_assembly_is_refused_or_gives_a_sound_digest(void **state)
{
    (void)state;
    size_t size = 0;
    const char *content = read_file_at(AT_FDCWD, ASSEMBLY, MIB, &size);
    struct cursor file = cursor_over(content, size);
    if (!content)
        skip();
    struct buffer bytes = {0};
    struct error error;
    assert_succeeds(assembly_read(file, NULL, &bytes, &error), error);
    assert_true(ask_for_every_name(&bytes) > 0);
    assert_false(assembly_read(file, (const uint8_t[BUILD_ID_SIZE]){1}, &bytes, &error));
    assert_contains(error.message, "not the build");
    assert_false(assembly_read(file, (const uint8_t[BUILD_ID_SIZE]){0}, &bytes, &error));

    int refusals = 0, rounds = 500;
    for (int round = 0; round < rounds; round++) {
        struct cursor copy = damaged_copy(file);
        bytes.count = 0;
        if (assembly_read(copy, NULL, &bytes, &error))
            ask_for_every_name(&bytes);
        else
            refusals++;
        free((void *)copy.next);
    }
    assert_in_range(refusals, 1, rounds - 1);
    ARRAY_FREE(&bytes);
    free((void *)file.next);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_static_gets_its_own_class_or_none),
        cmocka_unit_test(closures_name_their_method),
        cmocka_unit_test(metadata_that_contradicts_the_runtime_is_ignored),
        cmocka_unit_test(the_compiler_s_fields_are_spelled_as_in_the_source),
        cmocka_unit_test(a_class_that_extends_itself_has_no_known_fields),
        cmocka_unit_test(a_damaged_assembly_is_refused_or_gives_a_sound_digest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
