/* pin, unpin and rm. Each acts on all of its snapshots or on none. */
#include <inttypes.h>

#include "daemon/command.h"
#include "daemon/offload.h"
#include "store/snapshots.h"

static json_t *listing(const struct request *request, const char *member)
{
    json_t *ids = json_array();
    ARRAY_EACH(id, &request->snapshots)
        json_array_append_new(ids, json_integer(*id));
    return json_pack("{so}", member, ids);
}

static void set_pinned(struct store *writer, const struct request *request, bool pinned)
{
    ARRAY_EACH(id, &request->snapshots)
        if (snapshot_require(writer, *id))
            store_run(writer, "UPDATE snapshot SET pinned = ? WHERE id = ?", SQL_INT(pinned), SQL_INT(*id));
}

static json_t *change_pin(struct store *writer, const struct request *request)
{
    set_pinned(writer, request, true);
    return listing(request, "pinned");
}

static json_t *change_unpin(struct store *writer, const struct request *request)
{
    set_pinned(writer, request, false);
    return listing(request, "unpinned");
}

static json_t *remove_snapshots(struct store *writer, void *context)
{
    const struct request *request = context;
    ARRAY_EACH(id, &request->snapshots) {
        if (store_integer(writer, "SELECT pinned FROM snapshot WHERE id = ?", SQL_INT(*id)))
            store_fail(writer, "cannot remove snapshot %" PRId64 ": it is pinned; unpin it first", *id);
        snapshot_delete(writer, *id);
    }
    return NULL;
}

static void on_space_returned(void *request, json_t *result, const struct error *error)
{
    (void)result, (void)error;
    request_finish(request, listing(request, "removed"));
}

static void on_removed(void *request, json_t *result, const struct error *error)
{
    if (error)
        request_done(request, result, error);
    else
        store_write_tidy(on_space_returned, request);
}

static void run_rm(struct request *request)
{
    store_write(remove_snapshots, on_removed, request);
}

static const struct command pin_command = {
    .name = "pin", .access = EVERYONE_THEIR_OWN, .snapshots = NAMED_SNAPSHOTS, .change = change_pin};
static const struct command unpin_command = {
    .name = "unpin", .access = EVERYONE_THEIR_OWN, .snapshots = NAMED_SNAPSHOTS, .change = change_unpin};
static const struct command rm_command = {
    .name = "rm", .access = EVERYONE_THEIR_OWN, .snapshots = NAMED_SNAPSHOTS, .run = run_rm};
REGISTER_COMMAND(pin_command);
REGISTER_COMMAND(unpin_command);
REGISTER_COMMAND(rm_command);
