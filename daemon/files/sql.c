/* Runs a user's query in a worker (daemon/worker/sql_job.h), and feeds it the rows that it asks for. They are read by
 * fixed statements, as the caller. "sql" sees every snapshot of the caller's, and "sql-snapshot" one. */
#include <sys/mman.h>

#include "base/units.h"
#include "daemon/command.h"
#include "daemon/files/analysed.h"
#include "daemon/server.h"
#include "daemon/worker/sql_job.h"
#include "daemon/workers.h"
#include "store/naming.h"
#include "store/snapshots.h"

#define DEFAULT_TIMEOUT_MS (30 * 1000)

static const struct view {
    const char *name, *select_part;
    bool is_by_recording; /* else by snapshot */
} views[] = {
    {"snapshots", "SELECT * FROM snapshots WHERE id = ?", false},
    {"types", "SELECT * FROM types WHERE snapshot = ?", false},
    {"holders", "SELECT * FROM holders WHERE snapshot = ?", false},
    {"collections", "SELECT * FROM collections WHERE recording = ?", true},
};

struct query {
    struct request *request;
    struct worker *worker;
    struct event *deadline;
    json_t *wish; /* the worker's event, while a reader is answering it */
    int answer;
    bool has_read_incomplete;
    bool has_failed; /* meanwhile */
    struct error failure;
};

/* The snapshot that was named, or 0. */
static int64_t named_snapshot(const struct request *request)
{
    return request->command->snapshots ? request->snapshots.items[0] : 0;
}

static int64_t timeout_ms(const struct request *request)
{
    return json_has(request->arguments, "timeout") ? json_int_at(request->arguments, "timeout") : DEFAULT_TIMEOUT_MS;
}

static void end_query(struct query *query, json_t *result, const struct error *cause)
{
    worker_cancel(query->worker);
    query->worker = NULL;
    event_clear(&query->deadline);
    query->request->on_abandon = NULL;
    if ((query->has_failed = cause))
        error_set(&query->failure, cause->outcome, "cannot run the query: %s", cause->message);
    if (query->wish)
        return;
    json_object_set_new(result, "has_read_incomplete", json_boolean(query->has_read_incomplete));
    json_set_text(result, "store", server.store_folder);
    request_done(query->request, result, cause ? &query->failure : NULL);
    free(query);
}

static void put_row(struct buffer *cells, sqlite3_stmt *row)
{
    for (int column = 0; column < sqlite3_column_count(row); column++) {
        int type = sqlite3_column_type(row, column);
        if (type == SQLITE_INTEGER)
            put_integer_cell(cells, sqlite3_column_int64(row, column));
        else if (type == SQLITE_FLOAT)
            put_real_cell(cells, sqlite3_column_double(row, column));
        else
            put_text_cell(cells, type == SQLITE_NULL ? NULL : store_column_text(row, column));
    }
}

static void write_part(struct store *reader, const struct view *view, int64_t part, int fd)
{
    struct buffer cells = {0};
    for (sqlite3_stmt *row = store_query(reader, view->select_part, SQL_INT(part)); store_step(reader, row);)
        put_row(&cells, row);
    if (!write_all(fd, cells.items, cells.count))
        store_fail(reader, "cannot hold its rows in memory: %m");
    ARRAY_FREE(&cells);
}

static json_t *answer_wish(struct store *reader, void *context)
{
    struct query *query = context;
    int64_t part = json_int_at(query->wish, "part"), snapshot = 0;
    if ((query->answer = memfd_create("sql", MFD_CLOEXEC)) < 0)
        store_fail(reader, "cannot hold its rows in memory: %m");
    if (json_has(query->wish, "graph")) {
        snapshot = named_snapshot(query->request) ?: snapshot_named(reader, NULL, NULL);
        snapshot_write_image(reader, snapshot, query->answer);
    }
    for (const struct view *view = views; view < views + COUNT_OF(views); view++) {
        if (!strcmp(view->name, json_string_or(query->wish, "view", ""))) {
            snapshot = view->is_by_recording ? 0 : part;
            write_part(reader, view, part, query->answer);
        }
    }
    return json_boolean(
        store_integer(reader, "SELECT incomplete NOT NULL FROM snapshot WHERE id = ?", SQL_INT(snapshot)));
}

static void on_wish_answered(void *context, json_t *is_incomplete, const struct error *error)
{
    struct query *query = context;
    query->has_read_incomplete |= json_is_true(is_incomplete);
    json_decref(query->wish);
    query->wish = NULL;
    if (!error && !query->has_failed) {
        worker_send(query->worker, json_object(), query->answer);
        return;
    }
    close_fd(&query->answer);
    if (error) {
        end_query(query, NULL, error);
        return;
    }
    request_done(query->request, NULL, &query->failure);
    free(query);
}

