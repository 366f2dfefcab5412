#include "base/text.h"
#include "daemon/command.h"
#include "store/analyses.h"
#include "store/snapshots.h"

struct place {
    size_t parent; /* SIZE_MAX at the top */
    int64_t depth;
    bool is_in_match, is_wanted;
};

static bool matches(const char *pattern, const json_t *row)
{
    return !pattern || text_matches(pattern, json_string_or(row, "name", "")) ||
           (json_has(row, "type") && text_matches(pattern, json_string_at(row, "type")));
}

/* A holder is wanted if it matches, or lies above or below one that does. */
static struct place *find_places(const json_t *rows, const char *pattern)
{
    struct place *places = xcalloc(json_array_size(rows), sizeof *places);
    size_t id;
    const json_t *row;
    json_array_foreach(rows, id, row) {
        size_t parent = (size_t)json_int_at(row, "parent");
        struct place *place = &places[id];
        *place = (struct place){.parent = SIZE_MAX, .depth = 1};
        if (json_has(row, "parent") && parent < id)
            *place = (struct place){parent, places[parent].depth + 1, places[parent].is_in_match, false};
        place->is_in_match = place->is_in_match || matches(pattern, row);
        for (size_t at = id; place->is_in_match && at != SIZE_MAX && !places[at].is_wanted; at = places[at].parent)
            places[at].is_wanted = true;
    }
    return places;
}

static json_t *query_holders(struct store *reader, const struct request *request)
{
    int64_t snapshot = request->snapshots.items[0];
    int64_t deepest = json_has(request->arguments, "depth") ? json_int_at(request->arguments, "depth") : INT64_MAX;
    if (deepest < 1)
        store_fail_with(reader, OUTCOME_USAGE, "--depth must be at least 1");
    if (!analysis_require(reader, snapshot))
        return NULL;
    json_t *rows = analysis_holders(reader, snapshot), *tops = json_array(), *row;
    struct place *places = find_places(rows, json_string_at(request->arguments, "type"));
    int64_t wanted = 0, top = request_top(request);
    size_t id;
    /* The rows come largest first, so the first few make a tree. */
    json_array_foreach(rows, id, row) {
        if (!places[id].is_wanted || places[id].depth > deepest || wanted++ >= top)
            continue;
        json_object_del(row, "id");
        json_object_del(row, "parent");
        json_object_set_new(row, "children", json_array());
        json_t *parent = json_array_get(rows, places[id].parent);
        json_array_append(parent ? json_object_get(parent, "children") : tops, row);
    }
    json_t *result = json_pack("{so? so}", "snapshot", snapshot_json(reader, snapshot), "holders", tops);
    note_omitted_rows(result, "holders", wanted - top);
    free(places);
    json_decref(rows);
    return result;
}

static const struct command holders_command = {.name = "holders",
                                               .access = EVERYONE_THEIR_OWN,
                                               .snapshots = ONE_SNAPSHOT,
                                               .needs = NEEDS_NAMES | NEEDS_ANALYSIS,
                                               .query = query_holders};
REGISTER_COMMAND(holders_command);
