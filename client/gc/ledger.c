/* The memory ledger in report and diff, and collect's --generations. */
#include <stdio.h>

#include "client/command.h"
#include "client/gc/settings.h"
#include "client/output.h"

#define TYPES_A_GENERATION 5

static const struct line {
    const char *key, *title, *note;
    bool is_count;
} lines[] = {
    {"live_bytes", "Live objects", "from .NET 8, with literals that lie outside the heap", false},
    {"free_bytes", "Free inside the heap", "gaps between objects", false},
    {"heap_bytes", "GC heap", "after the snapshot's collection", false},
    {"heap_bytes_before", "GC heap before", "with the garbage that it then held", false},
    {"committed_bytes", "GC committed", "the heap, spare room and the collector's tables", false},
    {"rss_bytes", "Resident", "just before the snapshot", false},
    {"outside_gc_bytes", "Resident outside the GC", "at least: code, stacks, native memory", false},
    {"limit_bytes", "Limit", NULL, false},
    {"pinned_objects", "Pinned objects", NULL, true},
    {"handles", "GC handles", NULL, true},
};

static struct figure line_figure(const struct line *line, const json_t *ledger)
{
    return (line->is_count ? count_at : size_at)(ledger, line->key);
}

static struct figure change_at(const json_t *delta, const char *key, bool is_count)
{
    if (!json_has(delta, key))
        return (struct figure){""};
    return (is_count ? format_count_change : format_size_change)(json_int_at(delta, key));
}

static void print_generation_types(const struct invocation *invocation, const json_t *generations)
{
    /* A table's usual number of rows, five times over, would bury the report. */
    size_t most = json_has(invocation->as_typed, "top") || !json_has(invocation->arguments, "top") ? SIZE_MAX
                                                                                                   : TYPES_A_GENERATION;
    struct libscols_table *table = TABLE("GENERATION", ">BYTES", ">COUNT", "TYPE");
    const json_t *generation, *type;
    size_t index, rank;
    int64_t omitted = 0;
    json_array_foreach(generations, index, generation) {
        omitted += json_int_at(generation, "omitted_types");
        json_array_foreach(json_object_get(generation, "types"), rank, type) {
            if (rank < most)
                TABLE_ROW(table, rank ? NULL : json_string_at(generation, "name"), size_at(type, "bytes").text,
                          count_at(type, "count").text, json_string_at(type, "name"));
            omitted += rank >= most;
        }
    }
    if (!scols_table_is_empty(table))
        putchar('\n');
    table_print(table);
    json_t *note = json_pack("{s{sI}}", "omitted", "types", (json_int_t)omitted);
    print_omitted(note, "types");
    json_decref(note);
}

static void print_ledger(const struct invocation *invocation, const json_t *result)
{
    const json_t *ledger = json_object_get(result, "ledger"), *generation;
    if (!json_is_object(ledger))
        return;
    putchar('\n');
    struct libscols_table *table = TABLE("MEMORY", ">", "");
    for (const struct line *line = lines; line < lines + COUNT_OF(lines); line++)
        if (json_has(ledger, line->key))
            TABLE_ROW(table, line->title, line_figure(line, ledger).text, line->note);
    table_print(table);
    print_gc_settings(json_object_get(ledger, "settings"));

    putchar('\n');
    table = TABLE("GENERATION", ">SIZE", ">FREE", "?>LIVE", "?>OBJECTS", "?>USED", "?>RESERVED");
    size_t index;
    json_array_foreach(json_object_get(ledger, "generations"), index, generation) {
        const json_t *bounded = json_has(generation, "bytes") ? generation : NULL;
        TABLE_ROW(table, json_string_at(generation, "name"), size_at(generation, "bytes").text,
                  size_at(generation, "free_bytes").text, size_at(generation, "live_bytes").text,
                  count_at(generation, "objects").text, size_at(bounded, "used_bytes").text,
                  size_at(bounded, "reserved_bytes").text);
    }
    table_print(table);
    print_generation_types(invocation, json_object_get(ledger, "generations"));
}

static void print_ledger_change(const struct invocation *invocation, const json_t *result)
{
    (void)invocation;
    const json_t *ledger = json_object_get(result, "ledger"), *generation;
    const json_t *from = json_object_get(ledger, "from"), *to = json_object_get(ledger, "to");
    const json_t *delta = json_object_get(ledger, "delta");
    if (!delta)
        return;
    putchar('\n');
    struct libscols_table *table = TABLE("MEMORY", ">FROM", ">TO", ">CHANGE");
    for (const struct line *line = lines; line < lines + COUNT_OF(lines); line++)
        if (json_has(from, line->key) || json_has(to, line->key))
            TABLE_ROW(table, line->title, line_figure(line, from).text, line_figure(line, to).text,
                      change_at(delta, line->key, line->is_count).text);
    table_print(table);

    putchar('\n');
    table = TABLE("GENERATION", ">SIZE", ">CHANGE", ">FREE", ">CHANGE");
    size_t index;
    json_array_foreach(json_object_get(to, "generations"), index, generation) {
        const json_t *change = json_array_get(json_object_get(delta, "generations"), index);
        if (json_has(generation, "bytes"))
            TABLE_ROW(table, json_string_at(generation, "name"), size_at(generation, "bytes").text,
                      change_at(change, "bytes", false).text, size_at(generation, "free_bytes").text,
                      change_at(change, "free_bytes", false).text);
    }
    table_print(table);
}

static const struct cli_option collect_options[] = {
    {"generations", 0, OPTION_FLAG, NULL, "also count types by generation, for a slightly longer pause", NULL},
    {0},
};

static const struct cli_section collect_section = {"collect", .options = collect_options};
static const struct cli_section report_section = {"report", .print = print_ledger};
static const struct cli_section diff_section = {"diff", .print = print_ledger_change};
REGISTER_CLI_SECTION(collect_section);
REGISTER_CLI_SECTION(report_section);
REGISTER_CLI_SECTION(diff_section);