static void on_event(void *context, const json_t *event, struct cursor data)
{
    struct query *query = context;
    if (json_has(event, "rows")) {
        request_send(query->request, json_deep_copy(event), data.next, data.left);
    } else if (!query->wish) {
        query->wish = json_deep_copy(event);
        query->answer = -1;
        store_read(query->request->caller, answer_wish, on_wish_answered, query);
    }
}

/* A worker that is waiting for an answer has no result to give. */
static void on_worker_done(void *context, json_t *result, const struct error *error)
{
    struct query *query = context;
    struct error out_of_turn = {OUTCOME_FAILED, "the worker answered out of turn"};
    query->worker = NULL;
    end_query(query, result, !error && query->wish ? &out_of_turn : error);
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct query *query = context;
    struct error error;
    error_set(&error, OUTCOME_FAILED, "it ran for more than %s; narrow it, or raise --timeout",
              format_duration((double)timeout_ms(query->request)).text);
    end_query(query, NULL, &error);
}

static void on_abandon(struct request *request)
{
    end_query(request->state, NULL, &SHUTTING_DOWN);
}

/* As in CREATE TABLE. The types give the worker's columns the affinity that the view's have. */
static json_t *columns_of(struct store *reader, const struct view *view)
{
    struct buffer columns = {0};
    sqlite3_stmt *statement = store_query(reader, view->select_part);
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *type = sqlite3_column_decltype(statement, column);
        buffer_printf(&columns, "%s\"%s\" %s", column ? ", " : "", sqlite3_column_name(statement, column),
                      type ? type : "");
    }
    json_t *text = json_text((const char *)columns.items);
    ARRAY_FREE(&columns);
    return text;
}

static json_t *describe_views(struct store *reader, void *context)
{
    int64_t named = named_snapshot(context);
    if (named)
        snapshot_require(reader, named);
    json_t *described = json_array();
    for (const struct view *view = views; view < views + COUNT_OF(views); view++) {
        json_t *parts = json_array();
        for (sqlite3_stmt *row =
                 view->is_by_recording
                     ? store_query(reader, "SELECT id FROM recording ORDER BY id")
                     : store_query(reader, "SELECT id FROM snapshot WHERE iif(?1, id = ?1, id > 0)", SQL_INT(named));
             store_step(reader, row);)
            json_array_append_new(parts, json_integer(sqlite3_column_int64(row, 0)));
        json_array_append_new(described, json_pack("{ss so so}", "name", view->name, "columns",
                                                   columns_of(reader, view), "parts", parts));
    }
    return described;
}

static void on_views_described(void *context, json_t *described, const struct error *error)
{
    struct request *request = context;
    struct query *query = request->state = xmemdup(&(struct query){.request = request}, sizeof *query);
    if (error) {
        end_query(query, NULL, error);
    } else if (request->abandoned) {
        on_abandon(request);
    } else {
        json_t *arguments = json_pack("{ss sb sI sO}", "query", json_string_or(request->arguments, "query", ""),
                                      "as_json", json_bool_at(request->arguments, "json"), "top",
                                      (json_int_t)request_top(request), "views", described);
        request->on_abandon = on_abandon;
        query->deadline = timer_new(on_deadline, query);
        timer_start(query->deadline, (double)timeout_ms(request));
        query->worker =
            worker_start("sql", arguments, (struct cursor){0}, NULL,
                         (struct worker_handler){.event = on_event, .done = on_worker_done, .context = query});
    }
}

static void run_query(struct request *request)
{
    store_read(request->caller, describe_views, on_views_described, request);
}

/* A snapshot that was taken a moment ago must not seem to have no holders. */
static void run_query_when_analysed(struct request *request)
{
    await_related_analyses(request, run_query);
}

static const struct command sql_command = {
    .name = "sql", .access = EVERYONE_THEIR_OWN, .needs = NEEDS_NAMES, .run = run_query_when_analysed};
static const struct command sql_snapshot_command = {.name = "sql-snapshot",
                                                    .access = EVERYONE_THEIR_OWN,
                                                    .snapshots = ONE_SNAPSHOT,
                                                    .needs = NEEDS_NAMES | NEEDS_ANALYSIS,
                                                    .run = run_query};
REGISTER_COMMAND(sql_command);
REGISTER_COMMAND(sql_snapshot_command);
