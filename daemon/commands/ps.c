#include "daemon/command.h"
#include "daemon/target/discovery.h"

static json_t *size_or_null(int64_t bytes)
{
    return bytes ? json_integer(bytes) : json_null();
}

static json_t *describe(const struct target *target)
{
    const struct process *process = &target->process;
    return json_pack("{si so so so sI so so so so so sb}", "pid", target_pid(target), "process",
                     json_text(process->name), "runtime", json_text(process->runtime), "rss_bytes",
                     size_or_null(process->vitals.rss_bytes), "uid", (json_int_t)process->uid, "user",
                     json_text(process->user), "unit", json_text(process->unit), "container",
                     json_text(process->container), "limit_bytes", size_or_null(process->headroom.limit_bytes),
                     "headroom_bytes", target->folder < 0 ? json_null() : json_integer(process->headroom.free_bytes),
                     "stopped", process->vitals.is_stopped);
}

static void on_listed(void *context, struct scan *scan, const struct error *error)
{
    json_t *processes = json_array();
    ARRAY_EACH(target, &scan->targets)
        json_array_append_new(processes, describe(*target));
    json_t *result = json_pack("{so si si}", "processes", processes, "needing_rights", (int)scan->needing_rights,
                               "without_socket", (int)scan->without_socket);
    keep_top_rows(context, result, "processes");
    request_done(context, result, error);
    json_decref(result);
}

static void run_ps(struct request *request)
{
    targets_list(request->caller, on_listed, request);
}

static const struct command ps_command = {.name = "ps", .access = EVERYONE_THEIR_OWN, .run = run_ps};
REGISTER_COMMAND(ps_command);
