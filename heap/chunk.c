#include "heap/chunk.h"

#define COMPRESSION_LEVEL 1

void chunk_pack(ZSTD_CCtx *compressor, const struct buffer *content, struct buffer *chunk)
{
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    size_t room = ZSTD_compressBound(content->count);
    ARRAY_RESERVE(chunk, room);
    size_t size = ZSTD_compress2(compressor, chunk->items + chunk->count, room, content->items, content->count);
    if (ZSTD_isError(size))
        memory_exhausted();
    chunk->count += size;
}

bool chunk_unpack(ZSTD_DCtx *decompressor, struct cursor *chunk, size_t limit, struct buffer *content)
{
    size_t packed_size = ZSTD_findFrameCompressedSize(chunk->next, chunk->left);
    unsigned long long size = ZSTD_getFrameContentSize(chunk->next, chunk->left);
    if (ZSTD_isError(packed_size) || size > limit)
        return false;
    content->count = 0;
    ARRAY_RESERVE(content, size);
    if (ZSTD_decompressDCtx(decompressor, content->items, size, cursor_take(chunk, packed_size), packed_size) != size)
        return false;
    content->count = size;
    return true;
}

void image_append(void *image, enum chunk_kind kind, const uint8_t *bytes, size_t size)
{
    buffer_put_u32(image, kind);
    buffer_put_u32(image, (uint32_t)size);
    buffer_put(image, bytes, size);
}

bool image_next(struct cursor *image, enum chunk_kind kind, struct cursor *chunk)
{
    while (image->left) {
        uint32_t found = cursor_u32(image);
        *chunk = cursor_slice(image, cursor_u32(image));
        if (found == kind && !image->overrun)
            return true;
    }
    return false;
}
