/* The holder tree as a gzipped pprof profile (profile.proto). A holder is a frame, and its own bytes are a sample, so
 * what pprof calls cumulative is retained. */
#include <zlib.h>

#include "base/index_map.h"
#include "base/string_index.h"
#include "proto/report/document.h"

enum field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE = 2,
    ANY_ID = 1, /* of a mapping, a location or a function */
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    FUNCTION_NAME = 2,
};

#define ONLY_MAPPING 1
#define GZIP_WINDOW_BITS (15 + 16)

struct profile {
    struct buffer bytes, message, part;
    struct string_index strings;
};

static void put_number(struct buffer *message, enum field field, uint64_t number)
{
    buffer_put_varint(message, (uint64_t)field << 3);
    buffer_put_varint(message, number);
}

static void put_bytes(struct buffer *message, enum field field, const void *bytes, size_t size)
{
    buffer_put_varint(message, (uint64_t)field << 3 | 2);
    buffer_put_varint(message, size);
    buffer_put(message, bytes, size);
}

/* Empties `part`. */
static void put_part(struct buffer *message, enum field field, struct buffer *part)
{
    put_bytes(message, field, part->items, part->count);
    part->count = 0;
}

static void put_value_type(struct profile *profile, enum field field, const char *type)
{
    put_number(&profile->message, VALUE_TYPE_TYPE, string_index_add(&profile->strings, type));
    put_number(&profile->message, VALUE_TYPE_UNIT, string_index_add(&profile->strings, "bytes"));
    put_part(&profile->bytes, field, &profile->message);
}

/* A name's number among the strings is also the id of its function and of its location. The function has no system
 * name: pprof would take that for C++ and strip the generic arguments. */
static void put_frame(struct profile *profile, uint32_t name)
{
    put_number(&profile->message, ANY_ID, name);
    put_number(&profile->message, FUNCTION_NAME, name);
    put_part(&profile->bytes, PROFILE_FUNCTION, &profile->message);
    put_number(&profile->message, ANY_ID, name);
    put_number(&profile->message, LOCATION_MAPPING, ONLY_MAPPING);
    put_number(&profile->part, LINE_FUNCTION, name);
    put_part(&profile->message, LOCATION_LINE, &profile->part);
    put_part(&profile->bytes, PROFILE_LOCATION, &profile->message);
}

static void put_holders(struct profile *profile, const json_t *holders)
{
    uint32_t *parents = holder_parents(holders), *names = xcalloc(json_array_size(holders), sizeof *names);
    size_t position;
    const json_t *holder;
    json_array_foreach(holders, position, holder) {
        const char *name = json_string_or(holder, "name", "");
        size_t known = profile->strings.strings.count;
        if ((names[position] = string_index_add(&profile->strings, *name ? name : "?")) == known)
            put_frame(profile, names[position]);
        if (!json_int_at(holder, "own_bytes"))
            continue;
        for (uint32_t frame = (uint32_t)position; frame != NO_INDEX; frame = parents[frame])
            buffer_put_varint(&profile->part, names[frame]);
        put_part(&profile->message, SAMPLE_LOCATION, &profile->part);
        put_number(&profile->message, SAMPLE_VALUE, (uint64_t)json_int_at(holder, "own_bytes"));
        put_part(&profile->bytes, PROFILE_SAMPLE, &profile->message);
    }
    free(names);
    free(parents);
}

static void put_origin(struct profile *profile, const json_t *snapshot)
{
    put_value_type(profile, PROFILE_SAMPLE_TYPE, "inuse_space");
    put_value_type(profile, PROFILE_PERIOD_TYPE, "space");
    put_number(&profile->bytes, PROFILE_PERIOD, 1);
    put_number(&profile->bytes, PROFILE_TIME_NANOS, (uint64_t)json_int_at(snapshot, "time_ms") * 1000000);
    put_number(&profile->message, ANY_ID, ONLY_MAPPING);
    put_number(&profile->message, MAPPING_FILE,
               string_index_add(&profile->strings, json_string_or(snapshot, "process", "")));
    put_number(&profile->message, MAPPING_HAS_FUNCTIONS, true);
    put_part(&profile->bytes, PROFILE_MAPPING, &profile->message);
    if (json_has(snapshot, "incomplete")) {
        char *comment = xasprintf("Incomplete snapshot: %s", json_string_at(snapshot, "incomplete"));
        put_number(&profile->bytes, PROFILE_COMMENT, string_index_add(&profile->strings, comment));
        free(comment);
    }
}

static void put_gzipped(struct buffer *output, const struct buffer *bytes)
{
    z_stream stream = {.next_in = bytes->items, .avail_in = (uInt)bytes->count};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    stream.avail_out = (uInt)deflateBound(&stream, bytes->count);
    ARRAY_RESERVE(output, stream.avail_out);
    stream.next_out = output->items + output->count;
    deflate(&stream, Z_FINISH);
    output->count += stream.total_out;
    deflateEnd(&stream);
}

void write_pprof(json_t *document, struct buffer *output)
{
    struct profile profile = {0};
    string_index_add(&profile.strings, "");
    put_holders(&profile, json_object_get(document, "holders")); /* first, as each new string of theirs is a frame */
    put_origin(&profile, json_object_get(document, "snapshot"));
    ARRAY_EACH(text, &profile.strings.strings)
        put_bytes(&profile.bytes, PROFILE_STRING, *text, strlen(*text));
    put_gzipped(output, &profile.bytes);
    ARRAY_FREE(&profile.bytes);
    ARRAY_FREE(&profile.message);
    ARRAY_FREE(&profile.part);
    string_index_free(&profile.strings);
}
