/* Stores each snapshot's memory ledger, and adds it to report and diff. */
#include "store/ledger.h"
#include "daemon/command.h"
#include "daemon/server.h"

static void save_ledger(struct store *writer, int64_t snapshot, const json_t *facts)
{
    if (json_has(facts, "ledger"))
        ledger_save(writer, snapshot, json_object_get(facts, "ledger"));
}

static void add_to_report(struct store *reader, const struct request *request, json_t *result)
{
    int64_t id = request->snapshots.items[0];
    json_t *ledger = ledger_json(reader, id);
    ledger_add_contents(reader, id, ledger, json_string_at(request->arguments, "type"), request_top(request));
    json_object_set_new(result, "ledger", ledger ? ledger : json_null());
}

/* For each whole number that `to` has: its change, or null if `from` lacks it. */
static json_t *differences(const json_t *from, json_t *to)
{
    json_t *delta = json_object(), *value;
    const char *key;
    json_object_foreach(to, key, value)
        if (json_is_integer(value) || json_is_null(value))
            json_object_set_new(delta, key,
                                json_has(from, key) && json_has(to, key)
                                    ? json_integer(json_integer_value(value) - json_int_at(from, key))
                                    : json_null());
    return delta;
}

static const json_t *generation_like(const json_t *ledger, const json_t *other)
{
    size_t index;
    const json_t *generation;
    json_array_foreach(json_object_get(ledger, "generations"), index, generation)
        if (json_equal(json_object_get(generation, "name"), json_object_get(other, "name")))
            return generation;
    return NULL;
}

static json_t *ledger_delta(const json_t *from, json_t *to)
{
    json_t *delta = differences(from, to), *generations = json_array(), *generation;
    size_t index;
    json_array_foreach(json_object_get(to, "generations"), index, generation) {
        json_t *change = differences(generation_like(from, generation), generation);
        json_object_set(change, "name", json_object_get(generation, "name"));
        json_array_append_new(generations, change);
    }
    json_object_set_new(delta, "generations", generations);
    return delta;
}

static void add_to_diff(struct store *reader, const struct request *request, json_t *result)
{
    json_t *from = ledger_json(reader, request->snapshots.items[0]);
    json_t *to = ledger_json(reader, request->snapshots.items[1]);
    json_object_set_new(result, "ledger",
                        from && to ? json_pack("{sO sO so}", "from", from, "to", to, "delta", ledger_delta(from, to))
                                   : json_null());
    json_decref(from);
    json_decref(to);
}

static const struct service ledger_service = {.save = save_ledger};
static const struct command_section report_section = {"report", add_to_report};
static const struct command_section diff_section = {"diff", add_to_diff};
REGISTER_SERVICE(ledger_service);
REGISTER_COMMAND_SECTION(report_section);
REGISTER_COMMAND_SECTION(diff_section);
