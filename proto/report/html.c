/* The HTML report: page.html with its style, its scripts and the document put in. The scripts build the page from
 * text nodes, so no name is ever parsed as markup. */
#include "base/embed.h"
#include "proto/report/document.h"

#define ROOM_FOR_TYPES (600 * 1000)
#define MOST_FINDINGS 5
#define LONGEST_NAME 300
#define HOLDERS_WITH_SHARERS 150
#define DOCUMENT_MARK "@DOCUMENT@"

EMBED_TEXT(report_page, BUILD_DIR "/report.html");

/* Generic names can run to many kilobytes. Members that say nothing go too. */
static void shorten_rows(json_t *rows)
{
    size_t position;
    json_t *row, *value;
    const char *key;
    void *next;
    json_array_foreach(rows, position, row) {
        json_object_foreach_safe(row, next, key, value)
        {
            const char *text = json_string_value(value);
            int length = LONGEST_NAME;
            if (json_is_null(value) || json_is_false(value))
                json_object_del(row, key);
            if (!text || strlen(text) <= LONGEST_NAME)
                continue;
            while ((text[length] & 0xc0) == 0x80)
                length--;
            json_object_set_new(row, key, json_sprintf("%.*s…", length, text));
        }
    }
}

static void shorten_holders(json_t *holders)
{
    size_t position;
    json_t *holder;
    json_array_foreach(holders, position, holder) {
        json_object_del(holder, "module");
        if (json_equal(json_object_get(holder, "type"), json_object_get(holder, "name")))
            json_object_del(holder, "type");
        if (position >= HOLDERS_WITH_SHARERS)
            json_object_del(holder, "shared_by");
        shorten_rows(json_object_get(holder, "shared_by"));
    }
    shorten_rows(holders);
}

/* The page shows the first few of each list, and none of their series. */
static void shorten_verdict(json_t *verdict)
{
    static const char *const lists[] = {"suspects", "largest", "set_apart"};
    json_object_del(verdict, "heap_series");
    json_set_int(verdict, "all_suspects", (int64_t)json_array_size(json_object_get(verdict, "suspects")));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_t *rows = json_object_get(verdict, lists[i]), *row;
        size_t position;
        while (json_array_size(rows) > MOST_FINDINGS)
            json_array_remove(rows, json_array_size(rows) - 1);
        json_array_foreach(rows, position, row)
            json_object_del(row, "series");
    }
}

/* JSON has '<' only in strings, where an escape keeps it from ending the script element. */
static void put_json(struct buffer *output, const json_t *json)
{
    char *text = must(json_dumps(json, JSON_COMPACT));
    for (const char *next = text; *next; next++) {
        if (*next == '<')
            buffer_put(output, "\\u003c", 6);
        else
            buffer_put_u8(output, (uint8_t)*next);
    }
    free(text);
}

static void keep_types_that_fit(json_t *document)
{
    json_t *types = json_object_get(document, "types");
    struct buffer trial = {0};
    size_t kept = 0, all = json_array_size(types);
    while (kept < all && trial.count < ROOM_FOR_TYPES)
        put_json(&trial, json_array_get(types, kept++));
    while (json_array_size(types) > kept)
        json_array_remove(types, json_array_size(types) - 1);
    json_set_int(document, "omitted_types", json_int_at(document, "omitted_types") + (int64_t)(all - kept));
    ARRAY_FREE(&trial);
}

void write_html(json_t *document, struct buffer *output)
{
    shorten_rows(json_object_get(document, "types"));
    shorten_holders(json_object_get(document, "holders"));
    shorten_verdict(json_object_get(document, "verdict"));
    keep_types_that_fit(document);
    const char *mark = must(strstr(report_page, DOCUMENT_MARK)), *rest = mark + strlen(DOCUMENT_MARK);
    buffer_put(output, report_page, (size_t)(mark - report_page));
    put_json(output, document);
    buffer_put(output, rest, strlen(rest));
}
