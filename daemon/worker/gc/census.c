#include "daemon/worker/gc/census.h"

#define FRAME_SIZE (256U << 10)
#define LONGEST_OBJECT 30

struct total {
    uint64_t count, bytes;
};

static void pack(struct census *census)
{
    if (!census->compressor)
        census->compressor = must(ZSTD_createCCtx());
    chunk_pack(census->compressor, &census->objects, &census->frames);
    census->objects.count = 0;
}

void census_add_object(struct census *census, uint64_t address, uint64_t size, uint32_t type)
{
    buffer_put_varint(&census->objects, zigzag(address - census->next_address));
    buffer_put_varint(&census->objects, size);
    buffer_put_varint(&census->objects, type);
    census->next_address = address + size;
    if (census->objects.count > FRAME_SIZE - LONGEST_OBJECT)
        pack(census);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct generation_range *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->used_bytes, b->used_bytes);
}

static bool holds(const struct generation_range *range, uint64_t address)
{
    return range && address - range->address < range->used_bytes;
}

static const struct generation_range *range_holding(const struct census *census, uint64_t address)
{
    size_t low = 0, high = census->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (census->ranges.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && holds(&census->ranges.items[low - 1], address) ? &census->ranges.items[low - 1] : NULL;
}

static void count_objects(const struct census *census, uint32_t type_count, uint32_t outside, struct total *totals)
{
    ZSTD_DCtx *decompressor = must(ZSTD_createDCtx());
    struct cursor frames = cursor_over(census->frames.items, census->frames.count);
    struct buffer frame = {0};
    const struct generation_range *range = NULL;
    for (uint64_t address = 0; frames.left && chunk_unpack(decompressor, &frames, FRAME_SIZE, &frame);) {
        for (struct cursor objects = cursor_over(frame.items, frame.count); objects.left;) {
            address += unzigzag(cursor_varint(&objects));
            uint64_t size = cursor_varint(&objects), type = cursor_varint(&objects);
            if (!holds(range, address))
                range = range_holding(census, address);
            struct total *total = &totals[(range ? range->generation : outside) * type_count + type];
            total->count++;
            total->bytes += size;
            address += size;
        }
    }
    ARRAY_FREE(&frame);
    ZSTD_freeDCtx(decompressor);
}

json_t *census_totals_json(struct census *census, uint32_t type_count, uint32_t outside)
{
    pack(census);
    ARRAY_SORT(&census->ranges, compare_ranges);
    size_t count = ((size_t)outside + 1) * type_count;
    struct total *totals = xcalloc(count, sizeof *totals);
    count_objects(census, type_count, outside, totals);
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        if (totals[i].count)
            json_array_append_new(rows, json_pack("{sI sI sI sI}", "generation", (json_int_t)(i / type_count), "slot",
                                                  (json_int_t)(i % type_count), "count", (json_int_t)totals[i].count,
                                                  "bytes", (json_int_t)totals[i].bytes));
    free(totals);
    return rows;
}

void census_free(struct census *census)
{
    ARRAY_FREE(&census->frames);
    ARRAY_FREE(&census->objects);
    ARRAY_FREE(&census->ranges);
    ZSTD_freeCCtx(census->compressor);
    *census = (struct census){0};
}
