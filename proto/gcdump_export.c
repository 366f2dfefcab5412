#include "proto/gcdump_export.h"

#include <errno.h>
#include <sys/param.h>

#include "base/string_index.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/gcdump_format.h"
#include "proto/gcdump_names.h"

#define OUTPUT_SIZE (1U << 18)
#define UNDEFINED_RECORD_SIZE 2
#define OTHER_FORMATS "export it as pprof, folded stacks, CSV or HTML instead"

struct filed_type {
    char *name;
    const char *module, *source_name;
    int32_t default_size;
    float multiplier;
};

/* Pseudo-nodes come first in the file, so object i is node `pseudo_nodes.count + i`. */
struct pseudo_node {
    uint32_t type;
    ARRAY(uint32_t) groups, objects;
};

struct exporter {
    const struct graph *graph;
    ARRAY(struct filed_type) types;
    struct string_index type_keys;
    uint32_t (*filed_as)[GCDUMP_SIZE_CLASSES]; /* by our type; 0 until it is needed */
    double *multipliers;                       /* by our type; NULL unless the heap was sampled */
    ARRAY(struct pseudo_node) pseudo_nodes;
    struct string_index pseudo_keys;
    uint64_t total_size;

    byte_sink *sink;
    void *context;
    struct buffer output;
    uint64_t flushed;
    int write_error;
};

/* The size that an object had before a sampled heap was scaled up. */
static inline uint64_t filed_size(const struct exporter *exporter, uint32_t object)
{
    uint64_t size = graph_size(exporter->graph, object);
    if (exporter->multipliers)
        size = (uint64_t)((double)size / exporter->multipliers[exporter->graph->type[object]] + 0.5);
    return size;
}

/* Takes over the name. Types whose names and modules are the same become one. */
static uint32_t file_type(struct exporter *exporter, struct filed_type type)
{
    char *key = xasprintf("%s\n%s\n%s", type.name, type.module ?: "", type.source_name ?: "");
    type.multiplier = 1;
    uint32_t index = string_index_add(&exporter->type_keys, key);
    free(key);
    if (index == exporter->types.count)
        ARRAY_PUSH(&exporter->types, type);
    else
        free(type.name);
    return index;
}

static void find_multipliers(struct exporter *exporter)
{
    const struct graph *graph = exporter->graph;
    uint64_t objects = 0;
    ARRAY_EACH(type, &graph->types.types)
        objects += type->count;
    if (objects <= graph->object_count)
        return;
    double *multipliers = exporter->multipliers = xcalloc(graph->types.types.count, sizeof *multipliers);
    for (uint32_t object = 0; object < graph->object_count; object++)
        multipliers[graph->type[object]]++;
    for (size_t i = 0; i < graph->types.types.count; i++)
        multipliers[i] = MAX((double)graph->types.types.items[i].count / MAX(multipliers[i], 1), 1);
}

static bool file_object_types(struct exporter *exporter, struct error *error)
{
    const struct graph *graph = exporter->graph;
    for (uint32_t object = 0; object < graph->object_count; object++) {
        uint64_t size = filed_size(exporter, object);
        const struct heap_type *type = &graph->types.types.items[graph->type[object]];
        if (size > INT32_MAX)
            return fail(error, "a .gcdump cannot hold an object of 2 GiB or more, and a %s takes %s; " OTHER_FORMATS,
                        type->name, format_size((int64_t)size).text);
        exporter->total_size += size;
        unsigned size_class = gcdump_size_class(size);
        uint32_t *filed = &exporter->filed_as[graph->type[object]][size_class];
        if (!*filed)
            *filed = file_type(
                exporter, (struct filed_type){
                              .name = gcdump_type_name(type, size_class),
                              .module = type->module == NO_INDEX ? NULL : graph->types.modules.items[type->module].path,
                              .source_name = type->source_name,
                              .default_size = (int32_t)size});
        if (exporter->multipliers)
            exporter->types.items[*filed].multiplier = (float)exporter->multipliers[graph->type[object]];
    }
    return true;
}

/* Finds or adds the child of `parent`, which may be NO_INDEX. */
static uint32_t pseudo_node(struct exporter *exporter, uint32_t parent, const char *name)
{
    char *key = xasprintf("%u %s", parent, name);
    uint32_t index = string_index_add(&exporter->pseudo_keys, key);
    free(key);
    if (index < exporter->pseudo_nodes.count)
        return index;
    ARRAY_PUSH(&exporter->pseudo_nodes,
               (struct pseudo_node){.type = file_type(exporter, (struct filed_type){.name = xstrdup(name)})});
    if (parent != NO_INDEX)
        ARRAY_PUSH(&exporter->pseudo_nodes.items[parent].groups, index);
    return index;
}

