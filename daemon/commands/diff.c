#include "base/text.h"
#include "daemon/command.h"
#include "heap/type_diff.h"
#include "store/changed_types.h"
#include "store/snapshots.h"

/* The changes run from the greatest gain to the greatest loss, so the `most` that matter most are at the two ends. */
static json_t *largest_changes(const struct type_changes *changes, size_t most)
{
    size_t gains = 0, losses = 0;
    while (gains + losses < changes->count && gains + losses < most) {
        if (changes->items[gains].bytes_delta >= -changes->items[changes->count - 1 - losses].bytes_delta)
            gains++;
        else
            losses++;
    }
    json_t *rows = json_array();
    for (size_t i = 0; i < changes->count; i++) {
        const struct type_change *change = &changes->items[i];
        if (i < gains || i >= changes->count - losses)
            json_array_append_new(rows,
                                  json_pack("{so so sI sI sI sI}", "name", json_text(change->name), "module",
                                            json_text(change->module), "count_delta", (json_int_t)change->count_delta,
                                            "bytes_delta", (json_int_t)change->bytes_delta, "count",
                                            (json_int_t)change->count, "bytes", (json_int_t)change->bytes));
    }
    return rows;
}

static json_t *query_diff(struct store *reader, const struct request *request)
{
    int64_t from = request->snapshots.items[0], to = request->snapshots.items[1], bytes_delta = 0;
    struct type_table tables[2] = {0};
    changed_types_load(reader, request->snapshots.items, tables);
    struct type_changes changes = {0};
    diff_types(&tables[0], &tables[1], &changes);

    const char *pattern = json_string_at(request->arguments, "type");
    size_t kept = 0;
    ARRAY_EACH(change, &changes)
        if (!pattern || text_matches(pattern, change->name)) {
            bytes_delta += change->bytes_delta;
            changes.items[kept++] = *change;
        }
    changes.count = kept;

    json_t *rows = largest_changes(&changes, (size_t)request_top(request));
    json_t *result = json_pack("{so? so? sI so}", "from", snapshot_json(reader, from), "to", snapshot_json(reader, to),
                               "bytes_delta", (json_int_t)bytes_delta, "types", rows);
    note_omitted_rows(result, "types", (int64_t)(changes.count - json_array_size(rows)));
    ARRAY_FREE(&changes);
    type_table_free(&tables[0]);
    type_table_free(&tables[1]);
    return result;
}

static const struct command diff_command = {.name = "diff",
                                            .access = EVERYONE_THEIR_OWN,
                                            .snapshots = TWO_SNAPSHOTS,
                                            .needs = NEEDS_NAMES | NEEDS_ANALYSIS,
                                            .query = query_diff};
REGISTER_COMMAND(diff_command);
