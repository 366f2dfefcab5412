/* The graph codec. A checksum would stop every mutation, so an input holds the frames before their compression: for
 * each chunk a u8 kind and a u8 count of frames, and for each frame a u16 size and its content. */
#include "heap/chunk.h"
#include "tests/fuzz/target.h"

void fuzz(struct cursor input)
{
    static ZSTD_CCtx *compressor;
    if (!compressor)
        compressor = must(ZSTD_createCCtx());
    struct buffer image = {0}, chunk = {0};
    for (; input.left; chunk.count = 0) {
        enum chunk_kind kind = cursor_u8(&input);
        for (unsigned frames = cursor_u8(&input); frames && input.left; frames--) {
            struct cursor content = cursor_slice(&input, cursor_u16(&input));
            if (kind == CHUNK_TYPES)
                buffer_put(&chunk, content.next, content.left);
            else
                chunk_pack(compressor, &(struct buffer){(uint8_t *)content.next, content.left, content.left}, &chunk);
        }
        image_append(&image, kind, chunk.items, chunk.count);
    }
    use_image(&image);
    ARRAY_FREE(&chunk);
    ARRAY_FREE(&image);
}
