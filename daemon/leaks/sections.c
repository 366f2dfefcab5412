/* What the analysis adds to other commands: the holders that grew to `diff`, and to it and `report` why there is none.
 */
#include "base/text.h"
#include "daemon/command.h"
#include "daemon/leaks/history.h"
#include "store/analyses.h"

static bool are_analysed(struct store *reader, const struct request *request, json_t *result)
{
    struct error why;
    ARRAY_EACH(snapshot, &request->snapshots) {
        if (!analysis_exists(reader, *snapshot, &why)) {
            json_set_text(result, "no_analysis", why.message);
            return false;
        }
    }
    return true;
}

static int64_t gain(const struct accumulation *accumulation)
{
    return accumulation->bytes[1] - accumulation->bytes[0];
}

static int compare_gains(const void *left, const void *right)
{
    const struct accumulation *a = *(const struct accumulation *const *)left;
    const struct accumulation *b = *(const struct accumulation *const *)right;
    return gain(a) != gain(b) ? COMPARE(gain(b), gain(a)) : COMPARE(a, b);
}

/* Whether each accumulation has objects of a type that matches. */
static bool *find_matching(const struct history *history, const char *pattern)
{
    const struct route_history *histories = history->growth.histories;
    bool *matches = xcalloc(history->growth.accumulations.count, sizeof *matches);
    for (uint32_t route = 1; route < history->routes.count; route++) {
        const struct heap_type *type = &history->types.types.items[history->routes.items[route].type];
        matches[histories[route].accumulation] |= text_matches(pattern, heap_type_display_name(type));
    }
    return matches;
}

static void list_holders(const struct history *history, const char *pattern, json_t *rows)
{
    const struct growth *growth = &history->growth;
    bool *matches = pattern ? find_matching(history, pattern) : NULL;
    ARRAY(const struct accumulation *) grown = {0};
    ARRAY_EACH(accumulation, &growth->accumulations)
        if (gain(accumulation) > 0 && (!matches || matches[accumulation - growth->accumulations.items]))
            ARRAY_PUSH(&grown, accumulation);
    ARRAY_SORT(&grown, compare_gains);
    ARRAY_EACH(item, &grown) {
        const struct accumulation *accumulation = *item;
        char *name = history_name(history, accumulation);
        json_array_append_new(rows, json_pack("{so sI sI sI}", "name", json_text(name), "retained_delta",
                                              (json_int_t)(accumulation->retained - accumulation->first_retained),
                                              "held_delta", (json_int_t)gain(accumulation), "held_bytes",
                                              (json_int_t)accumulation->bytes[1]));
        free(name);
    }
    ARRAY_FREE(&grown);
    free(matches);
}

static void add_to_diff(struct store *reader, const struct request *request, json_t *result)
{
    json_object_set_new(result, "holders", json_array());
    const json_t *from = json_object_get(result, "from"), *to = json_object_get(result, "to");
    /* Files that are imported under one name share a row, though a restart may lie between them. */
    bool is_one_process = !json_has(to, "file") && json_int_at(from, "process_id") == json_int_at(to, "process_id");
    struct history history;
    if (!are_analysed(reader, request, result) ||
        !history_load(reader, request->snapshots.items, 2, is_one_process, &history))
        return;
    list_holders(&history, json_string_at(request->arguments, "type"), json_object_get(result, "holders"));
    keep_top_rows(request, result, "holders");
    history_free(&history);
}

static void add_to_report(struct store *reader, const struct request *request, json_t *result)
{
    if (!strncasecmp(json_string_or(request->arguments, "sort", ""), "retained", strlen("retained")))
        analysis_require(reader, request->snapshots.items[0]);
    else if (json_has(json_object_get(result, "snapshot"), "graph_bytes"))
        are_analysed(reader, request, result);
}

static const struct command_section diff_section = {"diff", add_to_diff}, report_section = {"report", add_to_report};
REGISTER_COMMAND_SECTION(diff_section);
REGISTER_COMMAND_SECTION(report_section);
