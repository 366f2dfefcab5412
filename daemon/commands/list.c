#include "daemon/command.h"
#include "daemon/server.h"
#include "store/snapshots.h"

static json_t *query_list(struct store *reader, const struct request *request)
{
    json_t *filter = request_filter(request);
    int64_t omitted;
    json_t *result = json_pack("{so so}", "snapshots", snapshots_list(reader, filter, request_top(request), &omitted),
                               "store", json_text(server.store_folder));
    note_omitted_rows(result, "snapshots", omitted);
    json_decref(filter);
    return result;
}

static const struct command list_command = {.name = "list", .access = EVERYONE_THEIR_OWN, .query = query_list};
REGISTER_COMMAND(list_command);
