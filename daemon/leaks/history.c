#include "daemon/leaks/history.h"

#include <inttypes.h>

#include "heap/leak_patterns.h"
#include "heap/route_steps.h"
#include "store/analyses.h"
#include "store/types.h"

#define MOST_TYPES_SHOWN 5

/* Loads only the types that the routes name, and renumbers the routes' to fit. False if one is missing. */
static bool load_route_types(struct store *reader, struct history *history)
{
    struct index_map by_slot = {0};
    uint32_t index = 0;
    for (size_t at = 1; at < history->routes.count && index != NO_INDEX; at++) {
        uint32_t slot = history->routes.items[at].type;
        if ((index = index_map_get(&by_slot, slot)) == NO_INDEX)
            index_map_put(&by_slot, slot, index = types_load_slot(reader, history->newest, slot, &history->types));
        history->routes.items[at].type = index;
    }
    index_map_free(&by_slot);
    return index != NO_INDEX;
}

bool history_load(struct store *reader, const int64_t *snapshots, size_t count, bool is_one_process,
                  struct history *history)
{
    *history = (struct history){.newest = snapshots[count - 1]};
    if (!analysis_routes(reader, history->newest, true, &history->routes) || !load_route_types(reader, history)) {
        store_fail(reader, "the stored analysis of snapshot %" PRId64 " is damaged", history->newest);
        routes_free(&history->routes);
        type_table_free(&history->types);
        return false;
    }

    growth_init(&history->growth, &history->routes, &history->types, count, is_one_process);
    for (size_t position = 0; position + 1 < count; position++) {
        struct routes routes;
        if (analysis_routes(reader, snapshots[position], false, &routes))
            growth_add(&history->growth, position, &routes);
        routes_free(&routes);
    }
    if (reader->failed)
        history_free(history);
    else
        growth_divide(&history->growth);
    return !reader->failed;
}

void history_free(struct history *history)
{
    growth_free(&history->growth);
    routes_free(&history->routes);
    type_table_free(&history->types);
}

char *history_name(const struct history *history, const struct accumulation *accumulation)
{
    return route_name(&history->routes, &history->types, accumulation->anchor);
}

struct type_gain {
    uint32_t type;
    int64_t count, count_delta, bytes, bytes_delta;
};

static int compare_gains(const void *left, const void *right)
{
    const struct type_gain *a = left, *b = right;
    return a->bytes_delta != b->bytes_delta ? COMPARE(b->bytes_delta, a->bytes_delta) : COMPARE(a->type, b->type);
}

json_t *history_types(const struct history *history, const bool *included, size_t first)
{
    const struct growth *growth = &history->growth;
    ARRAY(struct type_gain) gains = {0};
    struct index_map by_type = {0};
    for (uint32_t index = 1; index < history->routes.count; index++) {
        const struct route *route = &history->routes.items[index];
        const struct route_history *past = &growth->histories[index];
        if (!included[past->accumulation])
            continue;
        if (index_map_get(&by_type, route->type) == NO_INDEX) {
            index_map_put(&by_type, route->type, (uint32_t)gains.count);
            ARRAY_PUSH(&gains, (struct type_gain){.type = route->type});
        }
        struct type_gain *gain = &gains.items[index_map_get(&by_type, route->type)];
        gain->count += (int64_t)route->count;
        gain->bytes += (int64_t)route->own_bytes;
        gain->count_delta += growth_since(growth, past->count, first);
        gain->bytes_delta += growth_since(growth, past->own_bytes, first);
    }
    ARRAY_SORT(&gains, compare_gains);
    json_t *types = json_array();
    ARRAY_EACH(gain, &gains)
        if (gain->bytes_delta > 0 && json_array_size(types) < MOST_TYPES_SHOWN)
            json_array_append_new(types,
                                  json_pack("{so sI sI sI}", "name",
                                            json_text(heap_type_display_name(&history->types.types.items[gain->type])),
                                            "count", (json_int_t)gain->count, "count_delta",
                                            (json_int_t)gain->count_delta, "bytes", (json_int_t)gain->bytes));
    ARRAY_FREE(&gains);
    index_map_free(&by_type);
    return types;
}

/* Of the first objects, from the site down, that have several holders. */
static json_t *sharers_on_path(struct store *reader, const struct history *history, uint32_t site, uint32_t focus)
{
    json_t *sharers = json_array();
    for (uint32_t at = focus; at && at >= site; at = history->routes.items[at].parent) {
        json_t *found = analysis_sharers(reader, history->newest, at);
        if (found) {
            json_decref(sharers);
            sharers = found;
        }
    }
    return sharers;
}

json_t *history_describe(struct store *reader, const struct history *history, const struct accumulation *accumulation,
                         size_t first)
{
    const struct growth *growth = &history->growth;
    uint32_t focus = growth_focus(growth, accumulation, first);
    const struct route *end = &history->routes.items[focus];
    const struct leak_pattern *pattern = leak_pattern_of(&history->routes, &history->types, accumulation->site, focus);
    bool *included = xcalloc(growth->accumulations.count, sizeof *included);
    included[growth->histories[accumulation->site].accumulation] = true;
    char *name = history_name(history, accumulation);
    json_t *description = json_pack("{so ss? so so sI so so sI sI ss? ss?}", "holder", json_text(name), "root",
                                    focus ? route_root_name(end->root_kind) : NULL, "path",
                                    route_text(&history->routes, &history->types, focus, accumulation->anchor), "steps",
                                    route_steps(&history->routes, &history->types, focus), "count",
                                    (json_int_t)end->count, "types", history_types(history, included, first),
                                    "shared_by", sharers_on_path(reader, history, accumulation->site, focus),
                                    "held_bytes", (json_int_t)accumulation->bytes[growth->snapshot_count - 1],
                                    "retained_bytes", (json_int_t)accumulation->retained, "pattern",
                                    pattern ? pattern->name : NULL, "hint", pattern ? pattern->hint : NULL);
    if (pattern == &LOAD_CONTEXT_PATTERN)
        json_object_set_new(description, "load_context_path", analysis_load_context_path(reader, history->newest));
    free(name);
    free(included);
    return description;
}
