/* Decodes what graph_writer.c wrote, in two passes over the blocks: objects first, since a far reference may point
 * at any of them, then references. */
#include "heap/graph.h"

#include <sys/param.h>

#include "heap/address_index.h"
#include "heap/block_format.h"
#include "heap/chunk.h"

struct block {
    uint64_t first_object, object_count, first_reference, reference_count;
    struct cursor streams[STREAM_COUNT];
};

struct loader {
    struct cursor image;
    struct graph *graph;
    uint64_t root_records;
    unsigned shift;
    bool has_dangling_edges;
    struct address_index addresses;
    struct predictors predictors;
    struct buffer contents[STREAM_COUNT];
    ZSTD_DCtx *decompressor;
};

static bool unpack(struct loader *loader, struct cursor *chunk, int stream, struct cursor *content)
{
    struct buffer *buffer = &loader->contents[stream];
    bool sound = chunk_unpack(loader->decompressor, chunk, LONGEST_STREAM, buffer);
    *content = cursor_over(buffer->items, buffer->count);
    return sound;
}

/* Reads the header and unpacks the streams from `first` up to `end`. */
static bool open_block(struct loader *loader, struct cursor chunk, int first, int end, struct block *block)
{
    struct cursor header;
    if (!unpack(loader, &chunk, STREAM_HEADER, &header))
        return false;
    *block = (struct block){.first_object = cursor_varint(&header)};
    block->object_count = cursor_varint(&header);
    block->first_reference = cursor_varint(&header);
    block->reference_count = cursor_varint(&header);
    for (int stream = STREAM_HEADER + 1; stream < end; stream++) {
        if (stream < first)
            cursor_take(&chunk, ZSTD_findFrameCompressedSize(chunk.next, chunk.left));
        else if (!unpack(loader, &chunk, stream, &block->streams[stream]))
            return false;
    }
    if (first < end)
        memset(&loader->predictors, 0, sizeof loader->predictors);
    return !header.overrun && block->object_count <= BLOCK_OBJECTS && block->reference_count <= BLOCK_REFERENCES;
}

static bool block_is_used_up(const struct block *block)
{
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (block->streams[stream].overrun || block->streams[stream].left)
            return false;
    return true;
}

/* Proves that the blocks follow each other and add up, before anything is allocated for them. */
static bool load_totals(struct loader *loader)
{
    struct cursor image = loader->image, chunk, totals;
    uint64_t objects = 0, references = 0;
    for (struct block block; image_next(&image, CHUNK_BLOCK, &chunk);) {
        if (!open_block(loader, chunk, 0, 0, &block) || block.first_object != objects ||
            block.first_reference != references)
            return false;
        objects += block.object_count;
        references += block.reference_count;
    }
    image = loader->image;
    if (!image_next(&image, CHUNK_END, &chunk) || !unpack(loader, &chunk, STREAM_HEADER, &totals))
        return false;
    uint64_t pointer_size = cursor_varint(&totals);
    if ((pointer_size != 4 && pointer_size != 8) || cursor_varint(&totals) != objects ||
        cursor_varint(&totals) != references)
        return false;
    loader->root_records = cursor_varint(&totals);
    loader->shift = word_shift((unsigned)pointer_size);
    loader->graph->pointer_size = (unsigned)pointer_size;
    loader->graph->object_count = (uint32_t)objects;
    loader->graph->edge_count = (uint32_t)references;
    return !totals.overrun && objects <= MOST_OBJECTS && loader->root_records <= MOST_REFERENCES &&
           references <= MOST_REFERENCES - loader->root_records;
}

static bool decode_objects(struct loader *loader, struct block *block, uint64_t *owned)
{
    struct graph *graph = loader->graph;
    struct cursor *streams = block->streams;
    const uint8_t *all_flags = cursor_take(&streams[STREAM_OBJECT_FLAGS], block->object_count);
    struct type_predictor *last = type_predictor(&loader->predictors, 0);
    uint64_t word = 0;
    for (uint32_t i = 0; all_flags && i < block->object_count; i++) {
        uint32_t object = (uint32_t)block->first_object + i;
        uint8_t flags = all_flags[i];
        if (flags & OTHER_TYPE)
            last->next_type = (uint32_t)cursor_varint(&streams[STREAM_TYPES]);
        uint32_t type = graph->type[object] = last->next_type;
        if (type >= graph->types.types.count)
            return false;
        last = type_predictor(&loader->predictors, type);
        if (flags & OTHER_SIZE)
            last->size = cursor_varint(&streams[STREAM_SIZES]);
        if (flags & OTHER_DEGREE)
            last->degree = (uint32_t)cursor_varint(&streams[STREAM_DEGREES]);
        if (flags & OTHER_ADDRESS)
            word += unzigzag(cursor_varint(&streams[STREAM_GAPS]));

        address_index_add(&loader->addresses, word, object);
        if (graph->address)
            graph->address[object] = word << loader->shift;
        if (graph->size && (graph->size[object] = (uint32_t)MIN(last->size, UINT32_MAX)) == UINT32_MAX)
            ARRAY_PUSH(&graph->huge_objects, (struct huge_object){object, last->size});
        *owned += last->degree;
        if (graph->first_edge)
            graph->first_edge[object + 1] = (uint32_t)*owned;
        word += size_in_words(last->size, loader->shift);
    }
    return block_is_used_up(block);
}

