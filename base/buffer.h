/* Growable bytes, written little-endian: the counterpart of a cursor. A zeroed buffer is empty. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/array.h"

struct buffer {
    uint8_t *items;
    size_t count, capacity;
};

static inline void buffer_put(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!size)
        return;
    ARRAY_RESERVE(buffer, size);
    memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

#define DEFINE_BUFFER_PUT(name, type)                                                                                  \
    static inline void name(struct buffer *buffer, type value)                                                         \
    {                                                                                                                  \
        buffer_put(buffer, &value, sizeof value);                                                                      \
    }
DEFINE_BUFFER_PUT(buffer_put_u8, uint8_t)
DEFINE_BUFFER_PUT(buffer_put_u16, uint16_t)
DEFINE_BUFFER_PUT(buffer_put_u32, uint32_t)
DEFINE_BUFFER_PUT(buffer_put_u64, uint64_t)

/* Seven bits a byte, low group first. */
static inline void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
    ARRAY_RESERVE(buffer, 10);
    uint8_t *next = buffer->items + buffer->count;
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    buffer->count = (size_t)(next - buffer->items);
}

/* With its terminator. */
static inline void buffer_put_string(struct buffer *buffer, const char *text)
{
    buffer_put(buffer, text, strlen(text) + 1);
}

/* Appends text, and keeps a terminator after it that `count` leaves out. */
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Hands over the content as a string, and leaves the buffer empty. */
char *buffer_take_string(struct buffer *buffer) ALLOCATES;

/* Maps a wrapped difference to a number that is small when the difference is small in either direction. */
static inline uint64_t zigzag(uint64_t difference)
{
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
    return (value >> 1) ^ (0 - (value & 1));
}
