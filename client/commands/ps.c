#include <stdio.h>

#include "client/command.h"
#include "client/output.h"

#define SHORT_CONTAINER_ID "%.12s"

static void print_processes(const struct invocation *invocation, const json_t *result)
{
    (void)invocation;
    struct libscols_table *table =
        TABLE(">PID", "PROCESS", "RUNTIME", "USER", ">MEMORY", "?>LIMIT", "?CONTAINER", "?UNIT", "?STATE");
    const json_t *processes = json_object_get(result, "processes"), *process;
    size_t index;
    json_array_foreach(processes, index, process) {
        char *container = xasprintf(SHORT_CONTAINER_ID, json_string_or(process, "container", ""));
        TABLE_ROW(table, number_at(process, "pid").text, json_string_at(process, "process"),
                  json_string_at(process, "runtime"), json_string_at(process, "user"),
                  size_at(process, "rss_bytes").text, size_at(process, "limit_bytes").text, container,
                  json_string_at(process, "unit"), json_bool_at(process, "stopped") ? "stopped" : NULL);
        free(container);
    }
    table_print(table);
    print_omitted(result, "processes");
    if (!json_array_size(processes) && !json_has(result, "omitted"))
        puts("There is no .NET process that you may collect from.");
    if (json_int_at(result, "needing_rights"))
        printf("Not listed: %s of other users, which need root.\n", count_at(result, "needing_rights").text);
    if (json_int_at(result, "without_socket"))
        printf("Not listed: %s with no diagnostics socket; collect PID says why.\n",
               count_at(result, "without_socket").text);
}

static const struct cli_command ps_command = {
    .name = "ps",
    .rank = 10,
    .usage = "",
    .summary = "List the .NET processes that you may collect from",
    .table_rows = 100,
    .json_member = "processes",
    .print = print_processes,
};
REGISTER_CLI_COMMAND(ps_command);
