#include <stdio.h>

#include "client/command.h"
#include "client/output.h"

static void print_pruned(const struct invocation *invocation, const json_t *result)
{
    struct libscols_table *table = TABLE("WHAT", ">ID", "TIME", ">SIZE", ">PID", "PROCESS");
    const json_t *row;
    size_t index;
    json_array_foreach(json_object_get(result, "removed"), index, row)
        TABLE_ROW(table, json_string_at(row, "what"), number_at(row, "id").text, time_at(row, "time").text,
                  size_at(row, "bytes").text, number_at(row, "pid").text, json_string_at(row, "process"));
    table_print(table);
    print_omitted(result, "removed");

    int64_t before = json_int_at(result, "bytes_before"), after = json_int_at(result, "bytes_after");
    if (!index && before == after)
        printf("Nothing to remove: the store takes %s", format_size(before).text);
    else
        printf("The store %s from %s to %s", json_bool_at(invocation->arguments, "dry_run") ? "would go" : "went",
               format_size(before).text, format_size(after).text);
    printf(", with a limit of %s.\n", size_at(result, "limit_bytes").text);
    if (after > json_int_at(result, "limit_bytes"))
        puts(json_int_at(result, "awaiting_analysis")
                 ? "Some graphs await their analysis, and can go once that is done."
                 : "What is left is summaries and the pinned, labelled and newest snapshots; rm removes those.");
}

static const struct cli_option prune_options[] = {
    {"dry-run", 0, OPTION_FLAG, NULL, "show what would go, and remove nothing", NULL},
    {"limit", 0, OPTION_SIZE, "SIZE", "go down to this size, in place of the configured limit", NULL},
    {0},
};

static const struct cli_command prune_command = {
    .name = "prune",
    .rank = 170,
    .usage = "",
    .summary = "Bring the store within its size limit",
    .details = "The daemon does this by itself. Old graphs go first, and their summaries stay for diff and leaks.\n"
               "Pinned and labelled snapshots are never pruned.\n",
    .options = prune_options,
    .table_rows = 20,
    .print = print_pruned,
};
REGISTER_CLI_COMMAND(prune_command);
