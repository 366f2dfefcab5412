/* Reads a user's file into the store: for good with `import`, or for one request when it is given as a snapshot. */
#include "base/clock.h"
#include "base/text.h"
#include "daemon/command.h"
#include "daemon/ingest.h"
#include "daemon/server.h"
#include "daemon/workers.h"
#include "store/naming.h"

struct import {
    struct request *request;
    const json_t *file;                                  /* {"file", "modified_ms"}, in the request's arguments */
    void (*opened)(struct request *request, int64_t id); /* NULL if the snapshot is kept */
    struct ingest *ingest;
    struct worker *worker;
};

static const char *path_of(const json_t *file)
{
    return json_string_or(file, "file", "-");
}

static void end_import(void *context, json_t *snapshot, const struct error *cause)
{
    struct import import = *(struct import *)context;
    free(context);
    if (cause)
        request_fail(import.request, "cannot read %s: %s", path_of(import.file), cause->message);
    else if (import.opened)
        import.opened(import.request, json_int_at(snapshot, "id"));
    else
        request_done(import.request, snapshot, NULL);
}

static void on_event(void *context, const json_t *event, struct cursor data)
{
    ingest_take(((struct import *)context)->ingest, event, data);
}

static void on_progress(void *context, const char *text)
{
    request_progress(((struct import *)context)->request, "%s", text);
}

/* dotnet-gcdump writes no time or pid, but names a file YYYYMMDD_HHMMSS_PID, which outlasts copying. */
static void guess_origin(const json_t *file, json_t *facts)
{
    struct tm parts = {.tm_isdst = -1};
    const char *name = text_file_name(path_of(file)), *rest = strptime(name, "%Y%m%d_%H%M%S_", &parts);
    bool is_stamped = rest && rest - name == sizeof "YYYYMMDD_HHMMSS";
    long pid = is_stamped ? strtol(rest, NULL, 10) : 0;
    json_set_int(facts, "time_ms",
                 is_stamped ? (int64_t)mktime(&parts) * 1000 : json_int_at(file, "modified_ms") ?: wall_ms());
    if (pid > 0 && !json_has(facts, "pid"))
        json_set_int(facts, "pid", pid);
}

static void on_read(void *context, json_t *facts, const struct error *error)
{
    struct import *import = context;
    import->request->on_abandon = NULL;
    if (error) {
        ingest_abandon(import->ingest);
        end_import(import, NULL, error);
        return;
    }
    json_set_text(facts, "file", text_file_name(path_of(import->file)));
    json_set_text(facts, "label", import->opened ? NULL : json_string_at(import->request->arguments, "label"));
    if (!json_has(facts, "time_ms"))
        guess_origin(import->file, facts);
    ingest_publish(import->ingest, json_incref(facts), NULL, end_import, import);
}

static void on_abandon(struct request *request)
{
    struct import *import = request->state;
    worker_cancel(import->worker);
    on_read(import, NULL, &SHUTTING_DOWN);
}

/* Files that are imported under one name share a process, which makes them a series. Any other has its own, which is
 * named after the file until its content says better. */
static json_t *process_of(const struct import *import)
{
    const char *name = import->opened ? NULL : json_string_at(import->request->arguments, "name");
    json_int_t uid = import->request->caller.uid;
    if (name)
        return json_pack("{sI ss ss ss si si}", "uid", uid, "name", name, "cookie", name, "boot_id", "", "pid", 0,
                         "start_ticks", 0);
    name = text_file_name(path_of(import->file));
    const char *extension = strrchr(name, '.');
    return json_pack("{sI ss%}", "uid", uid, "name", name,
                     extension && extension > name ? (size_t)(extension - name) : strlen(name));
}

static void start_import(struct import description, bool types_only)
{
    struct request *request = description.request;
    if (!request->descriptors.count || request->abandoned) {
        request_fail(request, "cannot read %s: the request came without it", path_of(description.file));
        return;
    }
    struct import *import = request->state = xmemdup(&description, sizeof description);
    struct descriptors input = {0};
    ARRAY_PUSH(&input, descriptors_take(&request->descriptors));
    request->on_abandon = on_abandon;
    import->ingest = ingest_new(process_of(import), import->opened);
    import->worker = worker_start("import", json_pack("{sb}", "types_only", types_only), (struct cursor){0}, &input,
                                  (struct worker_handler){on_event, on_progress, on_read, import});
}

static void run_import(struct request *request)
{
    const char *label = json_string_at(request->arguments, "label");
    struct error error;
    if (label && !label_is_valid(label, &error))
        request_done(request, NULL, &error);
    else
        start_import((struct import){.request = request, .file = request->arguments},
                     json_bool_at(request->arguments, "types_only"));
}

/* `report` needs no graph, and so no analysis, unless retained sizes are asked for. */
static bool needs_only_types(const struct request *request)
{
    return !strcmp(request->command->name, "report") && !json_bool_at(request->arguments, "retained") &&
           !text_matches("retained*", json_string_or(request->arguments, "sort", ""));
}

static void open_file(struct request *request, const char *name, void (*opened)(struct request *request, int64_t id))
{
    const json_t *word, *file = NULL;
    size_t position;
    json_array_foreach(json_object_get(request->arguments, "snapshots"), position, word)
        if (!strcmp(path_of(word), name))
            file = word;
    start_import((struct import){.request = request, .file = file, .opened = opened}, needs_only_types(request));
}

/* What a file tells of its process is known only when it has been read. A named series keeps its name and no pid. */
static void save_process(struct store *writer, int64_t snapshot, const json_t *facts)
{
    if (json_has(facts, "file"))
        store_run(writer,
                  "WITH owner AS (SELECT process FROM snapshot WHERE id = ?1) UPDATE process"
                  " SET name = coalesce(cookie, :process, name), pid = coalesce(pid, :pid),"
                  " runtime = coalesce(:runtime, runtime), host = coalesce(:host, host) WHERE id IN owner",
                  SQL_INT(snapshot), SQL_NAMED(facts));
}

static const struct service import_service = {.open_file = open_file, .save = save_process};
REGISTER_SERVICE(import_service);

static const struct command import_command = {.name = "import", .access = EVERYONE_THEIR_OWN, .run = run_import};
REGISTER_COMMAND(import_command);
