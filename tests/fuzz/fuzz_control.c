/* Control messages, and the words in them that are parsed further. */
#include "base/text.h"
#include "base/units.h"
#include "proto/control.h"
#include "tests/fuzz/target.h"

static void read_as_typed(const char *text)
{
    struct error error;
    int64_t value = 0;
    if ((parse_size(text, &value, &error) && value < 0) || (parse_duration(text, &value, &error) && value < 0) ||
        (parse_count(text, &value, &error) && value < 0))
        abort();
    text_matches(text, "System.Collections.Generic.List<Shop.Order>[]");
    json_t *printable = json_text(text);
    if (!printable || strpbrk(json_string_value(printable), "\x1b\n\r"))
        abort();
    json_decref(printable);
}

void fuzz(struct cursor input)
{
    struct message message;
    struct error error;
    while (control_decode(&input, LONGEST_REQUEST, &message, &error) && message.json) {
        control_is_error(message.json, &error);
        read_as_typed(cursor_string(&message.data));
        struct buffer again = {0};
        control_encode(&again, message.json, NULL, 0);
        ARRAY_FREE(&again);
    }
}
