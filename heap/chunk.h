/* A stored graph is a series of chunks, each a run of checksummed zstd frames. An *image* is those chunks end to
 * end, each after its kind and size (u32 each): the form in which a worker is handed a graph. A reader skips kinds
 * that it does not know, so a new kind is an optional column. */
#pragma once

#include <zstd.h>

#include "base/buffer.h"
#include "base/cursor.h"

#define CHUNK_HEADER_SIZE 8

/* The numbers are stored, and a changed encoding takes a new one. */
enum chunk_kind {
    CHUNK_BLOCK = 1,       /* objects and references: heap/block_format.h */
    CHUNK_ROOTS = 2,       /* roots and weak-table entries */
    CHUNK_END = 3,         /* the totals that the others must add up to */
    CHUNK_TYPES = 4,       /* a type table, uncompressed; in images only, as the store keeps types as rows */
    CHUNK_GENERATIONS = 5, /* the address ranges of the generations */
    CHUNK_ASSEMBLY = 6,    /* a module's metadata (heap/names/catalog.h); in images only */
};

/* The bytes are the sink's only during the call. */
typedef void chunk_sink(void *context, enum chunk_kind kind, const uint8_t *bytes, size_t size);

/* Appends one frame to `chunk`. */
void chunk_pack(ZSTD_CCtx *compressor, const struct buffer *content, struct buffer *chunk);
/* Replaces `content` with that of the next frame, which may not pass `limit` bytes. */
bool chunk_unpack(ZSTD_DCtx *decompressor, struct cursor *chunk, size_t limit, struct buffer *content);

/* A chunk_sink whose context is the buffer that holds the image. */
void image_append(void *image, enum chunk_kind kind, const uint8_t *bytes, size_t size);
/* Moves to the next chunk of `kind`. False at the end, which is `overrun` if the image was cut. */
bool image_next(struct cursor *image, enum chunk_kind kind, struct cursor *chunk);
