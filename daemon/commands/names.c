#include "daemon/commands/graph_question.h"
#include "store/assemblies.h"
#include "store/snapshots.h"

static json_t *query_modules(struct store *reader, void *context)
{
    const struct request *request = context;
    int64_t id = request->snapshots.items[0];
    return json_pack("{so? so}", "snapshot", snapshot_json(reader, id), "modules", assemblies_report(reader, id));
}

static const struct graph_question question = {.job = "names", .read_known = query_modules, .rows = "references"};

static void run_names(struct request *request)
{
    ask_graph(request, &question);
}

static const struct command names_command = {
    .name = "names", .access = EVERYONE_THEIR_OWN, .snapshots = ONE_SNAPSHOT, .needs = NEEDS_NAMES, .run = run_names};
REGISTER_COMMAND(names_command);
