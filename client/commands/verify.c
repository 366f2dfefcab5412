#include <stdio.h>

#include "client/command.h"
#include "client/output.h"

static void print_verify(const struct invocation *invocation, const json_t *result)
{
    (void)invocation;
    struct libscols_table *table = TABLE("?>SNAPSHOT", "PROBLEM");
    const json_t *problem;
    size_t index;
    json_array_foreach(json_object_get(result, "problems"), index, problem)
        TABLE_ROW(table, number_at(problem, "snapshot").text, json_string_at(problem, "problem"));
    table_print(table);
    printf("Checked %s snapshots and %s graphs%s.\n", count_at(result, "snapshots").text,
           count_at(result, "graphs").text, index ? "" : ": all are whole");
}

static bool judge_verify(const struct invocation *invocation, const json_t *result, struct error *error)
{
    (void)invocation;
    return json_bool_at(result, "ok") ||
           fail(error,
                "the store is damaged; remove a damaged snapshot with gcdump-cli rm, and the others stay usable");
}

static const struct cli_command verify_command = {
    .name = "verify",
    .rank = 190,
    .usage = "",
    .summary = "Check the store's file, and every snapshot in it",
    .print = print_verify,
    .judge = judge_verify,
};
REGISTER_CLI_COMMAND(verify_command);
