/* Every request passes through here, in stages: access, files, snapshots, targets, preparation, and the command. */
#include "daemon/command.h"

#include "daemon/offload.h"
#include "daemon/server.h"
#include "daemon/target/discovery.h"
#include "proto/control.h"
#include "store/naming.h"
#include "store/snapshots.h"

REGISTRY(commands, const struct command);
REGISTRY(command_sections, const struct command_section);

static json_t *run_query(struct store *reader, void *context)
{
    const struct request *request = context;
    ARRAY_EACH(id, &request->snapshots)
        if (!snapshot_require(reader, *id))
            return NULL;
    json_t *result = request->command->query(reader, request);
    REGISTRY_EACH(section, command_sections)
        if (result && !strcmp((*section)->command, request->command->name))
            (*section)->add(reader, request, result);
    return result;
}

static json_t *run_change(struct store *writer, void *context)
{
    const struct request *request = context;
    return request->command->change(writer, request);
}

static void prepare_and_run(struct request *request)
{
    const struct command *command = request->command;
    while (command->needs && __start_services + request->services_prepared < __stop_services) {
        const struct service *service = __start_services[request->services_prepared++];
        if (service->prepare) {
            service->prepare(request, prepare_and_run);
            return;
        }
    }
    request->on_abandon = NULL;
    if (request->abandoned)
        request_done(request, NULL, &SHUTTING_DOWN);
    else if (command->query)
        store_read(request->caller, run_query, request_done, request);
    else if (command->change)
        store_write(run_change, request_done, request);
    else
        command->run(request);
}

static void on_targets_found(struct request *request, const struct error *error)
{
    if (error)
        request_done(request, NULL, error);
    else
        prepare_and_run(request);
}

static void find_targets(struct request *request)
{
    const json_t *target = json_object_get(request->arguments, "target");
    enum command_targets wanted = request->command->targets;
    if (wanted == NO_TARGETS || (wanted == OPTIONAL_TARGET && !target))
        prepare_and_run(request);
    else
        targets_find_for(request, on_targets_found);
}

static int64_t name_snapshot(struct store *reader, const struct request *request, size_t position)
{
    const json_t *word = json_array_get(json_object_get(request->arguments, "snapshots"), position);
    if (json_is_object(word))
        return request->transients.items[json_int_at(word, "transient")];
    if (request->command->snapshots == NAMED_SNAPSHOTS)
        return snapshot_named_exactly(reader, json_string_value(word));
    return snapshot_named(reader, json_string_value(word), json_object_get(request->arguments, "target"));
}

static json_t *name_snapshots(struct store *reader, void *context)
{
    struct request *request = context;
    size_t count = json_array_size(json_object_get(request->arguments, "snapshots"));
    int64_t first = name_snapshot(reader, request, 0);
    if (request->command->snapshots == TWO_SNAPSHOTS && count < 2)
        ARRAY_PUSH(&request->snapshots, snapshot_before(reader, first));
    ARRAY_PUSH(&request->snapshots, first);
    for (size_t position = 1; position < count; position++) {
        int64_t id = name_snapshot(reader, request, position);
        bool is_repeated = false;
        ARRAY_EACH(earlier, &request->snapshots)
            is_repeated |= *earlier == id;
        if (!is_repeated || request->command->snapshots == TWO_SNAPSHOTS)
            ARRAY_PUSH(&request->snapshots, id);
    }
    return NULL;
}

static void on_snapshots_named(void *context, json_t *result, const struct error *error)
{
    if (error)
        request_done(context, result, error);
    else
        find_targets(context);
}

static void open_files(struct request *request);

static void on_file_opened(struct request *request, int64_t id)
{
    request->on_abandon = NULL;
    ARRAY_PUSH(&request->transients, id);
    open_files(request);
}

static void open_files(struct request *request)
{
    size_t position, files = 0;
    json_t *word;
    json_array_foreach(json_object_get(request->arguments, "snapshots"), position, word) {
        if (!json_is_object(word) || files++ < request->transients.count)
            continue;
        json_set_int(word, "transient", (int64_t)request->transients.count);
        REGISTRY_EACH(service, services)
            if ((*service)->open_file) {
                (*service)->open_file(request, json_string_or(word, "file", ""), on_file_opened);
                return;
            }
        request_fail(request, "this daemon cannot read files");
        return;
    }
    store_read(request->caller, name_snapshots, on_snapshots_named, request);
}

static bool check_snapshot_words(const struct request *request, struct error *error)
{
    const json_t *words = json_object_get(request->arguments, "snapshots"), *word;
    enum command_snapshots wanted = request->command->snapshots;
    size_t position, count = json_array_size(words);
    if (wanted == NAMED_SNAPSHOTS ? !count : count > (wanted == TWO_SNAPSHOTS ? 2 : 1))
        return fail_usage(error, "%s cannot take %zu snapshots", request->command->name, count);
    json_array_foreach(words, position, word)
        if (!json_is_string(word) && (!json_is_object(word) || wanted == NAMED_SNAPSHOTS))
            return fail_usage(error, "%s takes only stored snapshots", request->command->name);
    return true;
}

static bool admit(struct request *request, const json_t *message, struct error *error)
{
    if (json_int_at(message, "version") != CONTROL_VERSION)
        return fail(error, "the client and the daemon (gcdumpd " GCDUMPD_VERSION ") are of different versions; restart "
                           "the daemon, or use the client that came with it");
    const char *name = json_string_or(message, "command", "");
    REGISTRY_EACH(command, commands)
        if (!strcmp((*command)->name, name))
            request->command = *command;
    if (!request->command)
        return fail_usage(error, "the daemon has no command '%s'; if it was upgraded, restart it", name);
    if (request->command->access != EVERYONE_THEIR_OWN && !request->caller.is_admin)
        return fail(error, "permission denied: %s is for root and members of the group %s", name, server.admin_group);
    /* Its client connected before the stop, and nothing would abandon it now. A second shutdown waits for the exit. */
    if (server.is_stopping && strcmp(name, "shutdown") != 0)
        return fail(error, "%s", SHUTTING_DOWN.message);
    request->arguments = json_incref(json_object_get(message, "arguments"));
    if (!json_is_object(request->arguments))
        return fail_usage(error, "the request has no arguments");
    return !request->command->snapshots || check_snapshot_words(request, error);
}

void dispatch(struct request *request, const json_t *message)
{
    struct error error;
    if (!admit(request, message, &error))
        request_done(request, NULL, &error);
    else if (request->command->snapshots)
        open_files(request);
    else
        find_targets(request);
}
