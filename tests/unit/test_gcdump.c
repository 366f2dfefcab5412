#include "tests/unit/support.h"

#include <errno.h>
#include <fcntl.h>

#include "base/io.h"
#include "heap/graph_writer.h"
#include "heap/type_name.h"
#include "proto/file_kind.h"
#include "proto/gcdump_export.h"
#include "proto/gcdump_import.h"
#include "proto/gcdump_names.h"

static const char *const runtime_names[] = {
    "System.String",
    "System.Byte[]",
    "System.Int32[,]",
    "System.Int32[,][]",
    "System.Int32[*]",
    "Ns.Map`2[System.Int64,Ns.List`1[System.Byte[]]]",
    "Entry[System.String,Ns.Outer+<>c__DisplayClass3_0][]",
    "<>c",
    "<>c[]",
    "<>c__9`1[<>f__AnonymousType0`2[A,B]]",
    "<<Main>$>d__0",
    "Box`1[System.Int32,Program+<<Main>g__Run|0_0>d]",
    "<System-Collections-Generic-IEnumerable<Pair<K,V>>-GetEnumerator>d__3[A,B]",
    "Größe.漢字.𝒳",
    "",
};

static bool to_buffer(void *buffer, const void *bytes, size_t size)
{
    buffer_put(buffer, bytes, size);
    return true;
}

/* Frees both arguments. */
static struct graph load(struct buffer *image, struct type_table *types)
{
    struct buffer encoded = {0};
    struct graph graph;
    struct error error;
    type_table_encode(types, &encoded);
    image_append(image, CHUNK_TYPES, encoded.items, encoded.count);
    assert_succeeds(graph_load(cursor_over(image->items, image->count), ~0U, &graph, &error), error);
    ARRAY_FREE(&encoded);
    ARRAY_FREE(image);
    type_table_free(types);
    return graph;
}

static struct graph random_graph(uint32_t count)
{
    struct buffer image = {0};
    struct type_table types = {0};
    uint32_t module = type_table_describe_module(&types, &(struct heap_module){.path = (char *)"/app/App.dll"});
    for (uint32_t i = 0; i < COUNT_OF(runtime_names); i++)
        type_table_describe(&types, type_table_intern(&types, 0x100 + i),
                            &(struct heap_type){.runtime_name = (char *)runtime_names[i],
                                                .source_name = i % 4 == 3 ? (char *)"Ns.Outer.incomplete: 1" : NULL},
                            i % 3 ? module : NO_INDEX);
    struct graph_writer *writer = graph_writer_new(random_below(2) ? 8 : 4, image_append, &image);
    for (uint64_t i = 1; i <= count; i++) {
        uint32_t type = (uint32_t)random_below(types.types.count), degree = (uint32_t)random_below(i % 97 ? 4 : 600);
        uint64_t size = random_below(4) ? 24 : 1 + random_below((uint64_t)1 << random_below(31));
        types.types.items[type].count++;
        types.types.items[type].bytes += size;
        graph_writer_add_object(writer, 64 * i, size, type, degree);
        for (uint64_t target; degree--; graph_writer_add_references(writer, &target, 1, sizeof target))
            target = 64 * (1 + random_below(count));
        if (!random_below(10))
            graph_writer_add_dependent(writer, 64 * (1 + random_below(count)), 64 * i);
        enum root_kind kind = (enum root_kind)random_below(ROOT_KIND_COUNT);
        const char *name = i % 2 ? "Ns.Class.<Cache>k__BackingField" : "weak";
        if (!random_below(5))
            graph_writer_add_root(writer, kind, 64 * i, 0,
                                  kind == ROOT_STATIC || kind == ROOT_THREAD_STATIC ? name : NULL);
    }
    struct error error;
    assert_succeeds(graph_writer_finish(writer, &error), error);
    graph_writer_free(writer);
    return load(&image, &types);
}

