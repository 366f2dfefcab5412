/* NetTrace, with the events of a heap walk and of the garbage collector. */
#include "daemon/worker/gc/collection_json.h"
#include "daemon/worker/gc/summary.h"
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

static void show_collection(void *context, struct gc_collection *collection)
{
    (void)context;
    json_decref(gc_collection_json(collection));
}

static void take_gc_event(void *summary, const struct gc_raw_event *raw)
{
    struct gc_event event;
    if (gc_summary_add(summary, raw, &event))
        json_decref(gc_event_json(&event));
}

/* By way of the stored log, as a recording goes. */
static void read_collections(struct cursor input)
{
    static struct gc_log_writer log;
    struct gc_stream stream = {.sink = gc_log_add, .context = &log};
    struct nettrace *reader = nettrace_new(gc_stream_handler(&stream));
    struct error error;
    nettrace_feed(reader, &input, &error);
    gc_stream_close(&stream, reader);
    nettrace_free(reader);
    gc_log_pack(&log);

    struct gc_summary summary;
    gc_summary_init(&summary, show_collection, NULL);
    if (!gc_log_replay(cursor_over(log.frames.items, log.frames.count), take_gc_event, &summary, &error))
        abort();
    json_decref(gc_summary_finish(&summary));
    gc_summary_free(&summary);
    log.frames.count = 0;
}

void fuzz(struct cursor input)
{
    read_heap(input);
    read_collections(input);
}
