#include "proto/gcdump_file.h"

#include "base/buffer.h"
#include "base/text.h"
#include "heap/types.h"

#define NEWEST_VERSION 10
#define SMALLEST_TYPE_RECORD 12

struct parser {
    struct cursor whole, bytes;
    const char *damage; /* the first thing found wrong */
    size_t damage_offset;
};

struct object_type {
    int32_t version, oldest_reader;
};

static void damaged(struct parser *parser, const char *what)
{
    if (parser->damage || parser->bytes.overrun)
        return;
    parser->damage = what;
    parser->damage_offset = parser->whole.left - parser->bytes.left;
    cursor_take(&parser->bytes, UINT64_MAX);
}

static int32_t read_i32(struct parser *parser)
{
    return (int32_t)cursor_u32(&parser->bytes);
}

/* Of items that take at least `item_size` bytes each. */
static uint32_t read_count(struct parser *parser, size_t item_size)
{
    int32_t count = read_i32(parser);
    if (count < 0)
        damaged(parser, "a count is negative");
    struct cursor items = parser->bytes;
    if (!cursor_take(&items, (uint64_t)count * item_size))
        parser->bytes = items;
    return parser->bytes.overrun ? 0 : (uint32_t)count;
}

static struct cursor read_array(struct parser *parser, size_t item_size)
{
    uint64_t count = read_count(parser, item_size);
    return cursor_slice(&parser->bytes, count * item_size);
}

static bool take_tag(struct parser *parser, enum gcdump_tag tag)
{
    return parser->bytes.left && *parser->bytes.next == tag && cursor_take(&parser->bytes, 1);
}

static void expect_tag(struct parser *parser, enum gcdump_tag tag)
{
    if (cursor_u8(&parser->bytes) != tag)
        damaged(parser, "an object does not begin or end where it should");
}

/* A count of UTF-16 units, or -1, then each unit on its own in the manner of UTF-8. */
static char *read_string(struct parser *parser)
{
    struct cursor *bytes = &parser->bytes;
    struct buffer units = {0};
    for (int32_t left = read_i32(parser); left > 0 && !bytes->overrun; left--) {
        unsigned unit = cursor_u8(bytes);
        if (unit >= 0xe0)
            unit = (unit & 0x0f) << 6 | (cursor_u8(bytes) & 0x3f) | 0x800;
        else if (unit >= 0x80)
            unit = (unit & 0x1f) | 0x800;
        if (unit & 0x800)
            unit = (unit & 0x7ff) << 6 | (cursor_u8(bytes) & 0x3f);
        buffer_put_u16(&units, (uint16_t)unit);
    }
    char *text = text_from_utf16(cursor_over(units.items, units.count));
    ARRAY_FREE(&units);
    return text;
}

static void replace_string(struct parser *parser, char **text)
{
    free(*text);
    *text = read_string(parser);
}

/* Goes on reading at a label, which is an offset in the file. */
static void jump(struct parser *parser, uint32_t label)
{
    if (parser->bytes.overrun)
        return;
    parser->bytes = parser->whole;
    cursor_take(&parser->bytes, label);
}

/* Reads a forward index, and moves to the end of its region by the table that the trailer points at. */
static void skip_region(struct parser *parser)
{
    uint32_t index = cursor_u32(&parser->bytes);
    size_t left = parser->bytes.left;
    jump(parser, (uint32_t)(parser->whole.left - 4));
    jump(parser, cursor_u32(&parser->bytes));
    jump(parser, cursor_u32(&parser->bytes));
    struct cursor table = read_array(parser, 4);
    cursor_take(&table, 4 * (uint64_t)index);
    jump(parser, cursor_u32(&table));
    if (parser->bytes.left > left)
        cursor_take(&parser->bytes, UINT64_MAX);
}

/* Skips the tagged values that a later version may have added. */
static void end_object(struct parser *parser)
{
    while (!parser->bytes.overrun && !take_tag(parser, TAG_END)) {
        uint8_t tag = cursor_u8(&parser->bytes);
        if (tag >= TAG_BYTE && tag <= TAG_INT64)
            cursor_take(&parser->bytes, 1U << (tag - TAG_BYTE));
        else if (tag == TAG_REGION)
            skip_region(parser);
        else if (tag == TAG_STRING)
            free(read_string(parser));
        else if (tag == TAG_BYTES)
            read_array(parser, 1);
        else
            damaged(parser, "a value has an unknown tag");
    }
}

