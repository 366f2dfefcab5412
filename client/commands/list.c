#include <stdio.h>

#include "client/command.h"
#include "client/output.h"

static const struct cli_option list_options[] = {
    {"since", 0, OPTION_DURATION, "D", "only those of the last D", NULL},
    {0},
};

static void print_list(const struct invocation *invocation, const json_t *result)
{
    struct libscols_table *table =
        TABLE(">ID", "TIME", "PROCESS", ">PID", ">OBJECTS", ">HEAP", ">RESIDENT", ">PAUSE", "?NOTES", "?LABEL");
    const json_t *snapshots = json_object_get(result, "snapshots"), *snapshot;
    size_t index;
    json_array_foreach(snapshots, index, snapshot) {
        char *notes = xasprintf("%s%s%s", json_bool_at(snapshot, "complete") ? "" : ", incomplete",
                                json_bool_at(snapshot, "pinned") ? ", pinned" : "",
                                json_has(snapshot, "graph_bytes") ? "" : ", no graph");
        TABLE_ROW(table, number_at(snapshot, "id").text, time_at(snapshot, "time").text,
                  json_string_at(snapshot, "process"), number_at(snapshot, "pid").text,
                  count_at(snapshot, "objects").text, size_at(snapshot, "bytes").text,
                  size_at(snapshot, "rss_bytes").text, duration_at(snapshot, "pause_ms").text,
                  *notes ? notes + strlen(", ") : NULL, json_string_at(snapshot, "label"));
        free(notes);
    }
    table_print(table);
    print_omitted(result, "snapshots");
    bool is_filtered = json_has(invocation->arguments, "target") || json_has(invocation->arguments, "since");
    if (!json_array_size(snapshots) && !json_has(result, "omitted"))
        printf("There are no %ssnapshots in %s.\n", is_filtered ? "such " : "", json_string_or(result, "store", ""));
}

static const struct cli_command list_command = {
    .name = "list",
    .rank = 30,
    .usage = "[TARGET]",
    .summary = "List the stored snapshots, oldest first",
    .details = "When rows are left out, they are the oldest.\n",
    .words = TARGET_WORD,
    .takes_target_options = true,
    .options = list_options,
    .table_rows = 40,
    .json_member = "snapshots",
    .print = print_list,
};
REGISTER_CLI_COMMAND(list_command);