static struct buffer exported(const struct graph *graph)
{
    struct buffer bytes = {0};
    struct error error;
    assert_succeeds(gcdump_export(graph, &(struct gcdump_origin){.process = "App"}, to_buffer, &bytes, &error), error);
    return bytes;
}

static bool import(struct buffer bytes, struct graph *graph, struct gcdump_totals *totals, struct error *error)
{
    struct gcdump_file file;
    struct buffer image = {0};
    struct type_table types = {0};
    bool imported = gcdump_file_parse(cursor_over(bytes.items, bytes.count), &file, error) &&
                    gcdump_import(&file, image_append, &image, &types, totals, error);
    *graph = imported ? load(&image, &types) : (struct graph){0};
    gcdump_file_free(&file);
    type_table_free(&types);
    ARRAY_FREE(&image);
    return imported;
}

static int compare_roots(const void *left, const void *right)
{
    return COMPARE(((const struct root *)left)->object, ((const struct root *)right)->object);
}

static const char *module_of(const struct graph *graph, const struct heap_type *type)
{
    return type->module == NO_INDEX ? "" : graph->types.modules.items[type->module].path;
}

static void assert_same_graph(struct graph *a, struct graph *b)
{
    require(a->type && b->type && a->object_count == b->object_count && a->edge_count == b->edge_count);
    require(a->pointer_size == b->pointer_size && a->dependents.count == b->dependents.count);
    assert_memory_equal(a->size, b->size, a->object_count * sizeof *a->size);
    assert_memory_equal(a->address, b->address, a->object_count * sizeof *a->address);
    assert_memory_equal(a->first_edge, b->first_edge, a->object_count * sizeof *a->first_edge);
    assert_memory_equal(a->edges, b->edges, a->edge_count * sizeof *a->edges);
    for (uint32_t i = 0; i < a->object_count; i++) {
        const struct heap_type *first = &a->types.types.items[a->type[i]], *second = &b->types.types.items[b->type[i]];
        assert_string_equal(first->name, second->name);
        assert_string_equal(heap_type_display_name(first), heap_type_display_name(second));
        assert_string_equal(module_of(a, first), module_of(b, second));
        require(first->count == second->count && first->bytes == second->bytes);
    }
    assert_int_equal(a->roots.count, b->roots.count);
    ARRAY_SORT(&a->roots, compare_roots);
    ARRAY_SORT(&b->roots, compare_roots);
    for (size_t i = 0; i < a->roots.count; i++) {
        struct root first = a->roots.items[i], second = b->roots.items[i];
        require(first.object == second.object && first.kind == second.kind);
        assert_string_equal(first.name ? first.name : "", second.name ? second.name : "");
    }
}

static void export_then_import_gives_the_same_graph(void **state)
{
    (void)state;
    for (int round = 0; round < 40; round++) {
        struct graph graph = random_graph(round ? 1 + (uint32_t)random_below(300) : 70000), copy;
        struct buffer bytes = exported(&graph);
        struct gcdump_totals totals;
        struct error error;
        assert_succeeds(import(bytes, &copy, &totals, &error), error);
        assert_same_graph(&graph, &copy);
        assert_int_equal(totals.references, graph.edge_count - graph.dependents.count);
        assert_string_equal(totals.incomplete, "");
        graph_free(&graph);
        graph_free(&copy);
        ARRAY_FREE(&bytes);
    }
}

static void cints_have_the_published_encoding(void **state)
{
    (void)state;
    static const struct {
        int32_t value;
        const char *bytes;
        size_t size;
    } cases[] = {{0, "\0", 1},          {63, "\x3f", 1},           {64, "\x80\x40", 2},
                 {-1, "\x7f", 1},       {-64, "\x40", 1},          {-65, "\xff\x3f", 2},
                 {8191, "\xbf\x7f", 2}, {8192, "\x80\xc0\x00", 3}, {INT32_MAX, "\x87\xff\xff\xff\x7f", 5}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t bytes[LONGEST_CINT];
        struct cursor cursor = cursor_over(cases[i].bytes, cases[i].size);
        assert_int_equal(store_cint(bytes, cases[i].value) - bytes, cases[i].size);
        assert_memory_equal(bytes, cases[i].bytes, cases[i].size);
        assert_int_equal(cursor_cint(&cursor), cases[i].value);
    }
}

