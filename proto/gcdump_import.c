#include "proto/gcdump_import.h"

#include <math.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "heap/address_index.h"
#include "heap/graph_writer.h"
#include "proto/gcdump_names.h"

#define NODES_AT_WHICH_WRITERS_STOP 10000000
#define LARGEST_MULTIPLIER 1e9
#define MOST_BYTES 0x1p60
#define MOST_EDGES_A_BLOB_BYTE 64 /* nodes may share a record, which no writer makes use of */

/* One of the file's types. */
struct filed_type {
    enum {
        OF_OBJECTS,
        OF_PSEUDO_NODES,
        OF_UNDESCRIBED_NODES
    } use;
    uint32_t slot; /* in our table */
    uint64_t count, bytes;
    double multiplier;
    uint64_t bytes_written; /* before scaling */
};

struct importer {
    const struct gcdump_file *file;
    struct filed_type *types;
    struct gcdump_totals *totals;
    uint64_t *left_out; /* a bit for each node that is no object */
    ARRAY(uint32_t) pseudo_nodes;
    uint32_t object_nodes, undescribed_nodes;
    ARRAY(struct dependent) dependents; /* of nodes, by key */

    struct graph_writer *writer;
    unsigned pointer_size;
    bool invents_addresses;
};

static bool is_object(const struct importer *importer, uint32_t node)
{
    return !(importer->left_out[node / 64] >> node % 64 & 1);
}

static const char *type_name_of(const struct importer *importer, const struct gcdump_node *node)
{
    return importer->file->types.items[node->type].name;
}

static bool classify_types(struct importer *importer)
{
    const struct gcdump_file *file = importer->file;
    for (size_t i = 0; i < file->types.count; i++) {
        const char *name = file->types.items[i].name;
        float multiplier = 1;
        if (file->multipliers.left)
            memcpy(&multiplier, file->multipliers.next + 4 * i, sizeof multiplier);
        if (multiplier > LARGEST_MULTIPLIER && isfinite(multiplier))
            return false;
        /* A type of which no bytes were sampled has 0/0 or n/0 there. */
        importer->types[i].multiplier = isfinite(multiplier) && multiplier > 0 ? multiplier : 1;
        if (gcdump_is_pseudo_type(name))
            importer->types[i].use = OF_PSEUDO_NODES;
        else if (!i && !strcmp(name, "UNDEFINED"))
            importer->types[i].use = OF_UNDESCRIBED_NODES;
    }
    return true;
}

static bool count_nodes(struct importer *importer)
{
    const struct gcdump_file *file = importer->file;
    uint64_t edges = 0, references = 0;
    for (uint32_t index = 0; index < file->node_count; index++) {
        struct gcdump_node node;
        if (!gcdump_read_node(file, index, &node))
            return false;
        struct filed_type *type = &importer->types[node.type];
        edges += node.edge_count;
        if (type->use == OF_OBJECTS || (node.size && gcdump_address(file, index))) {
            type->count++;
            type->bytes += node.size;
            references += node.edge_count;
            importer->object_nodes++;
            continue;
        }
        importer->left_out[index / 64] |= (uint64_t)1 << index % 64;
        if (type->use == OF_PSEUDO_NODES)
            ARRAY_PUSH(&importer->pseudo_nodes, index);
        else
            importer->undescribed_nodes += gcdump_address(file, index) != 0;
    }
    importer->totals->references = references;
    return edges <= MOST_EDGES_A_BLOB_BYTE * (uint64_t)file->blob.left;
}

static bool read_weak_table_entries(struct importer *importer)
{
    ARRAY_EACH(index, &importer->pseudo_nodes) {
        struct gcdump_node node;
        if (!gcdump_read_node(importer->file, *index, &node))
            return false;
        if (strcmp(type_name_of(importer, &node), GCDUMP_WEAK_TABLE_ENTRIES) != 0)
            continue;
        for (uint32_t left = node.edge_count / 2; left; left--) {
            struct dependent entry;
            if (!gcdump_read_edge(importer->file, &node, &entry.key) ||
                !gcdump_read_edge(importer->file, &node, &entry.value) || !importer->totals->references--)
                return false;
            ARRAY_PUSH(&importer->dependents, entry);
        }
    }
    return true;
}