static struct object_type read_type_definition(struct parser *parser, const char *name)
{
    expect_tag(parser, TAG_OBJECT);
    expect_tag(parser, TAG_NULL);
    struct object_type type = {.version = read_i32(parser)};
    type.oldest_reader = read_i32(parser);
    char *found = read_string(parser);
    if (!text_ends_with(found, name))
        damaged(parser, "an object is not of the type that belongs there");
    free(found);
    expect_tag(parser, TAG_END);
    return type;
}

/* Returns false for a null object, or one that was seen before. */
static bool begin_object(struct parser *parser, const char *name, struct object_type *type)
{
    if (take_tag(parser, TAG_NULL) || (take_tag(parser, TAG_SEEN_OBJECT) && cursor_take(&parser->bytes, 4)))
        return false;
    if (!take_tag(parser, TAG_PRIVATE_OBJECT))
        expect_tag(parser, TAG_OBJECT);
    if (take_tag(parser, TAG_SEEN_OBJECT)) {
        uint32_t label = cursor_u32(&parser->bytes);
        struct cursor after = parser->bytes;
        jump(parser, label);
        *type = read_type_definition(parser, name);
        if (!parser->bytes.overrun)
            parser->bytes = after;
    } else {
        *type = read_type_definition(parser, name);
    }
    return !parser->bytes.overrun;
}

static void read_graph(struct parser *parser, struct gcdump_file *file)
{
    struct object_type type;
    if (!begin_object(parser, "MemoryGraph", &type)) {
        damaged(parser, "it holds no graph");
        return;
    }
    cursor_u64(&parser->bytes); /* the sum of the sizes */
    file->root = cursor_u32(&parser->bytes);
    uint32_t type_count = read_count(parser, SMALLEST_TYPE_RECORD);
    if (type_count > MOST_TYPES)
        damaged(parser, "it has more types than any heap");
    while (type_count-- && !parser->bytes.overrun) {
        struct gcdump_type node_type = {.name = read_string(parser)};
        node_type.default_size = read_i32(parser);
        node_type.module = read_string(parser);
        ARRAY_PUSH(&file->types, node_type);
    }
    struct cursor offsets = read_array(parser, 4);
    file->offsets = offsets.next;
    file->node_count = (uint32_t)(offsets.left / 4);
    file->blob = read_array(parser, 1);
    if (type.oldest_reader >= 1)
        skip_region(parser); /* names that only .NET Native's symbol files could give */
    struct cursor addresses = read_array(parser, 8);
    file->addresses = addresses.next;
    if (addresses.left / 8 != file->node_count || file->root >= file->node_count)
        damaged(parser, "its nodes, their addresses and their root do not fit each other");
    file->is_64_bit = take_tag(parser, TAG_BYTE) && cursor_u8(&parser->bytes);
    end_object(parser);
}

static void skip_segments(struct parser *parser)
{
    struct object_type type;
    for (uint32_t left = read_count(parser, 1); left && !parser->bytes.overrun; left--) {
        if (begin_object(parser, "GCHeapDumpSegment", &type)) {
            cursor_take(&parser->bytes, type.version >= 1 ? 7 * 8 : 6 * 8);
            end_object(parser);
        }
    }
}

static void read_origin(struct parser *parser, struct gcdump_file *file)
{
    replace_string(parser, &file->log);
    file->ticks = (int64_t)cursor_u64(&parser->bytes);
    replace_string(parser, &file->machine);
    replace_string(parser, &file->process);
    file->pid = read_i32(parser);
    cursor_u64(&parser->bytes); /* committed bytes */
    file->working_set = (int64_t)cursor_u64(&parser->bytes);
}

