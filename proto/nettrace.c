#include "proto/nettrace_reader.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

#define MAGIC "Nettrace"
#define SERIALIZER "!FastSerialization.1"

enum record_flag {
    HAS_METADATA_ID = 0x01,
    HAS_CAPTURE_THREAD = 0x02,
    HAS_THREAD = 0x04,
    HAS_STACK = 0x08,
    HAS_ACTIVITY = 0x10, /* in framing 6, a label list */
    HAS_RELATED_ACTIVITY = 0x20,
    IS_SORTED = 0x40,
    HAS_PAYLOAD_SIZE = 0x80,
};

struct nettrace *nettrace_new(struct trace_handler handler)
{
    struct nettrace *reader = xcalloc(1, sizeof *reader);
    reader->handler = handler;
    return reader;
}

void nettrace_free(struct nettrace *reader)
{
    if (!reader)
        return;
    ARRAY_EACH(metadata, &reader->metadata) {
        free(metadata->provider_name);
        free(metadata->name);
    }
    ARRAY_FREE(&reader->metadata);
    ARRAY_FREE(&reader->threads);
    index_map_free(&reader->metadata_by_id);
    index_map_free(&reader->threads_by_id);
    index_map_free(&reader->versions_by_label_list);
    free(reader);
}

bool nettrace_ended(const struct nettrace *reader)
{
    return reader->ended;
}

uint64_t nettrace_lost_events(const struct nettrace *reader)
{
    return reader->lost_events;
}

const struct trace_header *nettrace_header(const struct nettrace *reader)
{
    return reader->has_header ? &reader->header : NULL;
}

bool nettrace_damaged(const struct nettrace *reader, const char *what, struct error *error)
{
    return fail(error, "the event stream is damaged near byte %" PRIu64 ": %s", reader->offset, what);
}

bool nettrace_read_header(struct nettrace *reader, struct cursor *content, struct error *error)
{
    uint16_t date[8];
    for (size_t i = 0; i < COUNT_OF(date); i++)
        date[i] = cursor_u16(content);
    struct tm start = {.tm_year = date[0] - 1900,
                       .tm_mon = date[1] - 1,
                       .tm_mday = date[3],
                       .tm_hour = date[4],
                       .tm_min = date[5],
                       .tm_sec = date[6]};
    struct trace_header header = {.start_wall_ms = (int64_t)timegm(&start) * 1000 + date[7]};
    header.start_ticks = cursor_u64(content);
    header.ticks_per_second = cursor_u64(content);
    header.pointer_size = cursor_u32(content);
    if (reader->has_header || !header.ticks_per_second || (header.pointer_size != 4 && header.pointer_size != 8))
        return nettrace_damaged(reader, "its header is repeated, or gives no clock or pointer size", error);
    reader->header = header;
    reader->has_header = true;
    return true;
}

void nettrace_define(struct nettrace *reader, uint32_t metadata_id, struct event_metadata metadata)
{
    if (!strcmp(metadata.provider_name, "Microsoft-Windows-DotNETRuntime"))
        metadata.provider = PROVIDER_RUNTIME;
    else if (!strcmp(metadata.provider_name, "Microsoft-Windows-DotNETRuntimeRundown"))
        metadata.provider = PROVIDER_RUNDOWN;
    index_map_put(&reader->metadata_by_id, metadata_id, (uint32_t)reader->metadata.count);
    ARRAY_PUSH(&reader->metadata, metadata);
}

struct trace_thread *nettrace_thread(struct nettrace *reader, uint64_t id)
{
    uint32_t index = index_map_get(&reader->threads_by_id, id);
    if (index == NO_INDEX) {
        index = (uint32_t)reader->threads.count;
        ARRAY_PUSH(&reader->threads, (struct trace_thread){.os_id = id});
        index_map_put(&reader->threads_by_id, id, index);
    }
    return &reader->threads.items[index];
}

static void reach_sequence(struct nettrace *reader, struct trace_thread *thread, uint32_t sequence)
{
    int32_t skipped = (int32_t)(sequence - thread->sequence);
    if (skipped > 0) {
        reader->lost_events += (uint64_t)skipped;
        thread->sequence = sequence;
    }
}

void nettrace_reach_sequence(struct nettrace *reader, uint64_t thread_id, uint32_t sequence)
{
    reach_sequence(reader, nettrace_thread(reader, thread_id), sequence);
}

bool nettrace_dispatch(struct nettrace *reader, const struct record *record, struct error *error)
{
    uint32_t index = index_map_get(&reader->metadata_by_id, record->metadata_id);
    if (index == NO_INDEX)
        return nettrace_damaged(reader, "an event was never defined", error);
    /* A number that goes back is a new thread with an old id. */
    struct trace_thread *capturer = nettrace_thread(reader, record->capture_thread);
    reach_sequence(reader, capturer, record->sequence - 1);
    capturer->sequence = record->sequence;

    const struct event_metadata *metadata = &reader->metadata.items[index];
    struct trace_event event = {
        .trace = &reader->header,
        .provider = metadata->provider,
        .provider_name = metadata->provider_name,
        .name = metadata->name,
        .id = metadata->id,
        .version = metadata->version,
        .pid = reader->header.pid,
        .thread = record->thread,
        .capture_thread = capturer->os_id,
        .ticks = record->ticks,
        .lost_events = reader->lost_events,
        .sorted = record->sorted,
        .payload = record->payload,
    };
    if (reader->framing == 6) {
        const struct trace_thread *thread = nettrace_thread(reader, record->thread);
        event.thread = thread->os_id;
        if (thread->pid)
            event.pid = thread->pid;
        uint32_t version = index_map_get(&reader->versions_by_label_list, record->label_list);
        if (version != NO_INDEX)
            event.version = version;
    }
    return reader->handler.event(reader->handler.context, &event, error);
}