static uint32_t static_node(struct exporter *exporter, uint32_t group, const struct root *root)
{
    const struct graph *graph = exporter->graph;
    char *held_type = gcdump_type_name(&graph->types.types.items[graph->type[root->object]], 0);
    char *name = xasprintf(GCDUMP_STATIC_PREFIX "%s.%s]", held_type, root->name);
    uint32_t node = pseudo_node(exporter, group, name);
    free(name);
    free(held_type);
    return node;
}

static void file_roots(struct exporter *exporter)
{
    uint32_t top = pseudo_node(exporter, NO_INDEX, "[.NET Roots]"), groups[ROOT_KIND_COUNT] = {0};
    groups[ROOT_STATIC] = pseudo_node(exporter, top, gcdump_root_group(ROOT_STATIC));
    pseudo_node(exporter, top, "[COM/WinRT Objects]");
    ARRAY_EACH(root, &exporter->graph->roots) {
        bool is_variable = root->kind == ROOT_STACK || root->kind == ROOT_THREAD_STATIC;
        if (!groups[root->kind])
            groups[root->kind] = pseudo_node(exporter, is_variable ? top : pseudo_node(exporter, top, "[other roots]"),
                                             gcdump_root_group(root->kind));
        uint32_t parent = root->name ? static_node(exporter, groups[root->kind], root) : groups[root->kind];
        ARRAY_PUSH(&exporter->pseudo_nodes.items[parent].objects, root->object);
    }
    if (!exporter->graph->dependents.count)
        return;
    uint32_t entries = pseudo_node(exporter, NO_INDEX, GCDUMP_WEAK_TABLE_ENTRIES);
    ARRAY_EACH(entry, &exporter->graph->dependents) {
        ARRAY_PUSH(&exporter->pseudo_nodes.items[entries].objects, entry->key);
        ARRAY_PUSH(&exporter->pseudo_nodes.items[entries].objects, entry->value);
    }
}

static void put_through(struct exporter *exporter, const void *bytes, size_t size)
{
    if (size && !exporter->write_error && !exporter->sink(exporter->context, bytes, size))
        exporter->write_error = errno;
    exporter->flushed += size;
}

static void flush(struct exporter *exporter)
{
    put_through(exporter, exporter->output.items, exporter->output.count);
    exporter->output.count = 0;
}

static uint64_t position(const struct exporter *exporter)
{
    return exporter->flushed + exporter->output.count;
}

/* The output has room for OUTPUT_SIZE bytes and one more value. */
static inline void put_cint(struct exporter *exporter, int32_t value)
{
    struct buffer *output = &exporter->output;
    if (output->count >= OUTPUT_SIZE)
        flush(exporter);
    output->count = (size_t)(store_cint(output->items + output->count, value) - output->items);
}

/* A count of UTF-16 units, or -1, then each unit on its own in the manner of UTF-8, surrogates too. */
static void put_string(struct buffer *output, const char *text)
{
    struct buffer units = {0};
    text_to_utf16(text ?: "", &units);
    buffer_put_u32(output, text ? (uint32_t)(units.count / 2) : UINT32_MAX);
    for (struct cursor rest = cursor_over(units.items, units.count); rest.left;) {
        unsigned unit = cursor_u16(&rest);
        if (unit >= 0x800)
            buffer_put_u8(output, (uint8_t)(0xe0 | unit >> 12));
        if (unit >= 0x80)
            buffer_put_u8(output, (uint8_t)(unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6));
        buffer_put_u8(output, (uint8_t)(unit >= 0x80 ? 0x80 | (unit & 0x3f) : unit));
    }
    ARRAY_FREE(&units);
}

static void begin_object(struct buffer *output, const char *type, uint32_t version, uint32_t oldest_reader)
{
    buffer_put(output, (uint8_t[]){TAG_OBJECT, TAG_OBJECT, TAG_NULL}, 3);
    buffer_put_u32(output, version);
    buffer_put_u32(output, oldest_reader);
    put_string(output, type);
    buffer_put_u8(output, TAG_END);
}

/* Adds a value's size to `*size`, or with no `size` writes it. So one description of a record serves both passes. */
static inline void emit(struct exporter *exporter, uint64_t *size, uint32_t value)
{
    if (size)
        *size += cint_size((int32_t)value);
    else
        put_cint(exporter, (int32_t)value);
}

