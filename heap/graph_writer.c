#include "heap/graph_writer.h"

#include <inttypes.h>
#include <sys/param.h>

#include "heap/block_format.h"

struct graph_writer {
    chunk_sink *sink;
    void *context;
    unsigned pointer_size, shift;
    uint64_t address_bits; /* every address or-ed together, to check their alignment once */

    /* What earlier blocks held. `owned` is the sum of their objects' degrees. */
    uint64_t objects_written, references_written, owned;

    /* The window. Addresses are in words. */
    uint32_t object_count, reference_count;
    uint64_t address[BLOCK_OBJECTS], size[BLOCK_OBJECTS];
    uint32_t type[BLOCK_OBJECTS], degree[BLOCK_OBJECTS];
    uint64_t target[BLOCK_REFERENCES];

    struct buffer roots;
    uint64_t root_records, last_key, last_value;

    struct predictors predictors;
    struct buffer streams[STREAM_COUNT], chunk;
    ZSTD_CCtx *compressor;
};

struct graph_writer *graph_writer_new(unsigned pointer_size, chunk_sink *sink, void *context)
{
    struct graph_writer *writer = xcalloc(1, sizeof *writer);
    writer->sink = sink;
    writer->context = context;
    writer->pointer_size = pointer_size;
    writer->shift = word_shift(pointer_size);
    writer->compressor = must(ZSTD_createCCtx());
    ARRAY_RESERVE(&writer->streams[STREAM_OBJECT_FLAGS], BLOCK_OBJECTS);
    ARRAY_RESERVE(&writer->streams[STREAM_REFERENCE_CODES], BLOCK_REFERENCES);
    ARRAY_RESERVE(&writer->streams[STREAM_FAR_SHORT], BLOCK_REFERENCES);
    ARRAY_RESERVE(&writer->streams[STREAM_FAR_LOW], 8 * BLOCK_REFERENCES);
    ARRAY_RESERVE(&writer->streams[STREAM_FAR_TOP], BLOCK_REFERENCES);
    return writer;
}

void graph_writer_free(struct graph_writer *writer)
{
    if (!writer)
        return;
    for (int i = 0; i < STREAM_COUNT; i++)
        ARRAY_FREE(&writer->streams[i]);
    ARRAY_FREE(&writer->roots);
    ARRAY_FREE(&writer->chunk);
    ZSTD_freeCCtx(writer->compressor);
    free(writer);
}

/* Packs the streams into one chunk, and empties them. */
static void emit(struct graph_writer *writer, enum chunk_kind kind, struct buffer *streams, int stream_count)
{
    writer->chunk.count = 0;
    for (int i = 0; i < stream_count; i++) {
        chunk_pack(writer->compressor, &streams[i], &writer->chunk);
        streams[i].count = 0;
    }
    writer->sink(writer->context, kind, writer->chunk.items, writer->chunk.count);
}

static void encode_objects(struct graph_writer *writer)
{
    struct buffer *streams = writer->streams;
    uint8_t *all_flags = streams[STREAM_OBJECT_FLAGS].items;
    struct type_predictor *last = type_predictor(&writer->predictors, 0);
    uint64_t expected_address = 0;
    uint32_t count = writer->object_count;
    for (uint32_t i = 0; i < count; i++) {
        uint8_t flags = 0;
        if (writer->type[i] != last->next_type) {
            flags |= OTHER_TYPE;
            buffer_put_varint(&streams[STREAM_TYPES], last->next_type = writer->type[i]);
        }
        last = type_predictor(&writer->predictors, writer->type[i]);
        if (writer->size[i] != last->size) {
            flags |= OTHER_SIZE;
            buffer_put_varint(&streams[STREAM_SIZES], last->size = writer->size[i]);
        }
        if (writer->degree[i] != last->degree) {
            flags |= OTHER_DEGREE;
            buffer_put_varint(&streams[STREAM_DEGREES], last->degree = writer->degree[i]);
        }
        if (writer->address[i] != expected_address) {
            flags |= OTHER_ADDRESS;
            buffer_put_varint(&streams[STREAM_GAPS], zigzag(writer->address[i] - expected_address));
        }
        expected_address = writer->address[i] + size_in_words(writer->size[i], writer->shift);
        all_flags[i] = flags;
    }
    streams[STREAM_OBJECT_FLAGS].count = count;
}

