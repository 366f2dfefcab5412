/* NetTrace, with the events of a heap walk and of the garbage collector. */
#include "daemon/worker/gc/timeline.h"
#include "daemon/worker/heap_stream.h"
#include "proto/gc_stream.h"
#include "tests/fuzz/target.h"

static struct buffer image;

static void discard_image(void)
{
    image.count = 0;
}

static void read_heap(struct cursor input)
{
    struct heap_stream heap = {.sink = image_append, .discard = discard_image, .context = &image};
    struct nettrace *reader = nettrace_new((struct trace_handler){heap_stream_event, .context = &heap});
    struct error error;
    if (nettrace_feed(reader, &input, &error) && heap_stream_finish(&heap, 0, &error)) {
        struct buffer types = {0};
        type_table_encode(&heap.walk.types, &types);
        image_append(&image, CHUNK_TYPES, types.items, types.count);
        ARRAY_FREE(&types);
        use_image(&image);
    }
    pause_ledger_sum(&heap.pauses);
    nettrace_free(reader);
    heap_stream_free(&heap);
    ARRAY_FREE(&image);
}

static void ignore_collection(void *context, struct gc_collection *collection)
{
    (void)context, (void)collection;
}

static void take_gc_event(void *timeline, const struct gc_raw_event *raw)
{
    struct gc_event event;
    if (!gc_event_decode(raw, &event))
        return;
    json_decref(gc_event_json(&event));
    gc_timeline_add(timeline, &event);
}

static void read_collections(struct cursor input)
{
    struct gc_timeline timeline = {.handler.collection = ignore_collection};
    struct gc_stream stream = {.sink = take_gc_event, .context = &timeline};
    struct nettrace *reader = nettrace_new(gc_stream_handler(&stream));
    nettrace_feed(reader, &input, &(struct error){0});
    gc_stream_close(&stream, reader);
    nettrace_free(reader);
    gc_timeline_free(&timeline);
}

void fuzz(struct cursor input)
{
    read_heap(input);
    read_collections(input);
}
