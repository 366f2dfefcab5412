/* A bounded reader of little-endian bytes. A read past the end yields zero and sets `overrun`, which stays set, so
 * a decoder reads a whole record and checks once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "integers are copied from the wire as they are");

struct cursor {
    const uint8_t *next;
    size_t left;
    bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.next = bytes, .left = size};
}

/* Returns the next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (__builtin_expect(size > cursor->left, 0)) {
        cursor->overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const uint8_t *taken = cursor->next;
    if (size)
        cursor->next += size;
    cursor->left -= size;
    return taken;
}

/* Returns a cursor over the next `size` bytes. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    return (struct cursor){.next = bytes, .left = bytes ? size : 0, .overrun = cursor->overrun};
}

/* The `size` bytes that are `offset` ahead. The cursor itself does not move. */
static inline struct cursor cursor_part(struct cursor cursor, uint64_t offset, uint64_t size)
{
    cursor_take(&cursor, offset);
    return cursor_slice(&cursor, size);
}

/* All from `offset` ahead. */
static inline struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor;
}

static inline bool cursor_starts_with(struct cursor cursor, const void *prefix, size_t size)
{
    return size <= cursor.left && (!size || !memcmp(cursor.next, prefix, size));
}

/* Moves past `size` bytes, and returns whether they were the expected ones. */
static inline bool cursor_expect(struct cursor *cursor, const void *expected, size_t size)
{
    return cursor_starts_with(cursor_slice(cursor, size), expected, size);
}

/* A string literal as the last two arguments of those, without its terminator. */
#define LITERAL(text) text, sizeof text - 1

/* load_u32 and its kin read unaligned bytes whose presence the caller has proved. */
#define DEFINE_READERS(suffix, type)                                                                                   \
    static inline type load_##suffix(const uint8_t *bytes)                                                             \
    {                                                                                                                  \
        type value;                                                                                                    \
        memcpy(&value, bytes, sizeof value);                                                                           \
        return value;                                                                                                  \
    }                                                                                                                  \
    static inline type cursor_##suffix(struct cursor *cursor)                                                          \
    {                                                                                                                  \
        const uint8_t *bytes = cursor_take(cursor, sizeof(type));                                                      \
        return bytes ? load_##suffix(bytes) : 0;                                                                       \
    }
DEFINE_READERS(u8, uint8_t)
DEFINE_READERS(u16, uint16_t)
DEFINE_READERS(u32, uint32_t)
DEFINE_READERS(u64, uint64_t)

static inline uint64_t load_pointer(const uint8_t *bytes, unsigned pointer_size)
{
    return pointer_size == 8 ? load_u64(bytes) : load_u32(bytes);
}

static inline uint64_t cursor_pointer(struct cursor *cursor, unsigned pointer_size)
{
    return pointer_size == 8 ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* Seven bits a byte, low group first. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_take(cursor, UINT64_MAX);
    return 0;
}

/* Borrows a terminated string; "" on an overrun. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->next, cursor->left) : 0;
    const uint8_t *text = cursor_take(cursor, length + 1);
    return text ? (const char *)text : "";
}

/* Returns the UTF-16 units up to a zero unit, and moves past that. */
static inline struct cursor cursor_utf16z(struct cursor *cursor)
{
    struct cursor text = {.next = cursor->next};
    while (cursor_u16(cursor))
        text.left += 2;
    return text;
}
