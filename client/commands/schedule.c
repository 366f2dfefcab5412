/* What status says of the store's limit, the rules and the series. */
#include <stdio.h>

#include "base/buffer.h"
#include "client/command.h"
#include "client/output.h"

static void describe_hold(struct buffer *text, const json_t *row)
{
    const char *hold = json_string_at(row, "hold");
    int64_t failures = json_int_at(row, "failures");
    if (hold)
        buffer_printf(text, ", held back by the %s", !strcmp(hold, "pause-budget") ? "pause budget" : hold);
    if (failures)
        buffer_printf(text, ", after %s failure%s", format_count(failures).text, failures == 1 ? "" : "s");
}

static char *describe_next(const json_t *row)
{
    if (!json_has(row, "pid"))
        return xstrdup(json_bool_at(row, "looking") ? "looking for its processes" : "no process matches");
    if (json_bool_at(row, "collecting"))
        return xstrdup("collecting now");
    struct buffer text = {0};
    const char *trigger = json_string_or(row, "trigger", "");
    if (*trigger) {
        buffer_printf(&text, "in %s (%s)", duration_at(row, "next_in_ms").text, trigger);
        describe_hold(&text, row);
    }
    if (*trigger && strcmp(trigger, "interval") != 0)
        return buffer_take_string(&text);
    if (json_has(row, "growth_at_bytes"))
        buffer_printf(&text, "%sat %s resident", text.count ? ", or " : "", size_at(row, "growth_at_bytes").text);
    if (json_has(row, "near_limit"))
        buffer_printf(&text, "%sby %g%% of its limit (now %.0f%%)", text.count ? ", or " : "",
                      100 * json_number_at(row, "near_limit"), 100 * json_number_at(row, "share_of_limit"));
    return buffer_take_string(&text);
}

static void print_rules(const json_t *status)
{
    const json_t *config = json_object_get(status, "config"), *rules = json_object_get(status, "rules"), *row;
    if (json_has(config, "error"))
        printf("\nThe last reload failed, so the old configuration stands: %s\n", json_string_at(config, "error"));
    if (json_array_size(rules))
        printf("\nRules, from %s\n", json_string_or(config, "file", ""));
    struct libscols_table *table = TABLE("RULE", "PROCESS", ">PID", ">RESIDENT", "NEXT SNAPSHOT");
    size_t index;
    json_array_foreach(rules, index, row) {
        char *next = describe_next(row);
        TABLE_ROW(table, json_string_at(row, "rule"), json_string_at(row, "process"), number_at(row, "pid").text,
                  size_at(row, "rss_bytes").text, next);
        free(next);
    }
    table_print(table);
}

static void print_schedule(const struct invocation *invocation, const json_t *status)
{
    (void)invocation;
    print_rules(status);
    const json_t *series = json_object_get(status, "series"), *row;
    fputs(json_array_size(series) ? "\nSeries\n" : "", stdout);
    struct libscols_table *table = TABLE("PROCESS", ">PID", ">TAKEN", ">OF", ">EVERY", ">NEXT IN");
    size_t index;
    json_array_foreach(series, index, row)
        TABLE_ROW(table, json_string_at(row, "process"), number_at(row, "pid").text, count_at(row, "taken").text,
                  count_at(row, "count").text, duration_at(row, "every_ms").text, duration_at(row, "next_in_ms").text);
    table_print(table);

    printf("\nThe store takes %s of its limit of %s.\n", size_at(status, "store_bytes").text,
           size_at(status, "store_limit_bytes").text);
    if (json_has(status, "metrics"))
        printf("Metrics are at %s\n", json_string_at(status, "metrics"));
}

static const struct cli_section schedule_section = {.command = "status", .print = print_schedule};
REGISTER_CLI_SECTION(schedule_section);
