#include "proto/gc_log.h"

#define FRAME_SIZE (1U << 20)
/* Room for a writer's last record, which no event block can make longer. */
#define LONGEST_FRAME (FRAME_SIZE + NETTRACE_LONGEST_BLOCK)

void gc_log_add(void *context, const struct gc_raw_event *event)
{
    struct gc_log_writer *writer = context;
    struct buffer *records = &writer->records;
    buffer_put(records, (uint8_t[]){(uint8_t)event->kind, event->version, event->pointer_size}, 3);
    buffer_put_varint(records, event->thread);
    buffer_put_varint(records, zigzag((uint64_t)event->ns - (uint64_t)writer->last_ns));
    buffer_put_varint(records, event->payload.left);
    buffer_put(records, event->payload.next, event->payload.left);
    writer->last_ns = event->ns;
    if (records->count >= FRAME_SIZE)
        gc_log_pack(writer);
}

void gc_log_pack(struct gc_log_writer *writer)
{
    if (!writer->records.count)
        return;
    if (!writer->compressor)
        writer->compressor = must(ZSTD_createCCtx());
    chunk_pack(writer->compressor, &writer->records, &writer->frames);
    writer->records.count = 0;
    writer->last_ns = 0;
}

void gc_log_writer_free(struct gc_log_writer *writer)
{
    ARRAY_FREE(&writer->frames);
    ARRAY_FREE(&writer->records);
    ZSTD_freeCCtx(writer->compressor);
    *writer = (struct gc_log_writer){0};
}

static bool replay_frame(struct cursor records, gc_event_sink *sink, void *context)
{
    for (uint64_t ns = 0; records.left;) {
        struct gc_raw_event event = {.kind = cursor_u8(&records)};
        event.version = cursor_u8(&records);
        event.pointer_size = cursor_u8(&records);
        event.thread = cursor_varint(&records);
        event.ns = (int64_t)(ns += unzigzag(cursor_varint(&records)));
        event.payload = cursor_slice(&records, cursor_varint(&records));
        if (records.overrun || (event.pointer_size != 4 && event.pointer_size != 8) || event.ns > GC_LONGEST_NS ||
            event.ns < -GC_LONGEST_NS)
            return false;
        if (event.kind && event.kind < GC_EVENT_KIND_COUNT)
            sink(context, &event);
    }
    return true;
}

bool gc_log_replay(struct cursor log, gc_event_sink *sink, void *context, struct error *error)
{
    ZSTD_DCtx *decompressor = must(ZSTD_createDCtx());
    struct buffer records = {0};
    bool sound = true;
    while (sound && log.left)
        sound = chunk_unpack(decompressor, &log, LONGEST_FRAME, &records) &&
                replay_frame(cursor_over(records.items, records.count), sink, context);
    ARRAY_FREE(&records);
    ZSTD_freeDCtx(decompressor);
    return sound || fail(error, "its stored events are damaged");
}

json_t *gc_log_to_json(struct cursor log)
{
    struct buffer digits = {0};
    while (log.left)
        buffer_printf(&digits, "%02x", cursor_u8(&log));
    char *text = buffer_take_string(&digits);
    json_t *json = json_string_nocheck(text);
    free(text);
    return json;
}

void gc_log_from_json(const json_t *json, struct buffer *log)
{
    const char *digits = json_string_value(json);
    for (size_t i = 0; i + 1 < json_string_length(json); i += 2)
        buffer_put_u8(log, (uint8_t)strtoul((char[]){digits[i], digits[i + 1], 0}, NULL, 16));
}
