/* Writes a snapshot to the request's last descriptor. Each command answers {"bytes", "incomplete"}.
 *
 *  export   a .gcdump, from the stored graph
 *  convert  a .gcdump, straight from the file that is the first descriptor
 *  render   any other "format", from the stored summaries */
#include "daemon/command.h"
#include "daemon/files/analysed.h"
#include "daemon/files/document.h"
#include "daemon/server.h"
#include "daemon/workers.h"

static void on_progress(void *request, const char *text)
{
    request_progress(request, "%s", text);
}

static void on_abandon(struct request *request)
{
    worker_cancel(request->state);
    request_done(request, NULL, &SHUTTING_DOWN);
}

static struct worker_handler answering(struct request *request)
{
    request->on_abandon = on_abandon;
    return (struct worker_handler){.progress = on_progress, .done = request_done, .context = request};
}

/* Finishes the request unless it can go on. */
static bool goes_on(struct request *request, const struct error *error)
{
    if (error)
        request_done(request, NULL, error);
    else if (request->abandoned)
        request_done(request, NULL, &SHUTTING_DOWN);
    else
        return true;
    return false;
}

static json_t *read_origin(struct store *reader, void *context)
{
    const struct request *request = context;
    return document_read(reader, request->snapshots.items[0], 0, 0);
}

static void on_origin_read(void *context, json_t *document, const struct error *error)
{
    struct request *request = context;
    if (goes_on(request, error))
        request->state = worker_start_on_graph(request->snapshots.items[0], "gcdump",
                                               json_incref(json_object_get(document, "snapshot")), (struct cursor){0},
                                               &request->descriptors, answering(request));
}

static void run_export(struct request *request)
{
    store_read(request->caller, read_origin, on_origin_read, request);
}

static void run_convert(struct request *request)
{
    json_t *arguments = json_pack("{ss sI}", "file", json_string_or(request->arguments, "file", ""), "time_ms",
                                  (json_int_t)json_int_at(request->arguments, "modified_ms"));
    request->state = worker_start("convert", arguments, (struct cursor){0}, &request->descriptors, answering(request));
}

static const struct document_format *format_of(const struct request *request)
{
    return document_format_named(json_string_or(request->arguments, "format", ""));
}

/* Returns the document as text, so that the loop only has to copy it. */
static json_t *read_document(struct store *reader, void *context)
{
    const struct request *request = context;
    json_t *filter = request_filter(request);
    json_t *document =
        document_read(reader, request->snapshots.items[0], format_of(request)->parts, json_int_at(filter, "since_ms"));
    json_decref(filter);
    char *text = must(json_dumps(document, JSON_COMPACT));
    json_t *result = json_string_nocheck(text);
    free(text);
    json_decref(document);
    return result;
}

static void on_document_read(void *context, json_t *text, const struct error *error)
{
    struct request *request = context;
    if (goes_on(request, error))
        request->state = worker_start("render", json_incref(request->arguments),
                                      cursor_over(json_string_value(text), json_string_length(text)),
                                      &request->descriptors, answering(request));
}

static void render(struct request *request)
{
    store_read(request->caller, read_document, on_document_read, request);
}

static void run_render(struct request *request)
{
    if (!format_of(request))
        request_fail(request, "the daemon does not know that format; if it was upgraded, restart it");
    else if (format_of(request)->parts & DOCUMENT_HISTORY)
        await_related_analyses(request, render);
    else
        render(request);
}

static const struct command export_command = {
    .name = "export", .access = EVERYONE_THEIR_OWN, .snapshots = ONE_SNAPSHOT, .needs = NEEDS_NAMES, .run = run_export};
static const struct command convert_command = {.name = "convert", .access = EVERYONE_THEIR_OWN, .run = run_convert};
static const struct command render_command = {.name = "render",
                                              .access = EVERYONE_THEIR_OWN,
                                              .snapshots = ONE_SNAPSHOT,
                                              .needs = NEEDS_NAMES | NEEDS_ANALYSIS,
                                              .run = run_render};
REGISTER_COMMAND(export_command);
REGISTER_COMMAND(convert_command);
REGISTER_COMMAND(render_command);