/* A field that the flags leave out keeps its value from the record before. */
static void read_compressed_record(struct cursor *content, unsigned framing, struct record *record)
{
    uint8_t flags = cursor_u8(content);
    if (flags & HAS_METADATA_ID)
        record->metadata_id = (uint32_t)cursor_varint(content);
    if (flags & HAS_CAPTURE_THREAD) {
        record->sequence += (uint32_t)cursor_varint(content) + 1;
        record->capture_thread = cursor_varint(content);
        cursor_varint(content); /* processor */
    } else if (record->metadata_id || framing == 6) {
        record->sequence++;
    }
    if (flags & HAS_THREAD)
        record->thread = cursor_varint(content);
    if (flags & HAS_STACK)
        cursor_varint(content);
    record->ticks += cursor_varint(content);
    if (framing == 4)
        cursor_take(content, (flags & HAS_ACTIVITY ? 16 : 0) + (flags & HAS_RELATED_ACTIVITY ? 16 : 0));
    else if (flags & HAS_ACTIVITY)
        record->label_list = (uint32_t)cursor_varint(content);
    record->sorted = flags & IS_SORTED;
    if (flags & HAS_PAYLOAD_SIZE)
        record->payload_size = (uint32_t)cursor_varint(content);
    record->payload = cursor_slice(content, record->payload_size);
}

static void read_plain_record(struct cursor *content, unsigned framing, struct record *record)
{
    cursor_u32(content); /* size */
    uint32_t marked_id = cursor_u32(content);
    record->metadata_id = marked_id & INT32_MAX;
    record->sorted = marked_id == record->metadata_id;
    record->sequence = cursor_u32(content);
    record->thread = cursor_u64(content);
    record->capture_thread = cursor_u64(content);
    cursor_take(content, 8); /* processor, stack */
    record->ticks = cursor_u64(content);
    if (framing == 4)
        cursor_take(content, 32); /* activities */
    else
        record->label_list = cursor_u32(content);
    record->payload_size = cursor_u32(content);
    record->payload = cursor_slice(content, record->payload_size);
    if (framing == 4)
        cursor_take(content, MIN(content->left, -record->payload_size % 4));
}

bool nettrace_read_records(struct nettrace *reader, struct cursor content, record_handler *handle, struct error *error)
{
    uint16_t header_size = cursor_u16(&content);
    bool compressed = cursor_u16(&content) & 1;
    if (!reader->has_header || header_size < 20 || !cursor_take(&content, header_size - 4U))
        return nettrace_damaged(reader, "a block's header is missing", error);
    for (struct record record = {0}; content.left;) {
        (compressed ? read_compressed_record : read_plain_record)(&content, reader->framing, &record);
        if (content.overrun)
            return nettrace_damaged(reader, "an event runs past its block", error);
        if (!handle(reader, &record, error))
            return false;
    }
    return true;
}

static bool read_preamble(struct nettrace *reader, struct cursor *bytes, struct error *error)
{
    if (memcmp(bytes->next, MAGIC, MIN(bytes->left, strlen(MAGIC))) != 0)
        return fail(error, "this is not a NetTrace stream");
    cursor_take(bytes, strlen(MAGIC));
    uint32_t serializer_length = cursor_u32(bytes);
    if (serializer_length) {
        const uint8_t *serializer = cursor_take(bytes, strlen(SERIALIZER));
        if (serializer &&
            (serializer_length != strlen(SERIALIZER) || memcmp(serializer, SERIALIZER, strlen(SERIALIZER)) != 0))
            return nettrace_damaged(reader, "its preamble is unknown", error);
    } else {
        uint32_t major = cursor_u32(bytes);
        cursor_u32(bytes); /* minor */
        if (!bytes->overrun && major != 6)
            return fail(error, "the trace is in NetTrace version %u, and only 4 to 6 are known", major);
    }
    if (!bytes->overrun)
        reader->framing = serializer_length ? 4 : 6;
    return true;
}

bool nettrace_feed(struct nettrace *reader, struct cursor *bytes, struct error *error)
{
    while (!reader->ended && bytes->left) {
        struct cursor rest = *bytes;
        bool sound = !reader->framing       ? read_preamble(reader, &rest, error)
                     : reader->framing == 4 ? nettrace_v4_block(reader, &rest, error)
                                            : nettrace_v6_block(reader, &rest, error);
        if (!sound || rest.overrun)
            return sound;
        reader->offset += bytes->left - rest.left;
        *bytes = rest;
    }
    return true;
}
