#include "client/arguments.h"
#include "client/ask.h"
#include "client/output.h"

static const struct cli_option import_options[] = {
    {"label", 0, OPTION_TEXT, "TEXT", "name the snapshot, and keep it until it is removed", NULL},
    {"name", 'n', OPTION_TEXT, "NAME", "add it to the series of this name, for diff and leaks", NULL},
    {"types-only", 0, OPTION_FLAG, NULL, "keep totals by type and no graph", NULL},
    {"quiet", 'q', OPTION_FLAG, NULL, "print nothing unless it fails", NULL},
    {0},
};

/* Each snapshot is shown as it is stored, so that a later file's failure does not hide it. */
static json_t *import_file(struct invocation *invocation, const char *path, struct error *error)
{
    json_t *request = pass_file(invocation, path, error);
    if (!request)
        return NULL;
    json_object_update_missing(request, invocation->arguments);
    json_t *snapshot = ask_daemon(invocation, "import", request, error);
    json_decref(request);
    if (snapshot && !invocation->wants_json && !json_bool_at(invocation->arguments, "quiet"))
        print_snapshot("Snapshot", snapshot);
    return snapshot;
}

/* The JSON output is one snapshot, or for several files an array of them. */
static json_t *run_import(struct invocation *invocation, struct error *error)
{
    if (!invocation->words.count) {
        error_set(error, OUTCOME_USAGE, "name the .gcdump or .nettrace file to import");
        return NULL;
    }
    if (invocation->words.count == 1)
        return import_file(invocation, invocation->words.items[0], error);
    json_t *snapshots = json_array();
    ARRAY_EACH(path, &invocation->words)
        if (json_array_append_new(snapshots, import_file(invocation, *path, error))) {
            json_decref(snapshots);
            return NULL;
        }
    return snapshots;
}

static void print_nothing_more(const struct invocation *invocation, const json_t *result)
{
    (void)invocation, (void)result;
}

static const struct cli_command import_command = {
    .name = "import",
    .rank = 100,
    .usage = "FILE...",
    .summary = "Keep a .gcdump or .nettrace file as a snapshot",
    .details = "Every command that takes a snapshot also reads such a file directly, without keeping it. Give\n"
               "the dumps of one process oldest first, with --name. - is standard input.\n",
    .words = OWN_WORDS,
    .options = import_options,
    .run = run_import,
    .print = print_nothing_more,
};
REGISTER_CLI_COMMAND(import_command);
