#include "proto/control.h"

void control_encode(struct buffer *output, json_t *json, const void *data, size_t size)
{
    size_t start = output->count;
    buffer_put_u32(output, 0);
    buffer_put_u32(output, (uint32_t)size);
    json_put(output, json, JSON_COMPACT);
    uint32_t json_size = (uint32_t)(output->count - start - CONTROL_HEADER_SIZE);
    memcpy(output->items + start, &json_size, sizeof json_size);
    buffer_put(output, data, size);
    json_decref(json);
}

bool control_decode(struct cursor *bytes, size_t limit, struct message *message, struct error *error)
{
    *message = (struct message){0};
    struct cursor rest = *bytes;
    uint64_t json_size = cursor_u32(&rest), data_size = cursor_u32(&rest);
    if (json_size + data_size > limit)
        return fail(error, "a message is longer than the limit of %zu bytes", limit);
    const uint8_t *text = cursor_take(&rest, json_size);
    struct cursor data = cursor_slice(&rest, data_size);
    if (rest.overrun)
        return true;
    json_error_t syntax;
    json_t *json = json_loadb((const char *)text, json_size, 0, &syntax);
    if (!json_is_object(json)) {
        error_set(error, OUTCOME_FAILED, "a message is not a JSON object: %s", json ? "it is an array" : syntax.text);
        json_decref(json);
        return false;
    }
    *message = (struct message){json, data};
    *bytes = rest;
    return true;
}

json_t *control_request(const char *command, json_t *arguments)
{
    return json_pack("{si ss so}", "version", CONTROL_VERSION, "command", command, "arguments", arguments);
}

json_t *control_result(json_t *result)
{
    return json_pack("{so}", "result", result);
}

json_t *control_error(const struct error *error)
{
    return json_pack("{so si}", "error", json_text(error->message), "outcome", (int)error->outcome);
}

bool control_is_error(const json_t *json, struct error *error)
{
    const char *message = json_string_at(json, "error");
    int64_t outcome = json_int_at(json, "outcome");
    if (message)
        error_set(error,
                  outcome == OUTCOME_USAGE || outcome == OUTCOME_REFUSED ? (enum outcome)outcome : OUTCOME_FAILED, "%s",
                  message);
    return message != NULL;
}