static bool load_objects(struct loader *loader, unsigned columns)
{
    struct graph *graph = loader->graph;
    graph->type = xcalloc(graph->object_count, sizeof *graph->type);
    if (columns & GRAPH_SIZES)
        graph->size = xcalloc(graph->object_count, sizeof *graph->size);
    if (columns & GRAPH_ADDRESSES)
        graph->address = xcalloc(graph->object_count, sizeof *graph->address);
    if (columns & GRAPH_EDGES)
        graph->first_edge = xcalloc((size_t)graph->object_count + 1, sizeof *graph->first_edge);
    uint64_t owned = 0;
    struct block block;
    for (struct cursor image = loader->image, chunk; image_next(&image, CHUNK_BLOCK, &chunk);)
        if (!open_block(loader, chunk, STREAM_OBJECT_FLAGS, FIRST_REFERENCE_STREAM, &block) ||
            !decode_objects(loader, &block, &owned))
            return false;
    return owned == graph->edge_count;
}

static inline uint32_t decode_far(struct loader *loader, struct cursor *streams, struct reference_predictor *predictor,
                                  uint8_t code)
{
    if (code == FAR_BYTES + 1) {
        predictor->stride = unzigzag(cursor_u8(&streams[STREAM_FAR_SHORT]));
    } else if (code > FAR_BYTES && code <= FAR_BYTES + 8) {
        unsigned low_bytes = code - FAR_BYTES - 1;
        uint64_t value = cursor_u8(&streams[STREAM_FAR_TOP]);
        const uint8_t *low = cursor_take(&streams[STREAM_FAR_LOW], low_bytes);
        while (low && low_bytes--)
            value = value << 8 | low[low_bytes];
        predictor->stride = unzigzag(value);
    }
    if (code != SAME_TARGET)
        predictor->target += predictor->stride;
    uint32_t object = address_index_find(&loader->addresses, predictor->target);
    loader->has_dangling_edges |= object == NO_INDEX;
    return object;
}

static bool decode_references(struct loader *loader, struct block *block)
{
    const struct graph *graph = loader->graph;
    struct cursor *streams = block->streams;
    const uint8_t *code = cursor_take(&streams[STREAM_REFERENCE_CODES], block->reference_count);
    if (!code)
        return false;
    uint32_t *edges = graph->edges;
    uint32_t next = (uint32_t)block->first_reference, end = next + (uint32_t)block->reference_count;
    uint32_t owner = (uint32_t)block->first_object, last_owner = owner + (uint32_t)block->object_count;

    for (; next < MIN(graph->first_edge[owner], end); next++)
        edges[next] = decode_far(loader, streams, &loader->predictors.ownerless, *code++);
    for (; owner < last_owner; owner++) {
        uint32_t first = graph->first_edge[owner], type = graph->type[owner];
        for (uint32_t stop = MIN(graph->first_edge[owner + 1], end); next < stop; next++, code++) {
            struct reference_predictor *predictor = reference_predictor(&loader->predictors, type, next - first);
            if (*code >= NEAR)
                predictor->distance = (int32_t)unzigzag(*code - NEAR);
            if (*code != SAME_DISTANCE && *code < NEAR)
                edges[next] = decode_far(loader, streams, predictor, *code);
            else if ((edges[next] = owner + (uint32_t)predictor->distance) >= graph->object_count)
                return false;
        }
    }
    for (; next < end; next++)
        edges[next] = decode_far(loader, streams, &loader->predictors.ownerless, *code++);
    return block_is_used_up(block);
}

