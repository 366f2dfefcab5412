/* The requests behind gcdump-cli gc. A recording is named by the argument "recording" (store/recordings.h), or else by
 * "target". */
#include <sys/mman.h>

#include "base/units.h"
#include "daemon/command.h"
#include "daemon/gc/recorder.h"
#include "daemon/server.h"
#include "daemon/workers.h"
#include "store/recordings.h"

#define LONGEST_RECORDING_MS ((int64_t)30 * 24 * 3600 * 1000)
#define POLL_MS 5
#define LARGEST_BACKLOG MIB

static void run_record(struct request *request)
{
    int64_t duration = json_int_at(request->arguments, "duration");
    struct error error;
    if (duration > 0 && duration <= LONGEST_RECORDING_MS && request->targets.count == 1) {
        recorder_start(request);
        return;
    }
    error_set(&error, OUTCOME_USAGE, "gc records one process, for a --duration from 1ms to 30d");
    request_done(request, NULL, &error);
}

static int64_t named_recording(struct store *reader, const struct request *request)
{
    return recording_named(reader, json_string_at(request->arguments, "recording"),
                           json_object_get(request->arguments, "target"));
}

/* Explains a recording, or with the argument "file" the request's descriptor. With "await_end" it first lets a
 * recording end. Its other arguments, its rows and its result are those of the job "gc-report". */
struct explanation {
    struct request *request;
    json_t *recording;
    struct worker *worker;
    struct event *timer;
};

static void conclude(void *context, json_t *result, const struct error *cause)
{
    struct explanation *explanation = context;
    struct request *request = explanation->request;
    const char *file = json_string_at(request->arguments, "file");
    struct error error;
    if (cause)
        error_set(&error, cause->outcome, "cannot read %s: %s", file ? file : "the recording", cause->message);
    if (json_is_object(result)) {
        keep_top_rows(request, result, "allocations");
        keep_top_rows(request, result, "pinned_types");
        json_object_set(result, "recording", explanation->recording ? explanation->recording : json_null());
    }
    request_done(request, result, !cause ? NULL : file || explanation->recording ? &error : cause);
    json_decref(explanation->recording);
    event_free(explanation->timer);
    free(explanation);
}

static void on_abandon(struct request *request)
{
    struct explanation *explanation = request->state;
    worker_cancel(explanation->worker);
    conclude(explanation, NULL, &SHUTTING_DOWN);
}

static void on_rows(void *context, const json_t *event, struct cursor data)
{
    struct explanation *explanation = context;
    request_send(explanation->request, json_incref((json_t *)event), data.next, data.left);
    timer_start(explanation->timer, 0);
}

static void start_worker(struct explanation *explanation)
{
    struct request *request = explanation->request;
    json_t *arguments = json_deep_copy(request->arguments);
    if (json_bool_at(explanation->recording, "allocations"))
        json_object_set_new(arguments, "allocations", json_true());
    if (json_bool_at(arguments, "without_rows"))
        json_set_int(arguments, "top", 0);
    json_object_set(arguments, "pid", json_object_get(json_object_get(arguments, "target"), "pid"));
    if (explanation->recording)
        request_send(request, json_pack("{sO}", "recording", explanation->recording), NULL, 0);
    explanation->worker = worker_start("gc-report", arguments, (struct cursor){0}, &request->descriptors,
                                       (struct worker_handler){on_rows, .done = conclude, .context = explanation});
    request->on_abandon = on_abandon;
    if (request->abandoned)
        on_abandon(request);
}

static json_t *load_recording(struct store *reader, void *context)
{
    struct request *request = ((struct explanation *)context)->request;
    int64_t id = named_recording(reader, request);
    json_t *recording = recording_json(reader, id);
    if (json_bool_at(recording, "running") && json_bool_at(request->arguments, "await_end"))
        return recording;
    int log = memfd_create("recording", MFD_CLOEXEC);
    if (log < 0)
        store_fail(reader, "cannot hold the recording in memory: %m");
    else
        ARRAY_PUSH(&request->descriptors, log);
    recording_write_log(reader, id, log);
    return recording;
}

static void on_loaded(void *context, json_t *recording, const struct error *error)
{
    struct explanation *explanation = context;
    if (error) {
        conclude(explanation, NULL, error);
    } else if (explanation->request->descriptors.count) {
        explanation->recording = json_incref(recording);
        start_worker(explanation);
    } else if (explanation->request->abandoned) {
        on_abandon(explanation->request);
    } else {
        timer_start(explanation->timer, 10 * POLL_MS);
    }
}

/* The worker goes on only as fast as the client reads. */
static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct explanation *explanation = context;
    if (!explanation->worker)
        store_read(explanation->request->caller, load_recording, on_loaded, explanation);
    else if (request_backlog(explanation->request) > LARGEST_BACKLOG)
        timer_start(explanation->timer, POLL_MS);
    else
        worker_send(explanation->worker, json_pack("{sb}", "more", true), -1);
}

static void run_explain(struct request *request)
{
    struct explanation *explanation = request->state = xcalloc(1, sizeof *explanation);
    explanation->request = request;
    explanation->timer = timer_new(on_timer, explanation);
    if (json_has(request->arguments, "file")) {
        start_worker(explanation);
    } else {
        descriptors_close(&request->descriptors);
        timer_start(explanation->timer, 0);
    }
}

static json_t *query_list(struct store *reader, const struct request *request)
{
    return json_pack("{so so}", "recordings", recordings_list(reader, json_object_get(request->arguments, "target")),
                     "store", json_text(server.store_folder));
}

static json_t *find_removed(struct store *reader, void *context)
{
    struct request *request = context;
    int64_t id = json_int_at(request->arguments, "remove");
    if (!store_integer(reader, "SELECT id FROM recording WHERE id = ?", SQL_INT(id)))
        store_fail(reader, "there is no recording %lld in %s; gcdump-cli gc --list shows those that there are",
                   (long long)id, server.store_folder);
    return NULL;
}

static json_t *remove_recording(struct store *writer, void *context)
{
    const struct request *request = context;
    int64_t id = json_int_at(request->arguments, "remove");
    recording_delete(writer, id);
    return json_pack("{sI}", "removed", (json_int_t)id);
}

static void on_removed_found(void *request, json_t *result, const struct error *error)
{
    if (error) {
        request_done(request, result, error);
        return;
    }
    store_write(remove_recording, request_done, request);
    store_write_tidy(NULL, NULL);
}

static void run_remove(struct request *request)
{
    store_read(request->caller, find_removed, on_removed_found, request);
}

static const struct command record_command = {
    .name = "gc-record", .access = EVERYONE_THEIR_OWN, .targets = ONE_TARGET, .run = run_record};
static const struct command explain_command = {.name = "gc", .access = EVERYONE_THEIR_OWN, .run = run_explain};
static const struct command list_command = {.name = "gc-list", .access = EVERYONE_THEIR_OWN, .query = query_list};
static const struct command remove_command = {.name = "gc-remove", .access = EVERYONE_THEIR_OWN, .run = run_remove};
REGISTER_COMMAND(record_command);
REGISTER_COMMAND(explain_command);
REGISTER_COMMAND(list_command);
REGISTER_COMMAND(remove_command);
