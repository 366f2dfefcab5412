/* The job "analyse" sends a graph's routes and its types' retained bytes, and returns its holders (store/analyses.h).
 * "analyse-in-background" is the same at the lowest priority. */
#include "base/clock.h"
#include "base/units.h"
#include "daemon/worker/job.h"
#include "heap/analysis.h"
#include "heap/load_contexts.h"
#include "heap/paths.h"
#include "heap/route_steps.h"

static json_t *sharers_text(const struct holder *holder)
{
    if (!holder->sharers.count)
        return json_null();
    json_t *sharers = json_array();
    ARRAY_EACH(sharer, &holder->sharers)
        json_array_append_new(sharers, json_pack("{so sI}", "name", json_text(sharer->name), "references",
                                                 (json_int_t)sharer->references));
    char *text = must(json_dumps(sharers, JSON_COMPACT));
    json_t *string = json_string(text);
    free(text);
    json_decref(sharers);
    return string;
}

static json_t *holder_row(const struct holder *holder)
{
    static const char *const kinds[] = {[HOLDER_OWNED] = "owned",
                                        [HOLDER_SHARED] = "shared",
                                        [HOLDER_OTHERS] = "others",
                                        [HOLDER_UNREACHABLE] = "unreachable"};
    const struct route *route = holder->route;
    bool is_owned = route && holder->kind == HOLDER_OWNED;
    json_t *row =
        json_pack("{ss si sI sI sI so si}", "kind", kinds[holder->kind], "weak_value",
                  is_owned && route->flags & ROUTE_WEAK_VALUE, "count", (json_int_t)holder->count, "own_bytes",
                  (json_int_t)holder->own_bytes, "retained_bytes", (json_int_t)holder->retained_bytes, "sharers",
                  sharers_text(holder), "other_sharers", (int)holder->other_sharers);
    json_set_int(row, "key", (int64_t)(holder->key >> 16)); /* exact in any reader of JSON */
    if (holder->parent != NO_INDEX)
        json_set_int(row, "parent", holder->parent);
    if (holder->kept_route != NO_INDEX)
        json_set_int(row, "route", holder->kept_route);
    if (route)
        json_set_int(row, "type", route->type);
    if (is_owned)
        json_set_text(row, "field", route->label);
    if (is_owned && !route->parent && route->root_kind != NO_ROOT)
        json_set_text(row, "root", root_kind_name(route->root_kind));
    return row;
}

/* The path on which most loader allocators lie, or NULL if there are fewer than two. */
static json_t *find_load_context_path(const struct graph *graph, struct names *names)
{
    bool *wanted = loader_allocator_types(&graph->types);
    uint64_t count = 0;
    for (size_t type = 0; wanted && type < graph->types.types.count; type++)
        count += wanted[type] ? graph->types.types.items[type].count : 0;
    json_t *path = NULL;
    if (count > 1) {
        struct route_finder finder;
        route_finder_init(&finder, graph, names, SHOW_INTERNALS);
        paths_find(&finder, wanted);
        uint32_t most = 0;
        for (uint32_t route = 1; route < finder.routes.count; route++)
            most = finder.routes.items[route].count > finder.routes.items[most].count ? route : most;
        route_finder_label(&finder, most);
        path = route_text(&finder.routes, &graph->types, most, 0);
        route_finder_free(&finder);
    }
    free(wanted);
    return path;
}

static json_t *run_analysis(const json_t *arguments, struct cursor data, struct error *error)
{
    (void)arguments, (void)data;
    static struct graph graph;
    static struct analysis analysis;
    static struct buffer routes;
    struct cursor image;
    double started_ms = clock_ms(CLOCK_PROCESS_CPUTIME_ID);
    job_progress("reading its graph");
    if (!job_map_descriptor(&image, error) || !graph_load(image, GRAPH_SIZES | GRAPH_EDGES, &graph, error))
        return NULL;
    job_progress("finding what holds its %s objects", format_count(graph.object_count).text);
    struct names *names = names_apply(image, &graph);
    json_t *load_context_path = find_load_context_path(&graph, names);
    analysis_run(&graph, names, &analysis);

    routes_encode(&analysis.routes, &routes);
    job_send(json_pack("{sb}", "routes", true), routes.items, routes.count);
    job_send(json_pack("{sb}", "retained", true), analysis.tree.type_retained,
             graph.types.types.count * sizeof *analysis.tree.type_retained);
    json_t *holders = json_array();
    ARRAY_EACH(holder, &analysis.holders)
        json_array_append_new(holders, holder_row(holder));
    return json_pack("{so so? sf}", "holders", holders, "load_context_path", load_context_path, "duration_ms",
                     clock_ms(CLOCK_PROCESS_CPUTIME_ID) - started_ms);
}

static const struct job analysis_job = {.name = "analyse", .run = run_analysis};
static const struct job background_job = {.name = "analyse-in-background", .background = true, .run = run_analysis};
REGISTER_JOB(analysis_job);
REGISTER_JOB(background_job);