static void emit_pseudo_node(struct exporter *exporter, uint64_t *size, uint32_t index)
{
    const struct pseudo_node *node = &exporter->pseudo_nodes.items[index];
    emit(exporter, size, node->type * 2);
    emit(exporter, size, (uint32_t)(node->groups.count + node->objects.count));
    ARRAY_EACH(group, &node->groups)
        emit(exporter, size, *group - index);
    ARRAY_EACH(object, &node->objects)
        emit(exporter, size, (uint32_t)exporter->pseudo_nodes.count + *object - index);
}

static inline __attribute__((always_inline)) void emit_object(struct exporter *exporter, uint64_t *size,
                                                              uint32_t object)
{
    const struct graph *graph = exporter->graph;
    uint64_t object_size = filed_size(exporter, object);
    uint32_t type = exporter->filed_as[graph->type[object]][gcdump_size_class(object_size)];
    bool has_own_size = (int32_t)object_size != exporter->types.items[type].default_size;
    emit(exporter, size, type * 2 + has_own_size);
    if (has_own_size)
        emit(exporter, size, (uint32_t)object_size);
    const uint32_t *edge = graph->edges + graph->first_edge[object],
                   *end = graph->edges + graph->first_edge[object + 1];
    emit(exporter, size, (uint32_t)(end - edge));
    for (; edge < end; edge++)
        emit(exporter, size, *edge - object);
}

/* Returns the size of the blob. */
static uint64_t put_offsets(struct exporter *exporter)
{
    uint64_t offset = UNDEFINED_RECORD_SIZE;
    for (uint32_t node = 0; node < exporter->pseudo_nodes.count; node++) {
        buffer_put_u32(&exporter->output, (uint32_t)offset);
        emit_pseudo_node(exporter, &offset, node);
    }
    for (uint32_t object = 0; object < exporter->graph->object_count && offset <= INT32_MAX; object++) {
        if (exporter->output.count >= OUTPUT_SIZE)
            flush(exporter);
        buffer_put_u32(&exporter->output, (uint32_t)offset);
        emit_object(exporter, &offset, object);
    }
    return offset;
}

static void put_blob(struct exporter *exporter)
{
    buffer_put(&exporter->output, (uint8_t[UNDEFINED_RECORD_SIZE]){0}, UNDEFINED_RECORD_SIZE);
    for (uint32_t node = 0; node < exporter->pseudo_nodes.count; node++)
        emit_pseudo_node(exporter, NULL, node);
    for (uint32_t object = 0; object < exporter->graph->object_count && !exporter->write_error; object++)
        emit_object(exporter, NULL, object);
}

static bool too_large(const struct graph *graph, struct error *error)
{
    return fail(error,
                "a .gcdump cannot pass 4 GiB, nor its references 2 GiB, which %s objects with %s references "
                "would; " OTHER_FORMATS,
                format_count(graph->object_count).text, format_count(graph->edge_count).text);
}

static bool put_graph(struct exporter *exporter, struct error *error)
{
    const struct graph *graph = exporter->graph;
    struct buffer *output = &exporter->output;
    uint64_t node_count = exporter->pseudo_nodes.count + graph->object_count;
    if (14 * node_count + graph->edge_count > UINT32_MAX) /* an offset, an address and the shortest record each */
        return too_large(graph, error);
    begin_object(output, "Graphs.MemoryGraph", 1, 0);
    buffer_put_u64(output, exporter->total_size);
    buffer_put_u32(output, 0); /* the root */
    buffer_put_u32(output, (uint32_t)exporter->types.count);
    ARRAY_EACH(type, &exporter->types) {
        put_string(output, type->name);
        buffer_put_u32(output, (uint32_t)type->default_size);
        put_string(output, type->module);
    }
    buffer_put_u32(output, (uint32_t)node_count);
    uint64_t blob_size = put_offsets(exporter);
    if (blob_size > INT32_MAX)
        return too_large(graph, error);
    buffer_put_u32(output, (uint32_t)blob_size);
    put_blob(exporter);
    buffer_put_u32(output, (uint32_t)node_count);
    for (size_t node = 0; node < exporter->pseudo_nodes.count; node++)
        buffer_put_u64(output, 0);
    flush(exporter);
    put_through(exporter, graph->address, graph->object_count * sizeof *graph->address);
    buffer_put(output, (uint8_t[]){TAG_BYTE, graph->pointer_size == 8, TAG_END}, 3);
    return true;
}

static void put_f32(struct buffer *output, float value)
{
    buffer_put(output, &value, sizeof value);
}

