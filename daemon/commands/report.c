#include "daemon/command.h"
#include "store/snapshots.h"
#include "store/types.h"

static enum type_order order_named(struct store *reader, const char *name)
{
    static const struct {
        const char *name;
        enum type_order order;
    } orders[] = {{"bytes", BY_BYTES},
                  {"size", BY_BYTES},
                  {"count", BY_COUNT},
                  {"retained", BY_RETAINED_BYTES},
                  {"retained_bytes", BY_RETAINED_BYTES},
                  {"name", BY_NAME}};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (!strcasecmp(name, orders[i].name))
            return orders[i].order;
    store_fail_with(reader, OUTCOME_USAGE, "cannot sort by '%s'; choose bytes, count, retained or name", name);
    return BY_BYTES;
}

static json_t *query_report(struct store *reader, const struct request *request)
{
    int64_t id = request->snapshots.items[0];
    const char *pattern = json_string_at(request->arguments, "type");
    enum type_order order = order_named(reader, json_string_or(request->arguments, "sort", "bytes"));
    json_t *types = types_report(reader, id, pattern, order, request_top(request));
    json_t *sum = types_sum(reader, id, pattern);
    json_t *result = json_pack("{so? so so?}", "snapshot", snapshot_json(reader, id), "types", types, "total", sum);
    note_omitted_rows(result, "types", json_int_at(sum, "types") - (int64_t)json_array_size(types));
    return result;
}

static const struct command report_command = {.name = "report",
                                              .access = EVERYONE_THEIR_OWN,
                                              .snapshots = ONE_SNAPSHOT,
                                              .needs = NEEDS_NAMES | NEEDS_ANALYSIS,
                                              .query = query_report};
REGISTER_COMMAND(report_command);
