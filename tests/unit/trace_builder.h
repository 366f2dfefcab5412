/* Writes NetTrace streams, to show a decoder what no runtime here sends. */
#pragma once

#include "base/buffer.h"

#define BUILT_START_TICKS 1000000000U
#define BUILT_START_WALL_MS 1700000000123
#define BUILT_PID 4711

/* Set the first three members and zero the rest. Ticks are nanoseconds. */
struct trace_builder {
    unsigned framing; /* 4, 5 or 6 */
    unsigned pointer_size;
    bool plain; /* uncompressed records */
    struct buffer bytes;
};

struct built_event {
    uint32_t metadata_id, sequence;
    uint64_t thread, ticks;
    uint32_t label_list;
    bool sorted;
    const void *payload;
    uint32_t size;
};

void build_header(struct trace_builder *trace);
void build_definition(struct trace_builder *trace, uint32_t metadata_id, const char *provider, uint32_t id,
                      uint32_t version);
/* One block. */
void build_events(struct trace_builder *trace, const struct built_event *events, size_t count);
void build_sequence_point(struct trace_builder *trace, uint64_t ticks, uint64_t thread, uint32_t sequence);
void build_end(struct trace_builder *trace);
/* Any block: `name` serves framings 4 and 5, and `kind` framing 6. */
void build_block(struct trace_builder *trace, const char *name, uint8_t kind, const void *content, size_t size);

/* ASCII text as terminated UTF-16. */
void put_utf16z(struct buffer *bytes, const char *text);
