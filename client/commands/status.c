/* status and shutdown. */
#include <stdio.h>

#include "client/ask.h"
#include "client/output.h"

#define FAILURES_SHOWN 10

static void print_status(const struct invocation *invocation, const json_t *status)
{
    printf("gcdumpd %s, pid %s, up %s%s\nSocket  %s\nStore   %s: %s snapshot%s, %s of graphs\n",
           json_string_or(status, "version", ""), number_at(status, "pid").text, duration_at(status, "uptime_ms").text,
           json_bool_at(status, "private") ? ", private: it exits when it has nothing to do or watch" : "",
           json_string_or(status, "socket", ""), json_string_or(status, "store", ""),
           count_at(status, "snapshots").text, json_int_at(status, "snapshots") == 1 ? "" : "s",
           size_at(status, "graph_bytes").text);
    const json_t *jobs = json_object_get(status, "jobs"), *failures = json_object_get(status, "failures"), *row;
    size_t index;

    fputs(json_array_size(jobs) ? "\nJobs\n" : "", stdout);
    struct libscols_table *table = TABLE("JOB", "STATE", "PROCESS", ">PID", "?PROGRESS");
    json_array_foreach(jobs, index, row)
        TABLE_ROW(table, json_string_at(row, "job"), json_string_at(row, "state"), json_string_at(row, "process"),
                  number_at(row, "pid").text, json_string_at(row, "progress"));
    table_print(table);

    fputs(json_array_size(failures) ? "\nRecent failures\n" : "", stdout);
    table = TABLE("TIME", ">PAUSE", "CAUSE");
    size_t most = json_bool_at(invocation->arguments, "all") ? SIZE_MAX : FAILURES_SHOWN;
    json_array_foreach(failures, index, row)
        if (index < most)
            TABLE_ROW(table, time_at(row, "time").text, duration_at(row, "pause_ms").text,
                      json_string_at(row, "message"));
    table_print(table);
    if (index > most)
        printf("%zu older not shown; use --all\n", index - most);
}

static const struct cli_option status_options[] = {
    {"all", 0, OPTION_FLAG, NULL, "show every failure that is remembered", NULL},
    {0},
};

static const struct cli_command status_command = {
    .name = "status",
    .rank = 180,
    .usage = "",
    .summary = "Show the daemon, its jobs, its schedule and recent failures",
    .options = status_options,
    .print = print_status,
};
REGISTER_CLI_COMMAND(status_command);

static void print_shutdown(const struct invocation *invocation, const json_t *result)
{
    (void)invocation;
    if (json_has(result, "pid"))
        printf("Stopped gcdumpd (pid %s).\n", number_at(result, "pid").text);
    else
        puts("No daemon is running.");
}

static const struct cli_command shutdown_command = {
    .name = "shutdown",
    .rank = 200,
    .usage = "",
    .summary = "Stop the daemon, once it has ended its sessions",
    .run = ask_daemon_to_stop,
    .print = print_shutdown,
};
REGISTER_CLI_COMMAND(shutdown_command);
