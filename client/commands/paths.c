#include <stdio.h>

#include "client/ask.h"
#include "client/output.h"

static const struct cli_option paths_options[] = {
    {"type", 0, OPTION_TEXT, "PATTERN", "a type's whole name, a part of some, or a pattern with *", NULL},
    {0},
};

/* A type that is given as a word would otherwise be looked for as a snapshot. */
static json_t *run_paths(struct invocation *invocation, struct error *error)
{
    if (json_has(invocation->arguments, "type") || !invocation->words.count)
        return ask_daemon(invocation, "paths", invocation->arguments, error);
    error_set(error, OUTCOME_USAGE, "paths needs --type before the type's name, as in paths latest --type Shop.Order");
    return NULL;
}

static void print_path(const json_t *path, int64_t all_bytes)
{
    printf("\n%s in %s %s, %s\n", size_at(path, "bytes").text, count_at(path, "count").text,
           json_int_at(path, "count") == 1 ? "object" : "objects",
           format_share(json_int_at(path, "bytes"), all_bytes).text);
    size_t index;
    const json_t *step;
    json_array_foreach(json_object_get(path, "steps"), index, step) {
        const char *field = json_string_at(step, "field");
        if (index)
            printf("  -> ");
        else
            printf(field ? "  %s " : "  [%s] ", json_string_or(path, "root", ""));
        if (field)
            printf("%s: ", field);
        printf("%s%s%s\n", json_string_or(step, "type", ""),
               json_bool_at(step, "weak_value") ? " (weak-table value)" : "",
               json_bool_at(step, "repeats") ? " (repeats)" : "");
    }
}

static void print_paths(const struct invocation *invocation, const json_t *result)
{
    const char *pattern = json_string_at(invocation->arguments, "type");
    print_snapshot("Snapshot", json_object_get(result, "snapshot"));
    if (!json_int_at(result, "matching_types")) {
        printf("No type matches '%s'; gcdump-cli report lists the types.\n", pattern);
        return;
    }
    printf("Types that match '%s': %s, with %s of their own in %s objects\n", pattern,
           count_at(result, "matching_types").text, size_at(result, "bytes").text, count_at(result, "count").text);
    size_t index;
    const json_t *path;
    json_array_foreach(json_object_get(result, "paths"), index, path)
        print_path(path, json_int_at(result, "bytes"));
    if (!strcmp(json_string_or(json_array_get(json_object_get(result, "paths"), 0), "root", ""), "thread stack"))
        puts("\nA stack may only be the nearest of several roots. holders and leaks look at the lasting ones first.");
    if (json_has(result, "omitted") || json_int_at(result, "unfollowed"))
        putchar('\n');
    print_omitted(result, "paths");
    if (json_int_at(result, "unfollowed"))
        printf("Objects whose paths are too long or too varied to list: %s\n", count_at(result, "unfollowed").text);
}

static const struct cli_command paths_command = {
    .name = "paths",
    .rank = 70,
    .usage = "[SNAP] --type PATTERN",
    .summary = "Show how the roots reach the objects of a type",
    .details = "Each object counts once, on its shortest path. Paths through the same types are merged, and ranked by\n"
               "the objects' own bytes.\n",
    .words = SNAPSHOT_WORDS,
    .takes_target_options = true,
    .options = paths_options,
    .table_rows = 5,
    .run = run_paths,
    .print = print_paths,
};
REGISTER_CLI_COMMAND(paths_command);
