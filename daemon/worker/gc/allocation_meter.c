#include "daemon/worker/gc/allocation_meter.h"

static uint64_t growth(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}

static uint64_t object_bytes(const struct gc_generation *generation, int when)
{
    return growth(generation->free_bytes[when], generation->bytes[when]);
}

/* Programs allocate in gen0 and in the generations past gen2. A background collection leaves gen0 to the next blocking
 * one, but turns its dead objects into free space. */
void allocation_meter_add(struct allocation_meter *meter, struct gc_collection *collection)
{
    size_t count = gc_collection_generation_count(collection);
    bool is_background = collection->kind == KIND_BACKGROUND;
    if (!count || count != meter->left_by_last.count)
        meter->left_by_last.count = 0;
    bool follows_one = meter->left_by_last.count;
    for (size_t i = 0; i < count; i++) {
        if ((i != GEN0 && i <= GEN2) || (i == GEN0 && is_background && follows_one))
            continue;
        struct gc_generation now = gc_collection_generation(collection, i);
        struct gc_generation *last = gc_generation_at(&meter->left_by_last, i);
        if (follows_one)
            gc_add(&collection->allocated_bytes, i == GEN0 && meter->background_swept
                                                     ? growth(last->bytes[AFTER], now.bytes[BEFORE])
                                                     : growth(object_bytes(last, AFTER), object_bytes(&now, BEFORE)));
        *last = now;
    }
    meter->background_swept = is_background;
    if (follows_one && is_background)
        return;
    collection->allocated_in_ns = follows_one ? collection->start_ns - meter->left_at_ns : 0;
    meter->left_at_ns = collection->start_ns;
}
