/* Counts a heap's objects by generation and type.
 *
 * The runtime gives the generations' bounds only after the objects, so those wait on a compressed tape: a few bytes
 * each at most, and far less in a heap with any order in it. */
#pragma once

#include "heap/chunk.h"
#include "proto/gc_events.h"

struct generation_range {
    uint64_t generation, address, used_bytes, reserved_bytes;
};

/* A zeroed one is empty. */
struct census {
    struct buffer frames, objects;
    uint64_t next_address;
    ZSTD_CCtx *compressor;
    ARRAY(struct generation_range) ranges;
};

void census_add_object(struct census *census, uint64_t address, uint64_t size, uint32_t type);
/* [{generation, slot, count, bytes}]. What lies in no range is counted under the number `outside`, which is above
 * that of every generation in a range. */
json_t *census_totals_json(struct census *census, uint32_t type_count, uint32_t outside);
void census_free(struct census *census);