static void other_writers_names_get_our_spelling(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"Ns.Map<System.Int64,Ns.Item[]> (Bytes > 10K)", "Ns.Map<System.Int64, Ns.Item[]>"},
        {"System.Byte[] (Bytes > 1M,NoPtrs,ElemSize=1)", "System.Byte[]"},
        {"Ns.Map+Entry<A, B>[] (Ptrs,ElemSize=24)", "Ns.Map.Entry<A, B>[]"},
        {"System.Int32<,>", "System.Int32[,]"},
        {"Ns.Pool.[]c<System.Char>", "Ns.Pool.<>c<System.Char>"},
        {"UNKNOWN 0x7f12 (Bytes > 1K)", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *runtime_name = gcdump_runtime_name(cases[i][0]), *name = type_name_in_csharp(runtime_name);
        assert_string_equal(name, cases[i][1]);
        free(runtime_name);
        free(name);
    }
}

static void a_sampled_dump_is_scaled_and_marked(void **state)
{
    (void)state;
    struct graph graph = random_graph(500), copy;
    uint64_t bytes = 0, copied_bytes = 0;
    for (uint32_t i = 0; i < graph.object_count; i++)
        bytes += graph.size[i] = 4 * 24;
    ARRAY_EACH(type, &graph.types.types) {
        type->count *= 4;
        type->bytes = type->count * 24;
    }
    struct buffer file = exported(&graph);
    struct gcdump_totals totals;
    struct error error;
    assert_succeeds(import(file, &copy, &totals, &error), error);
    for (uint32_t i = 0; i < copy.object_count; i++)
        copied_bytes += copy.size[i];
    require(totals.objects == 2000 && totals.bytes == bytes && copied_bytes == bytes);
    assert_contains(totals.incomplete, "a sample of 500 objects");
    graph_free(&graph);
    graph_free(&copy);
    ARRAY_FREE(&file);
}

static void objects_without_distinct_addresses_keep_their_references(void **state)
{
    (void)state;
    struct graph graph = random_graph(200), copy;
    for (uint32_t i = 0; i < graph.object_count; i++)
        graph.address[i] = i % 2 * 64;
    struct buffer file = exported(&graph);
    struct error error;
    assert_succeeds(import(file, &copy, &(struct gcdump_totals){0}, &error), error);
    assert_int_equal(copy.edge_count, graph.edge_count);
    assert_memory_equal(copy.edges, graph.edges, graph.edge_count * sizeof *graph.edges);
    graph_free(&graph);
    graph_free(&copy);
    ARRAY_FREE(&file);
}

static bool disk_is_full(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    errno = ENOSPC;
    return false;
}

static void what_cannot_be_written_is_refused(void **state)
{
    (void)state;
    struct graph graph = random_graph(10);
    struct gcdump_origin origin = {0};
    struct error error;
    assert_false(gcdump_export(&graph, &origin, disk_is_full, NULL, &error));
    assert_contains(error.message, "No space left");
    graph.edge_count = UINT32_MAX - 100;
    assert_false(gcdump_export(&graph, &origin, disk_is_full, NULL, &error));
    assert_contains(error.message, "cannot pass 4 GiB");
    graph.size[3] = (uint32_t)INT32_MAX + 1;
    assert_false(gcdump_export(&graph, &origin, disk_is_full, NULL, &error));
    assert_contains(error.message, "an object of 2 GiB");
    graph_free(&graph);
}

