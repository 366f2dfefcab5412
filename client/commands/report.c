#include <stdio.h>

#include "client/ask.h"
#include "client/output.h"
#include "client/port.h"

static const struct cli_option report_options[] = {
    DIAGNOSTIC_PORT_OPTIONS,
    TYPE_FILTER_OPTION,
    {"sort", 0, OPTION_TEXT, "KEY", "bytes (the default), count, retained or name", NULL},
    {0},
};

static bool collect_first(struct invocation *invocation, struct error *error)
{
    json_t *request = json_pack("{sO}", "target", json_object_get(invocation->arguments, "target"));
    json_t *result = pass_diagnostic_port(invocation, error) ? ask_daemon(invocation, "collect", request, error) : NULL;
    json_decref(request);
    if (!result)
        return false;
    const json_t *snapshot = json_array_get(json_object_get(result, "snapshots"), 0);
    json_object_set_new(invocation->arguments, "snapshots", json_pack("[s]", number_at(snapshot, "id").text));
    json_decref(result);
    return true;
}

static json_t *run_report(struct invocation *invocation, struct error *error)
{
    const json_t *target = json_object_get(invocation->arguments, "target");
    bool collects = json_has(target, "pid") || json_has(target, "port");
    if (collects && invocation->words.count) {
        error_set(error, OUTCOME_USAGE, "report takes a snapshot, or a process to collect from, but not both");
        return NULL;
    }
    if (collects && !collect_first(invocation, error))
        return NULL;
    return ask_daemon(invocation, "report", invocation->arguments, error);
}

static void print_report(const struct invocation *invocation, const json_t *result)
{
    const json_t *snapshot = json_object_get(result, "snapshot"), *total = json_object_get(result, "total"), *type;
    print_snapshot("Snapshot", snapshot);
    const char *pattern = json_string_at(invocation->arguments, "type");
    if (pattern)
        printf("Types that match '%s': %s, with %s in %s objects\n", pattern, count_at(total, "types").text,
               size_at(total, "bytes").text, count_at(total, "count").text);
    if (json_int_at(total, "types"))
        putchar('\n');
    struct libscols_table *table = TABLE(">BYTES", ">SHARE", ">COUNT", "?>RETAINED", "TYPE");
    size_t index;
    json_array_foreach(json_object_get(result, "types"), index, type)
        TABLE_ROW(table, size_at(type, "bytes").text,
                  format_share(json_int_at(type, "bytes"), json_int_at(snapshot, "bytes")).text,
                  count_at(type, "count").text, size_at(type, "retained_bytes").text, json_string_at(type, "name"));
    table_print(table);
    print_omitted(result, "types");
}

static const struct cli_command report_command = {
    .name = "report",
    .rank = 40,
    .usage = "[SNAP]",
    .summary = "Show a snapshot's types by their total size",
    .details = "With -p or --diagnostic-port it takes a new snapshot first. RETAINED is the type's objects and\n"
               "all that any one of them alone keeps alive.\n",
    .words = SNAPSHOT_WORDS,
    .takes_target_options = true,
    .options = report_options,
    .table_rows = 20,
    .run = run_report,
    .print = print_report,
};
REGISTER_CLI_COMMAND(report_command);