static uint64_t scaled(const struct filed_type *type, uint64_t amount)
{
    return type->multiplier == 1 ? amount : (uint64_t)((double)amount * type->multiplier + 0.5);
}

/* The file has no runtime ids. Hashes of the names stand in, so that a process's dumps agree on them. */
static uint32_t intern_module(struct type_table *table, const char *path)
{
    if (!*path || text_starts_with(path, "Module(0x"))
        return NO_INDEX;
    return type_table_describe_module(table,
                                      &(struct heap_module){.runtime_id = hash_text(0, path), .path = (char *)path});
}

/* Returns the slot of the type with these names and this module, whatever its size class. */
static uint32_t intern_type(struct type_table *table, const struct gcdump_type *description)
{
    const char *name = description->name, *source_name = description->source_name;
    uint32_t module = intern_module(table, description->module);
    size_t known = table->types.count;
    uint64_t module_id = module == NO_INDEX ? 0 : table->modules.items[module].runtime_id;
    uint64_t hash = hash_bytes(module_id, name, gcdump_unsuffixed_length(name));
    uint32_t slot = type_table_intern(table, source_name ? hash_text(hash, source_name) : hash);
    if (slot < known)
        return slot;
    struct heap_type type = {.runtime_name = gcdump_runtime_name(name), .source_name = (char *)source_name};
    const char *id = strstr(name, "0x");
    if (!*type.runtime_name)
        type.name = xasprintf("(unnamed type 0x%llx)", id ? strtoull(id, NULL, 16) : 0);
    type_table_describe(table, slot, &type, module);
    free(type.runtime_name);
    free(type.name);
    return slot;
}

static bool merge_types(struct importer *importer, struct type_table *table)
{
    double all_bytes = 0;
    for (size_t i = 0; i < importer->file->types.count; i++) {
        const struct gcdump_type *description = &importer->file->types.items[i];
        struct filed_type *type = &importer->types[i];
        if ((all_bytes += (double)type->bytes * type->multiplier) > MOST_BYTES)
            break;
        if (!type->count)
            continue;
        type->slot = intern_type(table, description);
        table->types.items[type->slot].count += scaled(type, type->count);
        table->types.items[type->slot].bytes += scaled(type, type->bytes);
        importer->totals->objects += scaled(type, type->count);
        importer->totals->bytes += scaled(type, type->bytes);
    }
    return all_bytes <= MOST_BYTES;
}

static void judge_completeness(const struct importer *importer)
{
    struct gcdump_totals *totals = importer->totals;
    if (importer->file->incomplete)
        snprintf(totals->incomplete, sizeof totals->incomplete, "%s", importer->file->incomplete);
    else if (totals->objects != importer->object_nodes)
        snprintf(totals->incomplete, sizeof totals->incomplete,
                 "its writer kept a sample of %s objects, so the totals are estimates",
                 format_count(importer->object_nodes).text);
    else if (importer->file->node_count >= NODES_AT_WHICH_WRITERS_STOP && importer->undescribed_nodes)
        snprintf(totals->incomplete, sizeof totals->incomplete,
                 "its writer stopped at 10 million nodes, so the rest of the heap is missing");
}

/* Nodes are numbered as they were first mentioned, but their records stand in the order of the heap walk, in which
 * addresses ascend. A radix sort by offset brings that order back. */