/* Where each reference stream continues. They were sized for the worst block. */
struct reference_output {
    uint8_t *codes, *far_short, *far_low, *far_top;
};

static inline void encode_far(struct reference_output *output, struct reference_predictor *predictor, uint64_t target)
{
    uint64_t stride = target - predictor->target;
    if (!stride) {
        *output->codes++ = SAME_TARGET;
        return;
    }
    predictor->target = target;
    if (stride == predictor->stride) {
        *output->codes++ = SAME_STRIDE;
        return;
    }
    predictor->stride = stride;
    uint64_t value = zigzag(stride);
    unsigned low_bytes = (63 - (unsigned)__builtin_clzll(value)) / 8;
    *output->codes++ = (uint8_t)(FAR_BYTES + low_bytes + 1);
    if (!low_bytes) {
        *output->far_short++ = (uint8_t)value;
        return;
    }
    memcpy(output->far_low, &value, sizeof value);
    output->far_low += low_bytes;
    *output->far_top++ = (uint8_t)(value >> (8 * low_bytes));
}

/* Returns the index of the object at `target` if it is within reach of `owner`, else NO_INDEX. It may miss one where
 * addresses do not ascend, which costs only space. */
static inline uint32_t find_near(const uint64_t *address, uint32_t count, uint32_t owner, uint64_t target)
{
    uint32_t low = owner > NEAR_REACH ? owner - NEAR_REACH : 0, high = MIN(owner + NEAR_REACH, count - 1);
    if (target - address[low] > address[high] - address[low])
        return NO_INDEX;
    for (uint32_t span = high - low + 1; span > 1; span -= span / 2)
        low += address[low + span / 2] <= target ? span / 2 : 0;
    return address[low] == target ? low : NO_INDEX;
}

static void encode_references(struct graph_writer *writer)
{
    struct buffer *streams = writer->streams;
    struct reference_output output = {streams[STREAM_REFERENCE_CODES].items, streams[STREAM_FAR_SHORT].items,
                                      streams[STREAM_FAR_LOW].items, streams[STREAM_FAR_TOP].items};
    const uint64_t *address = writer->address, *target = writer->target;
    const uint32_t count = writer->object_count;
    uint64_t next = writer->references_written, end = next + writer->reference_count, owned = writer->owned;

    for (; next < MIN(owned, end); next++)
        encode_far(&output, &writer->predictors.ownerless, *target++);
    for (uint32_t owner = 0; owner < count; owner++) {
        uint64_t first = owned;
        uint32_t type = writer->type[owner];
        owned += writer->degree[owner];
        for (uint64_t stop = MIN(owned, end); next < stop; next++, target++) {
            struct reference_predictor *predictor = reference_predictor(&writer->predictors, type, next - first);
            uint32_t near = owner + (uint32_t)predictor->distance;
            if (near < count && address[near] == *target) {
                *output.codes++ = SAME_DISTANCE;
            } else if ((near = find_near(address, count, owner, *target)) != NO_INDEX) {
                predictor->distance = (int32_t)(near - owner);
                *output.codes++ = (uint8_t)(NEAR + zigzag((uint64_t)(int64_t)predictor->distance));
            } else {
                encode_far(&output, predictor, *target);
            }
        }
    }
    for (; next < end; next++)
        encode_far(&output, &writer->predictors.ownerless, *target++);

    writer->owned = owned;
    streams[STREAM_REFERENCE_CODES].count = writer->reference_count;
    streams[STREAM_FAR_SHORT].count = (size_t)(output.far_short - streams[STREAM_FAR_SHORT].items);
    streams[STREAM_FAR_LOW].count = (size_t)(output.far_low - streams[STREAM_FAR_LOW].items);
    streams[STREAM_FAR_TOP].count = (size_t)(output.far_top - streams[STREAM_FAR_TOP].items);
}

static void emit_block(struct graph_writer *writer)
{
    struct buffer *header = &writer->streams[STREAM_HEADER];
    buffer_put_varint(header, writer->objects_written);
    buffer_put_varint(header, writer->object_count);
    buffer_put_varint(header, writer->references_written);
    buffer_put_varint(header, writer->reference_count);
    memset(&writer->predictors, 0, sizeof writer->predictors);
    encode_objects(writer);
    encode_references(writer);
    emit(writer, CHUNK_BLOCK, writer->streams, STREAM_COUNT);
    writer->objects_written += writer->object_count;
    writer->references_written += writer->reference_count;
    writer->object_count = writer->reference_count = 0;
}