static void read_old_fields(struct parser *parser, struct gcdump_file *file, int32_t version)
{
    cursor_take(&parser->bytes, 3 * 8 + 1);
    if (version >= 5)
        read_origin(parser, file);
    if (version >= 6)
        skip_segments(parser);
    if (version >= 7)
        cursor_u8(&parser->bytes);
}

static void read_fields(struct parser *parser, struct gcdump_file *file)
{
    struct object_type type;
    cursor_take(&parser->bytes, 1 + 2 * 4); /* the pointer size again, and the mean multipliers */
    if (begin_object(parser, "JSHeapInfo", &type))
        end_object(parser);
    if (begin_object(parser, "DotNetHeapInfo", &type)) {
        cursor_u64(&parser->bytes);
        skip_segments(parser);
        end_object(parser);
    }
    read_origin(parser, file);
    file->multipliers = read_array(parser, 4);
    if (file->multipliers.left && file->multipliers.left / 4 < file->types.count)
        damaged(parser, "some types have no sampling multiplier");
    if (take_tag(parser, TAG_REGION))
        skip_region(parser); /* COM wrappers */
    if (take_tag(parser, TAG_STRING))
        replace_string(parser, &file->writer);
}

/* Cuts the log into its lines. */
static void read_our_log(struct gcdump_file *file)
{
    for (char *rest = file->log, *line; (line = strsep(&rest, "\n"));) {
        if (text_starts_with(line, GCDUMP_LOG_RUNTIME)) {
            file->runtime = line + strlen(GCDUMP_LOG_RUNTIME);
        } else if (text_starts_with(line, GCDUMP_LOG_INCOMPLETE)) {
            file->incomplete = line + strlen(GCDUMP_LOG_INCOMPLETE);
        } else if (text_starts_with(line, GCDUMP_LOG_SOURCE_NAME)) {
            unsigned long type = strtoul(line + strlen(GCDUMP_LOG_SOURCE_NAME), &line, 10);
            if (type < file->types.count && line[0] == ' ' && line[1])
                file->types.items[type].source_name = line + 1;
        }
    }
}

/* The last label points at the one before it, wherever the file really ends. */
static bool has_trailer(struct cursor bytes)
{
    return bytes.left >= 8 && load_u32(bytes.next + bytes.left - 4) == bytes.left - 8;
}

bool gcdump_file_parse(struct cursor bytes, struct gcdump_file *file, struct error *error)
{
    *file =
        (struct gcdump_file){.log = xstrdup(""), .machine = xstrdup(""), .process = xstrdup(""), .writer = xstrdup("")};
    struct parser parser = {.whole = bytes, .bytes = bytes};
    struct object_type type = {0};
    cursor_take(&parser.bytes, GCDUMP_SIGNATURE_SIZE);
    if (!begin_object(&parser, "GCHeapDump", &type))
        damaged(&parser, "it holds no heap");
    else if (type.oldest_reader > NEWEST_VERSION || type.version < 4 || type.version == 8)
        return fail(error, "it is a .gcdump of version %d, and only versions 4 to 7, 9 and %d can be read",
                    type.version, NEWEST_VERSION);
    read_graph(&parser, file);
    if (type.version < 8)
        read_old_fields(&parser, file, type.version);
    else
        read_fields(&parser, file);
    end_object(&parser);
    if (!strcmp(file->writer, GCDUMP_OUR_WRITER))
        read_our_log(file);

    if (parser.damage)
        return fail(error, "it is a damaged .gcdump: at byte %zu, %s; copy it again, as a binary file",
                    parser.damage_offset, parser.damage);
    if (!has_trailer(bytes))
        return fail(error,
                    "it is a .gcdump that was cut off or altered: its %zu bytes do not end as one does; "
                    "copy it again, as a binary file",
                    bytes.left);
    return !parser.bytes.overrun || fail(error, "it is a damaged .gcdump: a part of it runs past its end");
}

void gcdump_file_free(struct gcdump_file *file)
{
    ARRAY_EACH(type, &file->types) {
        free(type->name);
        free(type->module);
    }
    ARRAY_FREE(&file->types);
    free(file->log);
    free(file->machine);
    free(file->process);
    free(file->writer);
    *file = (struct gcdump_file){0};
}
