#include <stdio.h>

#include "client/command.h"
#include "client/output.h"

static const struct cli_option diff_options[] = {
    TYPE_FILTER_OPTION,
    {"fail-above", 0, OPTION_SIZE, "SIZE", "exit with code 4 if the heap (or those types) grew by more", NULL},
    {0},
};

static const char *subject(const struct invocation *invocation)
{
    return json_has(invocation->arguments, "type") ? "the matching types" : "the heap";
}

static void print_diff(const struct invocation *invocation, const json_t *result)
{
    print_snapshot("From", json_object_get(result, "from"));
    print_snapshot("To  ", json_object_get(result, "to"));
    printf("Change in %s: %s\n\n", subject(invocation), format_size_change(json_int_at(result, "bytes_delta")).text);
    struct libscols_table *table = TABLE(">CHANGE", ">OBJECTS", ">NOW", "TYPE");
    const json_t *types = json_object_get(result, "types"), *type;
    size_t index;
    json_array_foreach(types, index, type)
        TABLE_ROW(table, format_size_change(json_int_at(type, "bytes_delta")).text,
                  format_count_change(json_int_at(type, "count_delta")).text, size_at(type, "bytes").text,
                  json_string_at(type, "name"));
    table_print(table);
    print_omitted(result, "types");
    if (!json_array_size(types) && !json_has(json_object_get(result, "omitted"), "types"))
        puts("No type changed in number or size.");
}

static bool judge_diff(const struct invocation *invocation, const json_t *result, struct error *error)
{
    int64_t growth = json_int_at(result, "bytes_delta"), allowed = json_int_at(invocation->arguments, "fail_above");
    return !json_has(invocation->arguments, "fail_above") || growth <= allowed ||
           fail_with(error, OUTCOME_GROWTH, "%s grew by %s, which is above the %s of --fail-above", subject(invocation),
                     format_size(growth).text, format_size(allowed).text);
}

static const struct cli_command diff_command = {
    .name = "diff",
    .rank = 50,
    .usage = "[A [B]]",
    .summary = "Show what grew and shrank between two snapshots",
    .details = "With one snapshot or none, it compares with the one before it from the same process. Types are\n"
               "matched by name and module, so A and B may come from different runs.\n",
    .words = SNAPSHOT_WORDS,
    .takes_target_options = true,
    .options = diff_options,
    .table_rows = 20,
    .print = print_diff,
    .judge = judge_diff,
};
REGISTER_CLI_COMMAND(diff_command);
