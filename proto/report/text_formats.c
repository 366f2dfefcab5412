/* CSV of the type table (RFC 4180), and the holder tree as folded stacks. */
#include <inttypes.h>

#include "base/index_map.h"
#include "proto/report/document.h"

/* Quotes do not stop a spreadsheet from running a formula; a leading apostrophe does. */
static void put_csv_text(struct buffer *output, const char *text)
{
    char first = text[strspn(text, " ")];
    buffer_printf(output, "\"%s", first && strchr("=+-@\t\r", first) ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            buffer_put_u8(output, '"');
        buffer_put_u8(output, (uint8_t)*text);
    }
    buffer_printf(output, "\",");
}

void write_csv(json_t *document, struct buffer *output)
{
    bool complete = json_bool_at(json_object_get(document, "snapshot"), "complete");
    buffer_printf(output, "name,module,count,bytes,retained_bytes,complete\r\n");
    size_t position;
    const json_t *type;
    json_array_foreach(json_object_get(document, "types"), position, type) {
        put_csv_text(output, json_string_or(type, "name", ""));
        put_csv_text(output, json_string_or(type, "module", ""));
        buffer_printf(output, "%" PRId64 ",%" PRId64 ",", json_int_at(type, "count"), json_int_at(type, "bytes"));
        if (json_has(type, "retained_bytes"))
            buffer_printf(output, "%" PRId64, json_int_at(type, "retained_bytes"));
        buffer_printf(output, ",%s\r\n", complete ? "true" : "false");
    }
}

/* The format has no escapes. Line breaks were spelled out when the name became JSON. */
static void put_frame(struct buffer *output, const char *name)
{
    for (; *name; name++)
        buffer_put_u8(output, *name == ';' ? ',' : (uint8_t)*name);
}

void write_folded_stacks(json_t *document, struct buffer *output)
{
    const json_t *holders = json_object_get(document, "holders"), *holder;
    bool complete = json_bool_at(json_object_get(document, "snapshot"), "complete");
    uint32_t *parents = holder_parents(holders);
    ARRAY(uint32_t) stack = {0};
    size_t position;
    json_array_foreach(holders, position, holder) {
        if (!json_int_at(holder, "own_bytes"))
            continue;
        for (uint32_t frame = (uint32_t)position; frame != NO_INDEX; frame = parents[frame])
            ARRAY_PUSH(&stack, frame);
        if (!complete)
            buffer_printf(output, "(incomplete snapshot);");
        while (stack.count) {
            put_frame(output, json_string_or(json_array_get(holders, stack.items[--stack.count]), "name", ""));
            buffer_put_u8(output, stack.count ? ';' : ' ');
        }
        buffer_printf(output, "%" PRId64 "\n", json_int_at(holder, "own_bytes"));
    }
    ARRAY_FREE(&stack);
    free(parents);
}
