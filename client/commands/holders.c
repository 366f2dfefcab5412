#include <stdio.h>

#include "base/buffer.h"
#include "client/command.h"
#include "client/output.h"

#define MOST_SHARERS_SHOWN 2

static const struct cli_option holders_options[] = {
    {"depth", 0, OPTION_COUNT, "N", "only the first N levels", NULL},
    {"type", 0, OPTION_TEXT, "PATTERN", "only holders with this in their name or type, and those above and below",
     NULL},
    {0},
};

static char *describe(const json_t *holder)
{
    struct buffer text = {0};
    const char *root = json_string_at(holder, "root"), *field = json_string_at(holder, "field");
    if (root)
        buffer_printf(&text, field ? "%s " : "[%s] ", root);
    if (field)
        buffer_printf(&text, "%s: ", field);
    buffer_printf(&text, "%s", json_string_or(holder, "type", json_string_or(holder, "name", "")));
    if (json_bool_at(holder, "weak_value"))
        buffer_printf(&text, " (weak-table value)");

    const json_t *sharers = json_object_get(holder, "shared_by"), *sharer;
    bool is_shared = !strcmp(json_string_or(holder, "kind", ""), "shared");
    size_t index;
    int64_t others = json_int_at(holder, "other_sharers");
    json_array_foreach(sharers, index, sharer) {
        const char *before = is_shared ? " (shared by " : " (also held by ";
        if (index < MOST_SHARERS_SHOWN)
            buffer_printf(&text, "%s%s", index ? ", " : before, json_string_or(sharer, "name", ""));
        else
            others++;
    }
    if (others)
        buffer_printf(&text, " and %s more", format_count(others).text);
    buffer_printf(&text, "%s", json_array_size(sharers) ? ")" : is_shared ? " (shared)" : "");
    return buffer_take_string(&text);
}

static void print_holders(const struct invocation *invocation, const json_t *result)
{
    const json_t *snapshot = json_object_get(result, "snapshot"), *holder;
    print_snapshot("Snapshot", snapshot);
    putchar('\n');
    struct libscols_table *table = TABLE(">RETAINED", ">SHARE", ">COUNT", "+HOLDER");
    struct family {
        const json_t *children;
        struct libscols_line *parent;
    };
    ARRAY(struct family) families = {0};
    ARRAY_PUSH(&families, (struct family){json_object_get(result, "holders"), NULL});
    while (families.count) {
        struct family family = families.items[--families.count];
        size_t index;
        json_array_foreach(family.children, index, holder) {
            char *text = describe(holder);
            struct figure share = format_share(json_int_at(holder, "retained_bytes"), json_int_at(snapshot, "bytes"));
            struct libscols_line *line = table_add(table, family.parent,
                                                   (const char *[]){size_at(holder, "retained_bytes").text, share.text,
                                                                    count_at(holder, "count").text, text});
            ARRAY_PUSH(&families, (struct family){json_object_get(holder, "children"), line});
            free(text);
        }
    }
    ARRAY_FREE(&families);
    table_print(table);
    print_omitted(result, "holders");
    const char *pattern = json_string_at(invocation->arguments, "type");
    if (pattern && !json_array_size(json_object_get(result, "holders")) && !json_has(result, "omitted"))
        printf("None of the largest holders matches '%s'; gcdump-cli paths --type finds objects of any size.\n",
               pattern);
}

static const struct cli_command holders_command = {
    .name = "holders",
    .rank = 60,
    .usage = "[SNAP]",
    .summary = "Show what keeps the memory alive, as a tree",
    .details = "Each row holds those under it, and RETAINED is what would be freed with it. Objects of one type under\n"
               "one holder are one row, as is a chain. Memory that has several holders is listed apart, as shared.\n",
    .words = SNAPSHOT_WORDS,
    .takes_target_options = true,
    .options = holders_options,
    .table_rows = 30,
    .print = print_holders,
};
REGISTER_CLI_COMMAND(holders_command);