static void put_origin(struct exporter *exporter, const struct gcdump_origin *origin)
{
    struct buffer *output = &exporter->output, log = {0};
    if (origin->runtime)
        buffer_printf(&log, GCDUMP_LOG_RUNTIME "%s\n", origin->runtime);
    if (origin->incomplete)
        buffer_printf(&log, GCDUMP_LOG_INCOMPLETE "%s\n", origin->incomplete);
    ARRAY_EACH(type, &exporter->types)
        if (type->source_name && !strchr(type->source_name, '\n'))
            buffer_printf(&log, GCDUMP_LOG_SOURCE_NAME "%td %s\n", type - exporter->types.items, type->source_name);
    put_string(output, (const char *)log.items);
    ARRAY_FREE(&log);
    buffer_put_u64(output, origin->time_ms ? (uint64_t)origin->time_ms * GCDUMP_TICKS_A_MS + GCDUMP_TICKS_AT_1970 : 0);
    put_string(output, origin->machine);
    put_string(output, origin->process);
    buffer_put_u32(output, (uint32_t)origin->pid);
    buffer_put_u64(output, 0); /* committed bytes */
    buffer_put_u64(output, (uint64_t)origin->resident_bytes);
}

/* The means of the multipliers, for counts and for sizes, which viewers only display. */
static void put_mean_multipliers(struct exporter *exporter)
{
    double objects = 0, bytes = 0;
    ARRAY_EACH(type, &exporter->graph->types.types) {
        objects += (double)type->count;
        bytes += (double)type->bytes;
    }
    put_f32(&exporter->output, exporter->multipliers ? (float)(objects / exporter->graph->object_count) : 1);
    put_f32(&exporter->output, exporter->multipliers ? (float)(bytes / (double)exporter->total_size) : 1);
}

static bool put_file(struct exporter *exporter, const struct gcdump_origin *origin, struct error *error)
{
    struct buffer *output = &exporter->output;
    ARRAY_RESERVE(output, OUTPUT_SIZE + LONGEST_CINT);
    buffer_put(output, GCDUMP_SIGNATURE, GCDUMP_SIGNATURE_SIZE);
    begin_object(output, "GCHeapDump", 10, 8);
    if (!put_graph(exporter, error))
        return false;
    buffer_put_u8(output, exporter->graph->pointer_size == 8);
    put_mean_multipliers(exporter);
    buffer_put(output, (uint8_t[]){TAG_NULL, TAG_NULL}, 2); /* no JavaScript heap, no segments */
    put_origin(exporter, origin);
    buffer_put_u32(output, exporter->multipliers ? (uint32_t)exporter->types.count : 0);
    for (size_t i = 0; exporter->multipliers && i < exporter->types.count; i++)
        put_f32(output, exporter->types.items[i].multiplier);
    buffer_put(output, (uint8_t[]){TAG_REGION, 0, 0, 0, 0, TAG_NULL}, 6); /* no COM wrappers */
    uint64_t region_end = position(exporter);
    buffer_put_u8(output, TAG_STRING);
    put_string(output, GCDUMP_OUR_WRITER);
    buffer_put(output, (uint8_t[]){TAG_END, TAG_END}, 2);

    uint64_t table = position(exporter), trailer = table + 8;
    if (trailer + 8 > UINT32_MAX)
        return too_large(exporter->graph, error);
    buffer_put(output, (uint32_t[]){1, (uint32_t)region_end, (uint32_t)table, (uint32_t)trailer}, 16);
    flush(exporter);
    return !exporter->write_error || fail(error, "%s", strerror(exporter->write_error));
}

bool gcdump_export(const struct graph *graph, const struct gcdump_origin *origin, byte_sink *sink, void *context,
                   struct error *error)
{
    struct exporter exporter = {.graph = graph,
                                .sink = sink,
                                .context = context,
                                .filed_as = xcalloc(graph->types.types.count, sizeof *exporter.filed_as)};
    file_type(&exporter, (struct filed_type){.name = xstrdup("UNDEFINED")});
    find_multipliers(&exporter);
    file_roots(&exporter);
    bool written = file_object_types(&exporter, error) && put_file(&exporter, origin, error);

    ARRAY_EACH(type, &exporter.types)
        free(type->name);
    ARRAY_EACH(node, &exporter.pseudo_nodes) {
        ARRAY_FREE(&node->groups);
        ARRAY_FREE(&node->objects);
    }
    ARRAY_FREE(&exporter.types);
    ARRAY_FREE(&exporter.pseudo_nodes);
    ARRAY_FREE(&exporter.output);
    string_index_free(&exporter.type_keys);
    string_index_free(&exporter.pseudo_keys);
    free(exporter.filed_as);
    free(exporter.multipliers);
    return written;
}
