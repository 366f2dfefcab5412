/* Framing 6, which only other writers produce: blocks go by a number, and threads by an index. */
#include "proto/nettrace_reader.h"

enum block_kind {
    BLOCK_END = 0,
    BLOCK_TRACE = 1,
    BLOCK_EVENTS = 2,
    BLOCK_METADATA = 3,
    BLOCK_SEQUENCE_POINT = 4,
    BLOCK_THREADS = 6,
    BLOCK_REMOVED_THREADS = 7,
    BLOCK_LABEL_LISTS = 8,
};

enum {
    FORGET_THREADS = 1,
    FORGET_METADATA = 2,
    OPTION_VERSION = 9,
    THREAD_ITEM_PID = 2,
    THREAD_ITEM_OS_ID = 3,
    LABEL_VERSION = 10,
    LABEL_ENDS_LIST = 0x80,
};

/* The fields that follow each kind of tagged item: a digit is that many bytes, 'g' 16, 'v' a varint, 's' a string. */
static const char *const option_layouts[] = {NULL, "1", NULL, "8", "s", "s", "ss", "g", "1", "1"};
static const char *const thread_item_layouts[] = {NULL, "s", "v", "v", "ss"};
static const char *const label_layouts[] = {NULL, "g", "g", "g", "8", "ss", "sv", "1", "8", "1", "1"};

/* False for a kind whose length is unknown. */
static bool skip_item(struct cursor *content, const char *const *layouts, size_t layout_count, uint8_t kind)
{
    if (kind >= layout_count || !layouts[kind])
        return false;
    for (const char *field = layouts[kind]; *field; field++) {
        if (*field == 'v')
            cursor_varint(content);
        else
            cursor_take(content, *field == 's'   ? cursor_varint(content)
                                 : *field == 'g' ? 16U
                                                 : (uint64_t)(*field - '0'));
    }
    return true;
}

static char *read_string(struct cursor *content)
{
    struct cursor text = cursor_slice(content, cursor_varint(content));
    return xstrndup(text.left ? (const char *)text.next : "", text.left);
}

static void read_trace_properties(struct nettrace *reader, struct cursor *content)
{
    for (uint32_t left = cursor_u32(content); left && !content->overrun; left--) {
        char *key = read_string(content), *value = read_string(content);
        if (!strcmp(key, "ProcessId"))
            reader->header.pid = (uint32_t)strtoul(value, NULL, 10);
        else if (!strcmp(key, "HardwareThreadCount"))
            reader->header.processors = (uint32_t)strtoul(value, NULL, 10);
        free(key);
        free(value);
    }
}

static void read_metadata(struct nettrace *reader, struct cursor *content)
{
    cursor_take(content, cursor_u16(content));
    while (content->left) {
        struct cursor row = cursor_slice(content, cursor_u16(content));
        uint32_t metadata_id = (uint32_t)cursor_varint(&row);
        struct event_metadata metadata = {.provider_name = read_string(&row)};
        metadata.id = (uint32_t)cursor_varint(&row);
        metadata.name = read_string(&row);
        for (uint16_t fields = cursor_u16(&row); fields && !row.overrun; fields--)
            cursor_take(&row, cursor_u16(&row));
        for (struct cursor options = cursor_slice(&row, cursor_u16(&row)); options.left;) {
            uint8_t kind = cursor_u8(&options);
            if (kind == OPTION_VERSION)
                metadata.version = cursor_u8(&options);
            else if (!skip_item(&options, option_layouts, COUNT_OF(option_layouts), kind))
                break;
        }
        nettrace_define(reader, metadata_id, metadata);
        content->overrun |= row.overrun;
    }
}

static void read_sequence_point(struct nettrace *reader, struct cursor *content)
{
    uint64_t ticks = cursor_u64(content);
    uint32_t flags = cursor_u32(content);
    for (uint32_t left = cursor_u32(content); left && !content->overrun; left--) {
        uint64_t thread = cursor_varint(content);
        nettrace_reach_sequence(reader, thread, (uint32_t)cursor_varint(content));
    }
    if (flags & FORGET_THREADS) {
        index_map_free(&reader->threads_by_id);
        reader->threads.count = 0;
    }
    if (flags & FORGET_METADATA)
        index_map_free(&reader->metadata_by_id);
    index_map_free(&reader->versions_by_label_list);
    if (reader->handler.sequence_point && !content->overrun)
        reader->handler.sequence_point(reader->handler.context, ticks);
}

static void read_threads(struct nettrace *reader, struct cursor *content)
{
    while (content->left) {
        struct cursor row = cursor_slice(content, cursor_u16(content));
        struct trace_thread *thread = nettrace_thread(reader, cursor_varint(&row));
        while (row.left) {
            uint8_t kind = cursor_u8(&row);
            if (kind == THREAD_ITEM_OS_ID)
                thread->os_id = cursor_varint(&row);
            else if (kind == THREAD_ITEM_PID)
                thread->pid = (uint32_t)cursor_varint(&row);
            else if (!skip_item(&row, thread_item_layouts, COUNT_OF(thread_item_layouts), kind))
                break;
        }
    }
}

static void read_removed_threads(struct nettrace *reader, struct cursor *content)
{
    while (content->left) {
        uint64_t index = cursor_varint(content);
        nettrace_reach_sequence(reader, index, (uint32_t)cursor_varint(content));
        *nettrace_thread(reader, index) = (struct trace_thread){.os_id = index};
    }
}

/* Of the labels, only an event's version matters here. */
static void read_label_lists(struct nettrace *reader, struct cursor *content)
{
    uint32_t list = cursor_u32(content);
    for (uint32_t left = cursor_u32(content); left && !content->overrun;) {
        uint8_t tag = cursor_u8(content), kind = tag & ~LABEL_ENDS_LIST;
        if (kind == LABEL_VERSION)
            index_map_put(&reader->versions_by_label_list, list, cursor_u8(content));
        else if (!skip_item(content, label_layouts, COUNT_OF(label_layouts), kind))
            content->overrun = true;
        if (tag & LABEL_ENDS_LIST) {
            list++;
            left--;
        }
    }
}

bool nettrace_v6_block(struct nettrace *reader, struct cursor *bytes, struct error *error)
{
    uint32_t header = cursor_u32(bytes);
    struct cursor content = cursor_slice(bytes, header & 0xffffff);
    if (bytes->overrun)
        return true;
    switch (header >> 24) {
    case BLOCK_END:
        return reader->ended = true;
    case BLOCK_EVENTS:
        return nettrace_read_records(reader, content, nettrace_dispatch, error);
    case BLOCK_TRACE:
        if (!nettrace_read_header(reader, &content, error))
            return false;
        read_trace_properties(reader, &content);
        break;
    case BLOCK_METADATA:
        read_metadata(reader, &content);
        break;
    case BLOCK_SEQUENCE_POINT:
        read_sequence_point(reader, &content);
        break;
    case BLOCK_THREADS:
        read_threads(reader, &content);
        break;
    case BLOCK_REMOVED_THREADS:
        read_removed_threads(reader, &content);
        break;
    case BLOCK_LABEL_LISTS:
        read_label_lists(reader, &content);
        break;
    default:
        break;
    }
    return !content.overrun || nettrace_damaged(reader, "a block is malformed", error);
}
