/* status and shutdown. */
#include <unistd.h>

#include "base/clock.h"
#include "daemon/command.h"
#include "daemon/offload.h"
#include "daemon/server.h"
#include "store/failures.h"

static json_t *read_status(struct store *reader, void *context)
{
    (void)context;
    json_t *status = store_row(reader, "SELECT count(*) AS snapshots, coalesce(sum(graph_bytes), 0) AS graph_bytes"
                                       " FROM snapshot WHERE id > 0");
    json_object_set_new(status, "failures", failures_list(reader));
    return status;
}

static void on_status_read(void *context, json_t *stored, const struct error *error)
{
    struct request *request = context;
    json_t *status = json_pack("{si ss so so sb sI s[]}", "pid", getpid(), "version", GCDUMPD_VERSION, "store",
                               json_text(server.store_folder), "socket", json_text(server.socket_path), "private",
                               server.is_private, "uptime_ms", (json_int_t)(wall_ms() - server.started_ms), "jobs");
    json_object_update(status, stored);
    SERVICES_CALL(status, request->caller, status);
    request_done(request, status, error);
    json_decref(status);
}

static void run_status(struct request *request)
{
    store_read(request->caller, read_status, on_status_read, request);
}

static void run_shutdown(struct request *request)
{
    request_hold_until_exit(request);
    request_finish(request, json_pack("{si}", "pid", getpid()));
    server_stop("asked to by a client");
}

static const struct command status_command = {.name = "status", .access = EVERYONE_THEIR_OWN, .run = run_status};
static const struct command shutdown_command = {.name = "shutdown", .run = run_shutdown};
REGISTER_COMMAND(status_command);
REGISTER_COMMAND(shutdown_command);
