/* collect --every D --count N, and cancel. */
#include <stdio.h>

#include "client/ask.h"
#include "client/output.h"
#include "client/port.h"

static const struct cli_option series_options[] = {
    {"every", 0, OPTION_DURATION, "D", "take a series, which goes on in the daemon: one now, then one every D", NULL},
    {"count", 0, OPTION_COUNT, "N", "how many snapshots the series has", NULL},
    {0},
};

static bool start_series(struct invocation *invocation, json_t **result, struct error *error)
{
    json_t *arguments = invocation->arguments;
    if (json_has(arguments, "every") != json_has(arguments, "count"))
        return fail_usage(error, "a series needs both --every and --count, as in --every 2m --count 6");
    if (!json_has(arguments, "every") || json_bool_at(arguments, "dry_run"))
        return true;
    if (json_has(arguments, "output"))
        return fail_usage(error, "a series cannot be written to one file; export its snapshots afterwards");
    if (!pass_diagnostic_port(invocation, error))
        return false;
    if (!(*result = ask_daemon(invocation, "series", arguments, error)))
        return invocation->was_interrupted &&
               fail(error, "interrupted, but the series goes on; gcdump-cli cancel ends it");
    json_t *firsts = json_object_get(*result, "snapshots");
    json_object_set(*result, "shown", json_bool_at(arguments, "all_matching") ? firsts : json_array_get(firsts, 0));
    return true;
}

static void print_series(const struct invocation *invocation, const json_t *result)
{
    const json_t *series;
    size_t index;
    json_array_foreach(json_object_get(result, "series"), index, series) {
        int64_t left = json_int_at(series, "count") - json_int_at(series, "taken");
        if (left && !json_bool_at(invocation->arguments, "quiet"))
            printf("The daemon takes %s more, one every %s, even if you log out. To stop it: gcdump-cli cancel %s\n",
                   format_count(left).text, duration_at(series, "every_ms").text, number_at(series, "pid").text);
    }
}

static const struct cli_section series_section = {
    .command = "collect", .options = series_options, .before = start_series, .print = print_series};
REGISTER_CLI_SECTION(series_section);

static void print_cancelled(const struct invocation *invocation, const json_t *result)
{
    (void)invocation;
    const json_t *series;
    size_t index;
    json_array_foreach(json_object_get(result, "cancelled"), index, series)
        printf("Ended the series of %s (pid %s) after %s of %s snapshots.\n", json_string_or(series, "process", ""),
               number_at(series, "pid").text, count_at(series, "taken").text, count_at(series, "count").text);
    if (!index)
        puts("There is no such series under way.");
}

static const struct cli_option cancel_options[] = {
    {"all-matching", 0, OPTION_FLAG, NULL, "end the series of every process that matches", NULL},
    {0},
};

static const struct cli_command cancel_command = {
    .name = "cancel",
    .rank = 135,
    .usage = "TARGET",
    .summary = "End a series that collect --every started",
    .words = TARGET_WORD,
    .takes_target_options = true,
    .options = cancel_options,
    .json_member = "cancelled",
    .print = print_cancelled,
};
REGISTER_CLI_COMMAND(cancel_command);
