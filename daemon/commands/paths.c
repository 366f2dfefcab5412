/* Paths depend on the type that is asked about, so a worker finds them in the graph each time. */
#include "daemon/commands/graph_question.h"
#include "store/snapshots.h"

static json_t *read_snapshot(struct store *reader, void *context)
{
    const struct request *request = context;
    return json_pack("{so?}", "snapshot", snapshot_json(reader, request->snapshots.items[0]));
}

static const struct graph_question question = {.job = "paths", .read_known = read_snapshot};

static void run_paths(struct request *request)
{
    struct error error;
    if (*json_string_or(request->arguments, "type", "")) {
        request_progress(request, "following the references from the roots");
        ask_graph(request, &question);
        return;
    }
    error_set(&error, OUTCOME_USAGE, "paths needs --type PATTERN; gcdump-cli report lists the types");
    request_done(request, NULL, &error);
}

static const struct command paths_command = {
    .name = "paths", .access = EVERYONE_THEIR_OWN, .snapshots = ONE_SNAPSHOT, .needs = NEEDS_NAMES, .run = run_paths};
REGISTER_COMMAND(paths_command);
