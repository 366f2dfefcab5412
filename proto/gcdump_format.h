/* What the reader and the writer of .gcdump files share.
 *
 * The container is PerfView's "FastSerialization": tagged objects whose types are defined at first use, then a table
 * of offsets and a trailer. The graph inside it is a list of types, an offset for each node into a blob of records,
 * and an address for each node. Roots are *pseudo-nodes*: nodes whose type has a name in brackets. */
#pragma once

#include "base/cursor.h"

#define GCDUMP_SIGNATURE "\x14\0\0\0!FastSerialization.1"
#define GCDUMP_SIGNATURE_SIZE 24
#define GCDUMP_OUR_WRITER "gcdumpd"
#define GCDUMP_TICKS_AT_1970 621355968000000000 /* of 100 ns, since the year 1 */
#define GCDUMP_LAST_TICK 3155378975999999999
#define GCDUMP_TICKS_A_MS 10000

/* Lines of the collection log in our own files, for what the format has no field. */
#define GCDUMP_LOG_RUNTIME "runtime: "
#define GCDUMP_LOG_INCOMPLETE "incomplete: "
#define GCDUMP_LOG_SOURCE_NAME "type " /* then its index, a space and the name */

#define GCDUMP_STATIC_PREFIX "[static var "
#define GCDUMP_THREAD_STATICS "[thread static vars]"
/* In our own files: a pseudo-node that nothing refers to, whose edges are key, value, key, value... in key order. The
 * same entries are the last edges of each key, which is all that other viewers need. */
#define GCDUMP_WEAK_TABLE_ENTRIES "[weak table entries]"

enum gcdump_tag {
    TAG_NULL = 1,
    TAG_SEEN_OBJECT = 2,
    TAG_OBJECT = 4,
    TAG_PRIVATE_OBJECT = 5,
    TAG_END = 6,
    TAG_BYTE = 8,
    TAG_INT16 = 9,
    TAG_INT32 = 10,
    TAG_INT64 = 11,
    TAG_REGION = 12,
    TAG_STRING = 13,
    TAG_BYTES = 14,
};

/* A *cint* is a signed 32-bit value in groups of seven bits, high group first. */
#define LONGEST_CINT 5

static inline int32_t cursor_cint(struct cursor *cursor)
{
    uint8_t byte = cursor_u8(cursor);
    uint32_t value = (uint32_t)((byte & 0x3f) - (byte & 0x40));
    for (int groups = 1; byte & 0x80; groups++) {
        if (groups == LONGEST_CINT)
            cursor_take(cursor, UINT64_MAX);
        byte = cursor_u8(cursor);
        value = value << 7 | (byte & 0x7f);
    }
    return (int32_t)value;
}

static inline unsigned cint_size(int32_t value)
{
    return (38 - (unsigned)__builtin_clrsb(value)) / 7;
}

/* Returns where the next one goes. */
static inline uint8_t *store_cint(uint8_t *next, int32_t value)
{
    for (unsigned shift = 7 * (cint_size(value) - 1); shift; shift -= 7)
        *next++ = (uint8_t)(value >> shift) | 0x80;
    *next++ = value & 0x7f;
    return next;
}