static uint32_t *objects_in_walk_order(const struct importer *importer)
{
    enum {
        DIGIT_BITS = 16,
        DIGITS = 1 << DIGIT_BITS
    };
    const struct gcdump_file *file = importer->file;
    uint32_t *order = xcalloc(importer->object_nodes, sizeof *order), count = 0, last_offset = 0;
    bool in_order = true;
    for (uint32_t node = 0; node < file->node_count; node++) {
        if (is_object(importer, node)) {
            in_order &= gcdump_offset(file, node) >= last_offset;
            last_offset = gcdump_offset(file, node);
            order[count++] = node;
        }
    }
    for (unsigned shift = 0; !in_order && shift < 32; shift += DIGIT_BITS) {
        uint32_t *sorted = xcalloc(count, sizeof *sorted), *starts = xcalloc(DIGITS + 1, sizeof *starts);
        for (uint32_t node = 0; node < file->node_count; node++)
            starts[(gcdump_offset(file, node) >> shift) % DIGITS + 1] += is_object(importer, node);
        for (unsigned digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (uint32_t i = 0; i < count; i++)
            sorted[starts[(gcdump_offset(file, order[i]) >> shift) % DIGITS]++] = order[i];
        free(starts);
        free(order);
        order = sorted;
    }
    return order;
}

/* Our graph knows objects by their addresses, which the format does not require to be distinct or even present. */
static bool addresses_are_usable(const struct importer *importer, const uint32_t *order)
{
    struct address_index seen = {0};
    bool usable = true;
    for (uint32_t i = 0; usable && i < importer->object_nodes; i++) {
        uint64_t address = gcdump_address(importer->file, order[i]);
        uint64_t word = importer->pointer_size == 8 ? address / 8 : address / 4;
        usable = word && word * importer->pointer_size == address &&
                 (importer->pointer_size == 8 || address <= UINT32_MAX) && address_index_find(&seen, word) == NO_INDEX;
        if (usable)
            address_index_add(&seen, word, i);
    }
    address_index_free(&seen);
    return usable;
}

/* Address 0 is no object's, so what refers to it is counted as dangling. */
static uint64_t address_of(const struct importer *importer, uint32_t node)
{
    if (!is_object(importer, node))
        return 0;
    return importer->invents_addresses ? ((uint64_t)node + 1) * importer->pointer_size
                                       : gcdump_address(importer->file, node);
}

static bool write_references(struct importer *importer, struct gcdump_node *node, uint32_t count)
{
    uint64_t targets[256];
    while (count) {
        size_t batch = 0;
        for (uint32_t target; count && batch < COUNT_OF(targets); count--) {
            if (!gcdump_read_edge(importer->file, node, &target))
                return false;
            targets[batch++] = address_of(importer, target);
        }
        graph_writer_add_references(importer->writer, targets, batch, sizeof *targets);
    }
    return true;
}

static bool write_objects(struct importer *importer, const uint32_t *order)
{
    size_t dependent = 0;
    for (uint32_t i = 0; i < importer->object_nodes; i++) {
        struct gcdump_node node;
        if (!gcdump_read_node(importer->file, order[i], &node))
            return false;
        uint64_t address = address_of(importer, node.index);
        uint32_t degree = node.edge_count;
        for (; dependent < importer->dependents.count && importer->dependents.items[dependent].key == node.index &&
               degree;
             dependent++, degree--)
            graph_writer_add_dependent(importer->writer, address,
                                       address_of(importer, importer->dependents.items[dependent].value));
        /* Rounding the running sum makes the scaled sizes add up to the type's total. */
        struct filed_type *type = &importer->types[node.type];
        uint64_t size = scaled(type, type->bytes_written + node.size) - scaled(type, type->bytes_written);
        type->bytes_written += node.size;
        graph_writer_add_object(importer->writer, address, size, type->slot, degree);
        if (!write_references(importer, &node, degree))
            return false;
    }
    return dependent == importer->dependents.count;
}

/* The length of "[static var T." if T is the type of the node's first object, else 0. */
static size_t held_type_length(const struct importer *importer, struct gcdump_node node)
{
    const char *name = type_name_of(importer, &node);
    struct gcdump_node held;
    uint32_t target;
    if (!text_starts_with(name, GCDUMP_STATIC_PREFIX) || !node.edge_count ||
        !gcdump_read_edge(importer->file, &node, &target) || !gcdump_read_node(importer->file, target, &held))
        return 0;
    const char *held_type = type_name_of(importer, &held);
    size_t prefix = strlen(GCDUMP_STATIC_PREFIX), length = gcdump_unsuffixed_length(held_type);
    return !strncmp(name + prefix, held_type, length) && name[prefix + length] == '.' ? prefix + length + 1 : 0;
}

/* In "[static var T.f]", CoreCLR's T is the type of the object held, and would read as a wrong class. Mono's and
 * PerfView's is the declaring class, which only now and then is that type too. */
static bool statics_name_held_types(const struct importer *importer)
{
    size_t statics = 0, with_held_type = 0;
    struct gcdump_node node;
    ARRAY_EACH(index, &importer->pseudo_nodes) {
        if (gcdump_read_node(importer->file, *index, &node)) {
            statics += text_starts_with(type_name_of(importer, &node), GCDUMP_STATIC_PREFIX);
            with_held_type += held_type_length(importer, node) != 0;
        }
    }
    return with_held_type * 4 >= statics * 3;
}

static char *static_name(const struct importer *importer, const struct gcdump_node *node, bool has_held_type)
{
    const char *pseudo_type = type_name_of(importer, node), *name = strstr(pseudo_type, "static var ");
    if (!name)
        return NULL;
    name += strlen("static var ");
    size_t held_length = has_held_type ? held_type_length(importer, *node) : 0;
    if (held_length)
        name = pseudo_type + held_length;
    else if (has_held_type && strchr(name, '.'))
        name = strrchr(name, '.') + 1;
    return xstrndup(name, strlen(name) - 1);
}

static bool find_thread_statics(const struct importer *importer, struct index_map *thread_statics)
{
    ARRAY_EACH(index, &importer->pseudo_nodes) {
        struct gcdump_node node;
        if (!gcdump_read_node(importer->file, *index, &node))
            return false;
        if (strcmp(type_name_of(importer, &node), GCDUMP_THREAD_STATICS) != 0)
            continue;
        for (uint32_t target; node.edge_count--;) {
            if (!gcdump_read_edge(importer->file, &node, &target))
                return false;
            index_map_put(thread_statics, target, 0);
        }
    }
    return true;
}

static bool write_roots_under(struct importer *importer, struct gcdump_node *node, enum root_kind kind,
                              const char *name)
{
    for (uint32_t target; kind != ROOT_KIND_COUNT && node->edge_count--;) {
        if (!gcdump_read_edge(importer->file, node, &target))
            return false;
        if (is_object(importer, target))
            graph_writer_add_root(importer->writer, kind, address_of(importer, target), 0, name);
    }
    return true;
}

static bool write_roots(struct importer *importer)
{
    if (is_object(importer, importer->file->root))
        graph_writer_add_root(importer->writer, ROOT_OTHER, address_of(importer, importer->file->root), 0, NULL);
    struct index_map thread_statics = {0};
    bool has_held_types = statics_name_held_types(importer), sound = find_thread_statics(importer, &thread_statics);
    ARRAY_EACH(index, &importer->pseudo_nodes) {
        struct gcdump_node node;
        if (!(sound = sound && gcdump_read_node(importer->file, *index, &node)))
            break;
        enum root_kind kind = index_map_get(&thread_statics, *index) != NO_INDEX
                                  ? ROOT_THREAD_STATIC
                                  : gcdump_root_kind(type_name_of(importer, &node));
        char *name = static_name(importer, &node, has_held_types);
        sound = write_roots_under(importer, &node, kind, name);
        free(name);
    }
    index_map_free(&thread_statics);
    return sound;
}

static bool write_graph(struct importer *importer, chunk_sink *sink, void *context)
{
    uint32_t *order = objects_in_walk_order(importer);
    importer->pointer_size = importer->file->is_64_bit ? 8 : 4;
    if (!addresses_are_usable(importer, order)) {
        importer->pointer_size = 8; /* old files do not say that they are of a 64-bit process */
        importer->invents_addresses = importer->file->is_64_bit || !addresses_are_usable(importer, order);
    }
    importer->writer = graph_writer_new(importer->pointer_size, sink, context);
    bool sound = write_objects(importer, order) && write_roots(importer);
    free(order);
    return sound;
}

bool gcdump_import(const struct gcdump_file *file, chunk_sink *sink, void *context, struct type_table *types,
                   struct gcdump_totals *totals, struct error *error)
{
    *totals = (struct gcdump_totals){0};
    struct importer importer = {.file = file,
                                .totals = totals,
                                .types = xcalloc(file->types.count, sizeof *importer.types),
                                .left_out = xcalloc(file->node_count / 64 + 1, sizeof *importer.left_out)};
    bool sound = classify_types(&importer) && count_nodes(&importer) && read_weak_table_entries(&importer) &&
                 merge_types(&importer, types) && (!sink || write_graph(&importer, sink, context));
    if (!sound)
        error_set(error, OUTCOME_FAILED,
                  "it is a damaged .gcdump: a node has an impossible type, size or reference; copy it again");
    else if (sink)
        sound = graph_writer_finish(importer.writer, error);
    judge_completeness(&importer);
    graph_writer_free(importer.writer);
    ARRAY_FREE(&importer.pseudo_nodes);
    ARRAY_FREE(&importer.dependents);
    free(importer.left_out);
    free(importer.types);
    return sound;
}