void graph_writer_add_object(struct graph_writer *writer, uint64_t address, uint64_t size, uint32_t type,
                             uint32_t degree)
{
    uint32_t i = writer->object_count++;
    writer->address_bits |= address;
    writer->address[i] = address >> writer->shift;
    writer->size[i] = size;
    writer->type[i] = type;
    writer->degree[i] = degree;
    if (writer->object_count == BLOCK_OBJECTS)
        emit_block(writer);
}

void graph_writer_add_references(struct graph_writer *writer, const void *entries, size_t count, size_t stride)
{
    const uint8_t *entry = entries;
    const unsigned pointer_size = writer->pointer_size, shift = writer->shift;
    while (count) {
        size_t batch = MIN(count, BLOCK_REFERENCES - writer->reference_count);
        uint64_t *target = writer->target + writer->reference_count, address_bits = 0;
        for (size_t i = 0; i < batch; i++, entry += stride) {
            uint64_t address = load_pointer(entry, pointer_size);
            address_bits |= address;
            target[i] = address >> shift;
        }
        writer->address_bits |= address_bits;
        writer->reference_count += (uint32_t)batch;
        count -= batch;
        if (writer->reference_count == BLOCK_REFERENCES)
            emit_block(writer);
    }
}

static void emit_roots(struct graph_writer *writer)
{
    emit(writer, CHUNK_ROOTS, &writer->roots, 1);
    writer->last_key = writer->last_value = 0;
}

static void end_root_record(struct graph_writer *writer)
{
    writer->root_records++;
    if (writer->roots.count > ROOTS_CHUNK_SIZE)
        emit_roots(writer);
}

/* An address inside no object's first word must not be rounded onto one: word 0 resolves to nothing. */
static uint64_t word_of(const struct graph_writer *writer, uint64_t address)
{
    return address % writer->pointer_size ? 0 : address >> writer->shift;
}

void graph_writer_add_root(struct graph_writer *writer, enum root_kind kind, uint64_t address, uint64_t id,
                           const char *name)
{
    buffer_put_u8(&writer->roots, (uint8_t)kind);
    buffer_put_varint(&writer->roots, word_of(writer, address));
    buffer_put_varint(&writer->roots, id);
    buffer_put(&writer->roots, name, name ? strnlen(name, LONGEST_ROOT_NAME) : 0);
    buffer_put_u8(&writer->roots, 0);
    end_root_record(writer);
}

void graph_writer_add_dependent(struct graph_writer *writer, uint64_t key, uint64_t value)
{
    buffer_put_u8(&writer->roots, DEPENDENT_RECORD);
    buffer_put_varint(&writer->roots, zigzag(word_of(writer, key) - writer->last_key));
    buffer_put_varint(&writer->roots, zigzag(word_of(writer, value) - writer->last_value));
    writer->last_key = word_of(writer, key);
    writer->last_value = word_of(writer, value);
    end_root_record(writer);
}

bool graph_writer_finish(struct graph_writer *writer, struct error *error)
{
    emit_block(writer);
    if (writer->owned != writer->references_written)
        return fail(error, "the objects claim %" PRIu64 " references, but %" PRIu64 " came", writer->owned,
                    writer->references_written);
    if (writer->address_bits % writer->pointer_size)
        return fail(error, "an object's address is not a multiple of %u", writer->pointer_size);
    if (writer->objects_written > MOST_OBJECTS || writer->references_written + writer->root_records > MOST_REFERENCES)
        return fail(error, "the heap is past the limit of %u objects and %u references", MOST_OBJECTS, MOST_REFERENCES);
    emit_roots(writer);
    struct buffer *totals = &writer->streams[STREAM_HEADER];
    buffer_put_varint(totals, writer->pointer_size);
    buffer_put_varint(totals, writer->objects_written);
    buffer_put_varint(totals, writer->references_written);
    buffer_put_varint(totals, writer->root_records);
    emit(writer, CHUNK_END, totals, 1);
    return true;
}
