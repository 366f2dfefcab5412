#include "daemon/command.h"
#include "daemon/server.h"
#include "daemon/workers.h"
#include "store/assemblies.h"
#include "store/snapshots.h"

struct listing {
    struct worker *worker;
    json_t *result;
};

static void on_listed(void *context, json_t *found, const struct error *error)
{
    struct request *request = context;
    struct listing *listing = request->state;
    json_t *result = listing->result;
    free(listing);
    if (!error) {
        json_object_update_missing(result, found);
        keep_top_rows(request, result, "references");
    }
    request_done(request, result, error);
    json_decref(result);
}

static void abandon_listing(struct request *request)
{
    const struct listing *listing = request->state;
    worker_cancel(listing->worker);
    on_listed(request, NULL, &SHUTTING_DOWN);
}

static json_t *query_modules(struct store *reader, void *context)
{
    const struct request *request = context;
    int64_t id = request->snapshots.items[0];
    return json_pack("{so? so}", "snapshot", snapshot_json(reader, id), "modules", assemblies_report(reader, id));
}

static void on_modules(void *context, json_t *result, const struct error *error)
{
    struct request *request = context;
    if (error || request->abandoned) {
        request_done(request, result, error);
        return;
    }
    struct listing *listing = request->state = xmalloc(sizeof *listing);
    listing->result = json_incref(result);
    listing->worker =
        worker_start_on_graph(request->snapshots.items[0], "names", json_incref(request->arguments), (struct cursor){0},
                              NULL, (struct worker_handler){.done = on_listed, .context = request});
    request->on_abandon = abandon_listing;
}

static void run_names(struct request *request)
{
    store_read(request->caller, query_modules, on_modules, request);
}

static const struct command names_command = {
    .name = "names", .access = EVERYONE_THEIR_OWN, .snapshots = ONE_SNAPSHOT, .needs = NEEDS_NAMES, .run = run_names};
REGISTER_COMMAND(names_command);
