#include <stdio.h>

#include "base/buffer.h"
#include "client/command.h"
#include "client/output.h"

static const struct cli_option names_options[] = {
    {"type", 0, OPTION_TEXT, "PATTERN", "show what objects of these types refer to, and by which fields", NULL},
    {"statics", 0, OPTION_FLAG, NULL, "list every static field that holds an object", NULL},
    {0},
};

static int64_t count_with(const json_t *rows, const char *member)
{
    int64_t count = 0;
    size_t index;
    const json_t *row;
    json_array_foreach(rows, index, row)
        count += json_has(row, member);
    return count;
}

static void print_coverage(const json_t *modules, const json_t *statics)
{
    int64_t module_count = (int64_t)json_array_size(modules), unread = count_with(modules, "unread");
    printf("%s of %s modules were read, and %s of %s statics have a declaring class\n%s",
           format_count(module_count - unread).text, format_count(module_count).text,
           format_count(count_with(statics, "name")).text, format_count((int64_t)json_array_size(statics)).text,
           unread ? "\n" : "");
    struct libscols_table *table = TABLE("NOT READ", "BECAUSE");
    size_t index;
    const json_t *module;
    json_array_foreach(modules, index, module)
        if (json_has(module, "unread"))
            TABLE_ROW(table, json_string_at(module, "module"), json_string_at(module, "unread"));
    table_print(table);
}

static void print_statics(const json_t *statics)
{
    size_t index;
    const json_t *row;
    json_array_foreach(statics, index, row)
        printf("%s%s: %s\n", index ? "" : "\n", json_string_or(row, "name", json_string_or(row, "field", "")),
               json_string_or(row, "type", ""));
}

static void print_references(const json_t *result)
{
    const json_t *rows = json_object_get(result, "references"), *row, *field;
    puts(json_array_size(rows) ? "" : "No object of such a type refers to another.");
    struct libscols_table *table = TABLE(">COUNT", "REFERENCE");
    size_t index, position;
    json_array_foreach(rows, index, row) {
        struct buffer text = {0};
        buffer_printf(&text, "%s ", json_string_or(row, "holder", ""));
        json_array_foreach(json_object_get(row, "fields"), position, field)
            buffer_printf(&text, "%s.%s ", position ? "| " : "", json_string_value(field));
        buffer_printf(&text, "-> %s", json_string_or(row, "type", ""));
        TABLE_ROW(table, count_at(row, "count").text, (const char *)text.items);
        ARRAY_FREE(&text);
    }
    table_print(table);
    print_omitted(result, "references");
}

static void print_names(const struct invocation *invocation, const json_t *result)
{
    print_snapshot("Snapshot", json_object_get(result, "snapshot"));
    if (json_has(result, "references"))
        print_references(result);
    else
        print_coverage(json_object_get(result, "modules"), json_object_get(result, "statics"));
    if (json_bool_at(invocation->arguments, "statics"))
        print_statics(json_object_get(result, "statics"));
}

static const struct cli_command names_command = {
    .name = "names",
    .rank = 85,
    .usage = "[SNAP]",
    .summary = "Show which source names were found, and why others were not",
    .details = "Declaring classes, outer types and fields come from the process's assemblies. Where several\n"
               "fields could hold a reference, all are shown.\n",
    .words = SNAPSHOT_WORDS,
    .options = names_options,
    .table_rows = 20,
    .print = print_names,
};
REGISTER_CLI_COMMAND(names_command);
