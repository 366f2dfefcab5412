#include <stdio.h>

#include "client/ask.h"
#include "client/output.h"
#include "client/port.h"
#include "proto/control.h"

static const struct cli_option collect_options[] = {
    DIAGNOSTIC_PORT_OPTIONS,
    {"all-matching", 0, OPTION_FLAG, NULL, "take every process that matches, one after another", NULL},
    {"label", 0, OPTION_TEXT, "TEXT", "name the snapshot, and keep it until it is removed", NULL},
    {"dry-run", 0, OPTION_FLAG, NULL, "predict the pause and the extra memory, and pause nothing", NULL},
    {"max-pause", 0, OPTION_DURATION, "D", "refuse to pause the process for longer (default: 10s)", NULL},
    {"memory-limit", 0, OPTION_SIZE, "SIZE", "the process's limit, where its cgroup cannot be seen", NULL},
    {"force", 0, OPTION_FLAG, NULL, "collect even if it would be refused", NULL},
    {"types-only", 0, OPTION_FLAG, NULL, "keep totals by type and no graph, in constant memory", NULL},
    {"timeout", 't', OPTION_DURATION, "D", "give up after this long", NULL},
    {"quiet", 'q', OPTION_FLAG, NULL, "print nothing unless it fails", NULL},
    {"verbose", 'v', OPTION_FLAG, NULL, "also say how the snapshot was taken", NULL},
    {0},
};

/* The JSON output, "shown", is one snapshot or forecast, or with --all-matching an array of them. */
static json_t *run_collect(struct invocation *invocation, struct error *error)
{
    json_t *arguments = invocation->arguments;
    json_t *result =
        pass_diagnostic_port(invocation, error) ? ask_daemon(invocation, "collect", arguments, error) : NULL;
    json_t *items = json_object_get(result, json_bool_at(arguments, "dry_run") ? "forecasts" : "snapshots");
    json_object_set(result, "shown", json_bool_at(arguments, "all_matching") ? items : json_array_get(items, 0));
    return result;
}

static void print_forecast(const json_t *forecast)
{
    printf("%s (pid %s), .NET %s\n", json_string_or(forecast, "process", ""), number_at(forecast, "pid").text,
           json_string_or(forecast, "runtime", "of an unknown version"));
    if (json_has(forecast, "predicted_pause_ms"))
        printf("  Pause         about %s, of %s allowed; predicted from %s\n  Extra memory  about %s\n",
               duration_at(forecast, "predicted_pause_ms").text, duration_at(forecast, "max_pause_ms").text,
               json_int_at(forecast, "earlier_snapshots") ? "earlier snapshots" : "resident memory",
               size_at(forecast, "predicted_extra_bytes").text);
    else
        puts("  Pause         unknown, as the process cannot be seen from here");
    printf("  Buffer        at most %s\n  Headroom      %s", size_at(forecast, "buffer_bytes").text,
           json_has(forecast, "headroom_bytes") ? size_at(forecast, "headroom_bytes").text : "unknown from here");
    if (json_has(forecast, "limit_bytes"))
        printf(" under a limit of %s", size_at(forecast, "limit_bytes").text);
    else if (!json_has(forecast, "headroom_bytes"))
        printf("; give its limit with --memory-limit");
    putchar('\n');
}

static void print_collected(const json_t *snapshot, bool is_verbose)
{
    print_snapshot("Snapshot", snapshot);
    printf("The process was paused for %s.\n", duration_at(snapshot, "pause_ms").text);
    if (!is_verbose)
        return;
    printf("Recipe: %s. Heap walks: %s.\n", json_string_or(snapshot, "recipe", ""), count_at(snapshot, "walks").text);
    if (json_has(snapshot, "predicted_pause_ms"))
        printf("Predicted pause: %s.\n", duration_at(snapshot, "predicted_pause_ms").text);
    if (json_has(snapshot, "extra_bytes"))
        printf("Extra memory in the process: %s.\n", size_at(snapshot, "extra_bytes").text);
    if (json_has(snapshot, "graph_bytes"))
        printf("Stored graph: %s.\n", size_at(snapshot, "graph_bytes").text);
}

static void print_collect(const struct invocation *invocation, const json_t *result)
{
    if (json_bool_at(invocation->arguments, "quiet"))
        return;
    const json_t *item;
    size_t index;
    json_array_foreach(json_object_get(result, "forecasts"), index, item)
        print_forecast(item);
    json_array_foreach(json_object_get(result, "snapshots"), index, item)
        print_collected(item, json_bool_at(invocation->arguments, "verbose"));
}

/* Each failure gets its line, and the last one decides the exit code. */
static bool judge_collect(const struct invocation *invocation, const json_t *result, struct error *error)
{
    (void)invocation;
    const json_t *failure;
    size_t index;
    json_array_foreach(json_object_get(result, "failures"), index, failure) {
        if (index)
            show_error(error->message);
        control_is_error(failure, error);
    }
    return !index;
}

static const struct cli_command collect_command = {
    .name = "collect",
    .rank = 20,
    .usage = "TARGET",
    .summary = "Take a snapshot of a process's heap",
    .details = "The process is paused for a full garbage collection and a walk of its heap: roughly a tenth of\n"
               "a second for each million objects. A collection that is predicted to pause it for too long, or\n"
               "not to fit in its memory, is refused with exit code 3.\n",
    .words = TARGET_WORD,
    .takes_target_options = true,
    .options = collect_options,
    .json_member = "shown",
    .run = run_collect,
    .print = print_collect,
    .judge = judge_collect,
};
REGISTER_CLI_COMMAND(collect_command);
