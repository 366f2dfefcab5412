/* The arguments that many commands share: how many rows, and of which snapshots. */
#include "daemon/command.h"

#include <sys/param.h>

#include "base/clock.h"

void note_omitted_rows(json_t *result, const char *member, int64_t count)
{
    json_t *note = json_pack("{s{sI}}", "omitted", member, (json_int_t)count);
    if (count > 0)
        json_object_update_recursive(result, note);
    json_decref(note);
}

int64_t request_top(const struct request *request)
{
    return json_has(request->arguments, "top") ? MAX(json_int_at(request->arguments, "top"), 0) : INT64_MAX;
}

void keep_top_rows(const struct request *request, json_t *result, const char *member)
{
    json_t *rows = json_object_get(result, member);
    size_t top = (size_t)request_top(request), count = json_array_size(rows);
    if (count <= top)
        return;
    while (json_array_size(rows) > top)
        json_array_remove(rows, json_array_size(rows) - 1);
    note_omitted_rows(result, member, (int64_t)(count - top));
}

json_t *request_filter(const struct request *request)
{
    json_t *filter = json_object();
    json_object_update(filter, json_object_get(request->arguments, "target"));
    int64_t since = json_int_at(request->arguments, "since");
    if (since > 0)
        json_set_int(filter, "since_ms", wall_ms() - since);
    return filter;
}