/* An altered file is refused, or gives a graph that loads. */
static void cut_and_altered_files_are_survived(void **state)
{
    (void)state;
    struct graph graph = random_graph(30), copy;
    struct buffer file = exported(&graph);
    struct gcdump_totals totals;
    struct error error;
    for (size_t size = GCDUMP_SIGNATURE_SIZE; size < file.count; size++) {
        assert_false(import((struct buffer){file.items, size, 0}, &copy, &totals, &error));
        assert_contains(error.message, "cut off");
    }
    for (int round = 0; round < 300; round++) {
        uint8_t *byte = &file.items[random_below(file.count)], held = *byte;
        *byte = (uint8_t)random_u64();
        if (import(file, &copy, &totals, &error))
            assert_int_equal(copy.object_count, totals.objects);
        graph_free(&copy);
        *byte = held;
    }
    graph_free(&graph);
    ARRAY_FREE(&file);
}

static void files_are_known_by_their_content(void **state)
{
    (void)state;
    struct error error;
    assert_int_equal(file_kind_of(cursor_over(GCDUMP_SIGNATURE, GCDUMP_SIGNATURE_SIZE), &error), FILE_GCDUMP);
    assert_int_equal(file_kind_of(cursor_over("Nettrace\x14\0\0\0!FastSerialization.1", 32), &error), FILE_NETTRACE);
    assert_int_equal(file_kind_of(cursor_over("\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\4\0", 18), &error), FILE_OTHER);
    assert_contains(error.message, "core dump");
    assert_int_equal(file_kind_of(cursor_over(GCDUMP_SIGNATURE, 10), &error), FILE_OTHER);
    assert_contains(error.message, "cut off");
}

static void assert_sample_totals(const char *path, uint32_t nodes, uint64_t edges, uint64_t size, uint32_t pseudo_nodes)
{
    struct buffer bytes = {0};
    bytes.items = (uint8_t *)read_file_at(AT_FDCWD, path, 1 << 20, &bytes.count);
    if (!bytes.items)
        skip();
    struct gcdump_file file;
    struct error error;
    assert_succeeds(gcdump_file_parse(cursor_over(bytes.items, bytes.count), &file, &error), error);
    uint64_t edges_read = 0, pseudo_edges = 0;
    for (uint32_t i = 0; i < file.node_count; i++) {
        struct gcdump_node node;
        require(gcdump_read_node(&file, i, &node));
        edges_read += node.edge_count;
        pseudo_edges += gcdump_address(&file, i) ? 0 : node.edge_count;
    }
    require(file.node_count == nodes && edges_read == edges);

    struct graph graph;
    struct gcdump_totals totals;
    assert_succeeds(import(bytes, &graph, &totals, &error), error);
    require(totals.bytes == size && graph.object_count == nodes - pseudo_nodes && !graph.dangling);
    assert_int_equal(graph.edge_count, edges - pseudo_edges);
    assert_int_equal(graph.roots.count, pseudo_edges - (pseudo_nodes - 1));
    graph_free(&graph);
    gcdump_file_free(&file);
    ARRAY_FREE(&bytes);
}

static void samples_from_other_tools_have_their_published_totals(void **state)
{
    (void)state;
    assert_sample_totals("../shared/samples/perfview-test1.gcdump", 6482, 15020, 1009270, 1);
    assert_sample_totals("../shared/samples/heapview-monovm.gcdump", 24062, 32349, 1309128, 153);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(export_then_import_gives_the_same_graph),
        cmocka_unit_test(cints_have_the_published_encoding),
        cmocka_unit_test(other_writers_names_get_our_spelling),
        cmocka_unit_test(a_sampled_dump_is_scaled_and_marked),
        cmocka_unit_test(objects_without_distinct_addresses_keep_their_references),
        cmocka_unit_test(what_cannot_be_written_is_refused),
        cmocka_unit_test(cut_and_altered_files_are_survived),
        cmocka_unit_test(files_are_known_by_their_content),
        cmocka_unit_test(samples_from_other_tools_have_their_published_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
