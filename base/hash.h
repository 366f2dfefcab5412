/* Results of all but the last of these are stored, so they may not change. */
#pragma once

#include "base/cursor.h"

/* FNV-1a. */
#define HASH_START 0xcbf29ce484222325U

static inline uint64_t hash_more(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

/* `seed` is 0, or the hash of what came before. */
static inline uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    return hash_more(seed ^ HASH_START, bytes, size);
}

static inline uint64_t hash_text(uint64_t seed, const char *text)
{
    return hash_bytes(seed, text, strlen(text));
}

/* A faster step for whole words. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

/* Eight bytes a step, for when there are very many. */
static inline uint64_t hash_quickly(struct cursor bytes)
{
    uint64_t hash = bytes.left;
    while (bytes.left)
        hash = hash_word(hash, bytes.left >= 8 ? cursor_u64(&bytes) : cursor_u8(&bytes));
    return hash;
}