static void drop_dangling_edges(struct graph *graph)
{
    uint32_t kept = 0, next = 0;
    for (uint32_t object = 0; object < graph->object_count; object++) {
        for (; next < graph->first_edge[object + 1]; next++)
            if (graph->edges[next] != NO_INDEX)
                graph->edges[kept++] = graph->edges[next];
        graph->first_edge[object + 1] = kept;
    }
    graph->dangling += graph->edge_count - kept;
    graph->edge_count = kept;
}

/* Works from the last key down, moving the edges after each key up to make room for its values. */
static void insert_dependent_edges(struct graph *graph)
{
    uint32_t unmoved_edges = graph->edge_count, unmoved_objects = graph->object_count;
    graph->edge_count += (uint32_t)graph->dependents.count;
    for (uint32_t room = (uint32_t)graph->dependents.count; room; room--) {
        struct dependent entry = graph->dependents.items[room - 1];
        uint32_t at = entry.key < unmoved_objects ? graph->first_edge[entry.key + 1] : unmoved_edges;
        memmove(graph->edges + at + room, graph->edges + at, (size_t)(unmoved_edges - at) * sizeof *graph->edges);
        graph->edges[at + room - 1] = entry.value;
        for (; unmoved_objects > entry.key; unmoved_objects--)
            graph->first_edge[unmoved_objects] += room;
        unmoved_edges = at;
    }
}

static bool load_edges(struct loader *loader)
{
    struct graph *graph = loader->graph;
    graph->edges = xcalloc(graph->edge_count + graph->dependents.count, sizeof *graph->edges);
    struct block block;
    for (struct cursor image = loader->image, chunk; image_next(&image, CHUNK_BLOCK, &chunk);)
        if (!open_block(loader, chunk, FIRST_REFERENCE_STREAM, STREAM_COUNT, &block) ||
            !decode_references(loader, &block))
            return false;
    if (loader->has_dangling_edges)
        drop_dangling_edges(graph);
    insert_dependent_edges(graph);
    return true;
}

static bool decode_roots(struct loader *loader, struct cursor records)
{
    struct graph *graph = loader->graph;
    uint64_t key = 0, value = 0;
    for (; records.left && loader->root_records; loader->root_records--) {
        uint8_t kind = cursor_u8(&records);
        if (kind == DEPENDENT_RECORD) {
            key += unzigzag(cursor_varint(&records));
            value += unzigzag(cursor_varint(&records));
            struct dependent entry = {address_index_find(&loader->addresses, key),
                                      address_index_find(&loader->addresses, value)};
            if (entry.key == NO_INDEX || entry.value == NO_INDEX)
                graph->dangling++;
            else
                ARRAY_PUSH(&graph->dependents, entry);
            continue;
        }
        uint32_t object = address_index_find(&loader->addresses, cursor_varint(&records));
        uint64_t id = cursor_varint(&records);
        const char *name = cursor_string(&records);
        if (kind >= ROOT_KIND_COUNT)
            return false;
        if (object == NO_INDEX)
            graph->dangling++;
        else
            ARRAY_PUSH(&graph->roots, (struct root){object, kind, id, *name ? xstrdup(name) : NULL});
    }
    return !records.overrun && !records.left;
}

static bool load_roots(struct loader *loader)
{
    for (struct cursor image = loader->image, chunk, records; image_next(&image, CHUNK_ROOTS, &chunk);)
        if (!unpack(loader, &chunk, STREAM_HEADER, &records) || !decode_roots(loader, records))
            return false;
    ARRAY_SORT(&loader->graph->dependents, compare_dependents);
    return !loader->root_records;
}

bool graph_load(struct cursor image, unsigned columns, struct graph *graph, struct error *error)
{
    *graph = (struct graph){0};
    struct cursor rest = image, types;
    if (!image_next(&rest, CHUNK_TYPES, &types))
        return fail(error, "the stored graph has no table of types");
    if (!type_table_decode(types, &graph->types, error))
        return false;

    struct loader *loader = xcalloc(1, sizeof *loader);
    loader->image = image;
    loader->graph = graph;
    loader->decompressor = must(ZSTD_createDCtx());
    bool sound = load_totals(loader) && load_objects(loader, columns) && load_roots(loader) &&
                 (!(columns & GRAPH_EDGES) || load_edges(loader));
    ZSTD_freeDCtx(loader->decompressor);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        ARRAY_FREE(&loader->contents[stream]);
    address_index_free(&loader->addresses);
    free(loader);
    return sound || fail(error, "the stored graph is damaged: a checksum or a total does not match");
}
