/* The encoding of objects and references, shared by graph_writer.c and graph_load.c.
 *
 * The runtime sends objects and references as two lists, in which each object owns the next so many references. A
 * block holds the next stretch of each list, cut wherever the writer's window filled. Nothing in it depends on a later
 * object, so the graph is encoded while the heap is still being walked, in constant memory.
 *
 * A block is one zstd frame for each stream below. Each value is predicted, and only a miss costs more than a flag:
 *  - an object's type from what followed the previous type last time; its size and number of references from the last
 *    object of its type; its address from the end of the previous object;
 *  - a reference from the last one in the same slot of the same type. A target that is *near*, within NEAR_REACH
 *    objects of its owner in this block, is a difference of indexes. Any other is *far*: a difference of addresses,
 *    which the loader resolves. References whose owner is in another block share one predictor and are all far.
 * Predictors start from zero in each block. Addresses count in pointer-sized words. */
#pragma once

#include <stdint.h>

#define BLOCK_OBJECTS (1U << 17)
#define BLOCK_REFERENCES (1U << 18)
#define LONGEST_STREAM (10U * BLOCK_REFERENCES)
#define ROOTS_CHUNK_SIZE (1U << 20) /* the writer cuts after the record that passes this */
#define LONGEST_ROOT_NAME (1U << 18)

enum block_stream {
    STREAM_HEADER,       /* varints: first object, objects, first reference, references */
    STREAM_OBJECT_FLAGS, /* a byte an object */
    STREAM_TYPES,        /* varints, one for each flag that is set, as in the next three */
    STREAM_SIZES,
    STREAM_DEGREES,
    STREAM_GAPS,            /* zigzag */
    STREAM_REFERENCE_CODES, /* a byte a reference */
    STREAM_FAR_SHORT,       /* zigzag differences of one byte */
    STREAM_FAR_LOW,         /* all but the top byte of longer ones */
    STREAM_FAR_TOP,
    STREAM_COUNT,
    FIRST_REFERENCE_STREAM = STREAM_REFERENCE_CODES,
};

enum object_flag {
    OTHER_TYPE = 1,
    OTHER_SIZE = 2,
    OTHER_DEGREE = 4,
    OTHER_ADDRESS = 8,
};

enum reference_code {
    SAME_DISTANCE = 0, /* near */
    SAME_TARGET = 1,   /* far, as are the next */
    SAME_STRIDE = 2,
    FAR_BYTES = 2, /* plus the length of the difference, 1 to 8 */
    NEAR = 16,     /* plus the zigzag distance */
    NEAR_REACH = 119,
};

/* A CHUNK_ROOTS record is a root_kind, varint word and id, and a terminated name; or this, and the key and value as
 * zigzag differences from those of the entry before. */
#define DEPENDENT_RECORD 0xff

#define TYPE_PREDICTORS 4096
#define REFERENCE_PREDICTORS 16384

struct type_predictor {
    uint64_t size;
    uint32_t degree, next_type;
};

struct reference_predictor {
    uint64_t target, stride;
    int32_t distance;
};

struct predictors {
    struct type_predictor types[TYPE_PREDICTORS];
    struct reference_predictor references[REFERENCE_PREDICTORS], ownerless;
};

static inline struct type_predictor *type_predictor(struct predictors *predictors, uint32_t type)
{
    return &predictors->types[type % TYPE_PREDICTORS];
}

/* Slots past the first few are taken for array elements, which often alternate between a key and a value. */
static inline struct reference_predictor *reference_predictor(struct predictors *predictors, uint32_t type,
                                                              uint64_t slot)
{
    uint32_t lane = slot < 14 ? (uint32_t)slot : 14 + (slot & 1);
    return &predictors->references[(type * 17 + lane) % REFERENCE_PREDICTORS];
}

static inline unsigned word_shift(unsigned pointer_size)
{
    return pointer_size == 8 ? 3 : 2;
}

static inline uint64_t size_in_words(uint64_t size, unsigned shift)
{
    return (size + (1U << shift) - 1) >> shift;
}
