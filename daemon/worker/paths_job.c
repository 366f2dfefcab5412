/* The job "paths" takes a "type" pattern and "top", and returns the members of `paths --json` but the snapshot. */
#include <strings.h>

#include "base/text.h"
#include "daemon/worker/job.h"
#include "heap/paths.h"
#include "heap/route_steps.h"

/* Keeps the answer within what one message may hold. */
#define MOST_STEPS 50000

static bool is_named(const char *pattern, const char *name)
{
    return !strcasecmp(pattern, name);
}

static size_t choose_types(const struct type_table *table, const char *pattern,
                           bool (*fits)(const char *pattern, const char *name), bool *wanted)
{
    size_t chosen = 0;
    for (size_t index = 0; index < table->types.count; index++) {
        const struct heap_type *type = &table->types.items[index];
        wanted[index] = type->count && (fits(pattern, type->name) || fits(pattern, heap_type_display_name(type)));
        chosen += wanted[index];
    }
    return chosen;
}

static int compare_ends(const void *left, const void *right)
{
    const struct route *a = *(const struct route *const *)left, *b = *(const struct route *const *)right;
    return a->own_bytes != b->own_bytes ? COMPARE(b->own_bytes, a->own_bytes) : COMPARE(a, b);
}

static json_t *list_paths(struct route_finder *finder, size_t top)
{
    ARRAY(const struct route *) ends = {0};
    uint64_t count = 0, bytes = 0;
    ARRAY_EACH(route, &finder->routes) {
        if (route->count && route != finder->routes.items)
            ARRAY_PUSH(&ends, route);
        count += route->count;
        bytes += route->own_bytes;
    }
    ARRAY_SORT(&ends, compare_ends);
    json_t *paths = json_array();
    for (size_t rank = 0, step_count = 0; rank < ends.count && rank < top && step_count < MOST_STEPS; rank++) {
        const struct route *end = ends.items[rank];
        uint32_t route = (uint32_t)(end - finder->routes.items);
        route_finder_label(finder, route);
        json_t *steps = route_steps(&finder->routes, &finder->graph->types, route);
        step_count += json_array_size(steps);
        json_array_append_new(paths, json_pack("{sI sI ss so}", "count", (json_int_t)end->count, "bytes",
                                               (json_int_t)end->own_bytes, "root", route_root_name(end->root_kind),
                                               "steps", steps));
    }
    json_t *result = json_pack("{sI sI so}", "count", (json_int_t)count, "bytes", (json_int_t)bytes, "paths", paths);
    if (ends.count > json_array_size(paths))
        json_object_set_new(result, "omitted",
                            json_pack("{sI}", "paths", (json_int_t)(ends.count - json_array_size(paths))));
    ARRAY_FREE(&ends);
    return result;
}

static json_t *run_paths(const json_t *arguments, struct cursor data, struct error *error)
{
    (void)data;
    static struct graph graph;
    static struct route_finder finder;
    struct cursor image;
    if (!job_map_descriptor(&image, error) || !graph_load(image, GRAPH_SIZES | GRAPH_EDGES, &graph, error))
        return NULL;
    route_finder_init(&finder, &graph, names_apply(image, &graph), SHOW_INTERNALS);

    /* A type's whole name means that type, and not also the lists and arrays of it. */
    const char *pattern = json_string_or(arguments, "type", "");
    bool *wanted = xcalloc(graph.types.types.count, sizeof *wanted);
    size_t type_count = choose_types(&graph.types, pattern, is_named, wanted);
    if (!type_count)
        type_count = choose_types(&graph.types, pattern, text_matches, wanted);
    uint64_t unfollowed = type_count ? paths_find(&finder, wanted) : 0;
    free(wanted);

    json_t *result = list_paths(&finder, (size_t)json_int_at(arguments, "top"));
    json_set_int(result, "matching_types", (int64_t)type_count);
    json_set_int(result, "unfollowed", (int64_t)unfollowed);
    return result;
}

static const struct job paths_job = {.name = "paths", .run = run_paths};
REGISTER_JOB(paths_job);
