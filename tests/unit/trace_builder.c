#include "tests/unit/trace_builder.h"

static const uint8_t zeros[32];

void put_utf16z(struct buffer *bytes, const char *text)
{
    do
        buffer_put_u16(bytes, (uint8_t)*text);
    while (*text++);
}

static void put_counted(struct buffer *bytes, const char *text)
{
    buffer_put_varint(bytes, strlen(text));
    buffer_put(bytes, text, strlen(text));
}

void build_block(struct trace_builder *trace, const char *name, uint8_t kind, const void *content, size_t size)
{
    struct buffer *bytes = &trace->bytes;
    if (trace->framing == 6) {
        buffer_put_u32(bytes, (uint32_t)kind << 24 | (uint32_t)size);
        buffer_put(bytes, content, size);
        return;
    }
    buffer_put(bytes, "\5\5\1\2\0\0\0\2\0\0\0", 11);
    buffer_put_u32(bytes, (uint32_t)strlen(name));
    buffer_put(bytes, name, strlen(name));
    buffer_put_u8(bytes, 6);
    if (strcmp(name, "Trace") != 0) {
        buffer_put_u32(bytes, (uint32_t)size);
        buffer_put(bytes, zeros, -bytes->count % 4);
    }
    buffer_put(bytes, content, size);
    buffer_put_u8(bytes, 6);
}

static void finish_block(struct trace_builder *trace, const char *name, uint8_t kind, struct buffer *content)
{
    build_block(trace, name, kind, content->items, content->count);
    ARRAY_FREE(content);
}

void build_header(struct trace_builder *trace)
{
    if (trace->framing == 6)
        buffer_put(&trace->bytes, "Nettrace\0\0\0\0\6\0\0\0\0\0\0\0", 20);
    else
        buffer_put(&trace->bytes, "Nettrace\24\0\0\0!FastSerialization.1", 32);
    struct buffer content = {0};
    buffer_put(&content, (uint16_t[]){2023, 11, 2, 14, 22, 13, 20, 123}, 16);
    buffer_put_u64(&content, BUILT_START_TICKS);
    buffer_put_u64(&content, 1000000000);
    buffer_put_u32(&content, trace->pointer_size);
    if (trace->framing == 6) {
        buffer_put_u32(&content, 2);
        put_counted(&content, "ProcessId");
        put_counted(&content, "4711");
        put_counted(&content, "HardwareThreadCount");
        put_counted(&content, "8");
    } else {
        buffer_put(&content, (uint32_t[]){BUILT_PID, 8, 1000}, 12);
    }
    finish_block(trace, "Trace", 1, &content);
}

static void put_plain_record(struct buffer *content, unsigned framing, const struct built_event *event)
{
    buffer_put_u32(content, (framing == 6 ? 48 : 76) + event->size);
    buffer_put_u32(content, event->metadata_id | (event->sorted ? 0 : 1U << 31));
    buffer_put_u32(content, event->sequence);
    buffer_put_u64(content, event->thread);
    buffer_put_u64(content, event->thread);
    buffer_put_u64(content, 0);
    buffer_put_u64(content, event->ticks);
    if (framing == 6)
        buffer_put_u32(content, event->label_list);
    else
        buffer_put(content, zeros, 32);
    buffer_put_u32(content, event->size);
    buffer_put(content, event->payload, event->size);
    if (framing != 6)
        buffer_put(content, zeros, -content->count % 4);
}

static void put_compressed_record(struct buffer *content, unsigned framing, const struct built_event *event,
                                  const struct built_event *last)
{
    bool new_id = event->metadata_id != last->metadata_id, new_thread = event->thread != last->thread;
    bool jumps = new_thread || event->sequence != last->sequence + (event->metadata_id != 0);
    bool labelled = event->label_list != last->label_list, new_size = event->size != last->size;
    buffer_put_u8(content, (uint8_t)(new_id | jumps << 1 | new_thread << 2 | 8 | labelled << 4 | event->sorted << 6 |
                                     new_size << 7));
    if (new_id)
        buffer_put_varint(content, event->metadata_id);
    if (jumps) {
        buffer_put_varint(content, event->sequence - last->sequence - 1);
        buffer_put_varint(content, event->thread);
        buffer_put_varint(content, 3);
    }
    if (new_thread)
        buffer_put_varint(content, event->thread);
    buffer_put_varint(content, 200);
    buffer_put_varint(content, event->ticks - last->ticks);
    if (labelled && framing == 6)
        buffer_put_varint(content, event->label_list);
    else if (labelled)
        buffer_put(content, zeros, 16);
    if (new_size)
        buffer_put_varint(content, event->size);
    buffer_put(content, event->payload, event->size);
}

static void build_records(struct trace_builder *trace, const char *name, const struct built_event *events, size_t count)
{
    struct buffer content = {0};
    buffer_put_u16(&content, 20);
    buffer_put_u16(&content, !trace->plain);
    buffer_put(&content, zeros, 16);
    for (size_t i = 0; i < count; i++) {
        if (trace->plain)
            put_plain_record(&content, trace->framing, &events[i]);
        else
            put_compressed_record(&content, trace->framing, &events[i], i ? &events[i - 1] : &(struct built_event){0});
    }
    finish_block(trace, name, 2, &content);
}

void build_events(struct trace_builder *trace, const struct built_event *events, size_t count)
{
    build_records(trace, "EventBlock", events, count);
}

void build_definition(struct trace_builder *trace, uint32_t metadata_id, const char *provider, uint32_t id,
                      uint32_t version)
{
    struct buffer row = {0};
    if (trace->framing == 6) {
        buffer_put_u32(&row, 0); /* the block's empty header, and the row's size */
        buffer_put_varint(&row, metadata_id);
        put_counted(&row, provider);
        buffer_put_varint(&row, id);
        put_counted(&row, "");
        buffer_put(&row, "\1\0\3\0abc", 7); /* a field */
        buffer_put(&row, "\7\0\10\4\4\1x\11", 8);
        buffer_put_u8(&row, (uint8_t)version);
        memcpy(row.items + 2, &(uint16_t){(uint16_t)(row.count - 4)}, 2);
        finish_block(trace, "", 3, &row);
        return;
    }
    buffer_put_u32(&row, metadata_id);
    put_utf16z(&row, provider);
    buffer_put_u32(&row, id);
    put_utf16z(&row, "");
    buffer_put_u64(&row, 1);
    buffer_put(&row, (uint32_t[]){version, 4, 0}, 12);
    if (trace->framing == 5)
        buffer_put(&row, "\1\0\0\0\1\7", 6); /* an opcode tag */
    build_records(trace, "MetadataBlock", &(struct built_event){.payload = row.items, .size = (uint32_t)row.count}, 1);
    ARRAY_FREE(&row);
}

void build_sequence_point(struct trace_builder *trace, uint64_t ticks, uint64_t thread, uint32_t sequence)
{
    struct buffer content = {0};
    buffer_put_u64(&content, ticks);
    if (trace->framing == 6) {
        buffer_put(&content, (uint32_t[]){0, 1}, 8);
        buffer_put_varint(&content, thread);
        buffer_put_varint(&content, sequence);
    } else {
        buffer_put_u32(&content, 1);
        buffer_put_u64(&content, thread);
        buffer_put_u32(&content, sequence);
    }
    finish_block(trace, "SPBlock", 4, &content);
}

void build_end(struct trace_builder *trace)
{
    if (trace->framing == 6)
        buffer_put_u32(&trace->bytes, 0);
    else
        buffer_put_u8(&trace->bytes, 1);
}
