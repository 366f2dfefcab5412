/* Framing 4 and 5, which every runtime sends: blocks are named objects in a FastSerialization stream. */
#include "proto/nettrace_reader.h"

#include "base/text.h"

#define TRACE_OBJECT_SIZE 48
#define LONGEST_OBJECT_NAME 64

enum tag {
    TAG_NULL = 1,
    TAG_BEGIN = 5,
    TAG_END = 6,
};

static bool define_event(struct nettrace *reader, const struct record *record, struct error *error)
{
    struct cursor payload = record->payload;
    uint32_t metadata_id = cursor_u32(&payload);
    struct cursor provider_name = cursor_utf16z(&payload);
    struct event_metadata metadata = {.id = cursor_u32(&payload)};
    struct cursor name = cursor_utf16z(&payload);
    cursor_u64(&payload); /* keywords */
    metadata.version = cursor_u32(&payload);
    if (payload.overrun)
        return nettrace_damaged(reader, "an event's definition is cut short", error);
    metadata.provider_name = text_from_utf16(provider_name);
    metadata.name = text_from_utf16(name);
    nettrace_define(reader, metadata_id, metadata);
    return true;
}

static bool read_sequence_point(struct nettrace *reader, struct cursor content, struct error *error)
{
    uint64_t ticks = cursor_u64(&content);
    uint32_t count = cursor_u32(&content);
    if (content.overrun || count > content.left / 12)
        return nettrace_damaged(reader, "a sequence point is cut short", error);
    while (count--) {
        uint64_t thread = cursor_u64(&content);
        nettrace_reach_sequence(reader, thread, cursor_u32(&content));
    }
    if (reader->handler.sequence_point)
        reader->handler.sequence_point(reader->handler.context, ticks);
    return true;
}

static bool read_trace_object(struct nettrace *reader, struct cursor content, struct error *error)
{
    if (!nettrace_read_header(reader, &content, error))
        return false;
    reader->header.pid = cursor_u32(&content);
    reader->header.processors = cursor_u32(&content);
    return true;
}

static bool is_named(struct cursor name, const char *expected)
{
    return name.left == strlen(expected) && !memcmp(name.next, expected, name.left);
}

bool nettrace_v4_block(struct nettrace *reader, struct cursor *bytes, struct error *error)
{
    size_t available = bytes->left;
    uint8_t tag = cursor_u8(bytes);
    if (tag == TAG_NULL)
        return reader->ended = true;
    if (tag != TAG_BEGIN)
        return nettrace_damaged(reader, "no block begins there", error);
    cursor_take(bytes, 10); /* the type's own tags and versions */
    uint32_t name_length = cursor_u32(bytes);
    if (name_length > LONGEST_OBJECT_NAME)
        return nettrace_damaged(reader, "a block's name is too long", error);
    struct cursor name = cursor_slice(bytes, name_length);
    cursor_u8(bytes);

    uint32_t size = TRACE_OBJECT_SIZE;
    if (!is_named(name, "Trace")) {
        size = cursor_u32(bytes);
        if (size > NETTRACE_LONGEST_BLOCK)
            return nettrace_damaged(reader, "a block claims more than 16 MiB", error);
        cursor_take(bytes, -(reader->offset + available - bytes->left) % 4);
    }
    struct cursor content = cursor_slice(bytes, size);
    tag = cursor_u8(bytes);
    if (bytes->overrun)
        return true;
    if (tag != TAG_END)
        return nettrace_damaged(reader, "a block does not end where it says", error);

    if (is_named(name, "EventBlock"))
        return nettrace_read_records(reader, content, nettrace_dispatch, error);
    if (is_named(name, "MetadataBlock"))
        return nettrace_read_records(reader, content, define_event, error);
    if (is_named(name, "SPBlock"))
        return read_sequence_point(reader, content, error);
    return !is_named(name, "Trace") || read_trace_object(reader, content, error);
}
