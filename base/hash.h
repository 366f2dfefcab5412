#pragma once

#include <stddef.h>
#include <stdint.h>

/* FNV-1a. `seed` is 0, or the hash of what came before. Some hashes are stored, so it must not change. */
static inline uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = seed ^ 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return hash;
}
