/* Checks the file, the rows of each snapshot, and then each graph in a worker. Answers with the problems. */
#include "daemon/command.h"
#include "daemon/server.h"
#include "daemon/workers.h"
#include "store/checks.h"

struct verification {
    struct request *request;
    json_t *result, *graphs;
    size_t next_graph;
    struct error suspicion;
};

static void check_next_graph(struct verification *verification);

static int64_t current_graph(const struct verification *verification)
{
    return json_int_at(json_array_get(verification->graphs, verification->next_graph - 1), "id");
}

static json_t *read_whether_it_has_graph(struct store *reader, void *context)
{
    return json_boolean(
        store_integer(reader, "SELECT graph_bytes FROM snapshot WHERE id = ?", SQL_INT(current_graph(context))));
}

/* A graph that was removed meanwhile is no problem. */
static void on_suspicion_checked(void *context, json_t *has_graph, const struct error *error)
{
    struct verification *verification = context;
    if (error || json_is_true(has_graph))
        json_array_append_new(json_object_get(verification->result, "problems"),
                              json_pack("{sI so}", "snapshot", (json_int_t)current_graph(verification), "problem",
                                        json_text(verification->suspicion.message)));
    check_next_graph(verification);
}

static void on_graph_checked(void *context, json_t *result, const struct error *error)
{
    (void)result;
    struct verification *verification = context;
    if (!error) {
        check_next_graph(verification);
        return;
    }
    verification->suspicion = *error;
    store_read(CALLER_DAEMON, read_whether_it_has_graph, on_suspicion_checked, verification);
}

static void end_verification(struct verification *verification, const struct error *error)
{
    json_t *result = verification->result;
    json_set_int(result, "graphs", (int64_t)verification->next_graph);
    json_object_set_new(result, "ok", json_boolean(!json_array_size(json_object_get(result, "problems"))));
    request_done(verification->request, result, error);
    json_decref(result);
    json_decref(verification->graphs);
    free(verification);
}

static void check_next_graph(struct verification *verification)
{
    size_t count = json_array_size(verification->graphs);
    if (verification->request->abandoned) {
        end_verification(verification, &SHUTTING_DOWN);
    } else if (verification->next_graph++ < count) {
        request_progress(verification->request, "checking graph %zu of %zu", verification->next_graph, count);
        json_t *graph = json_incref(json_array_get(verification->graphs, verification->next_graph - 1));
        worker_start_on_graph(current_graph(verification), "verify", graph, (struct cursor){0}, NULL,
                              (struct worker_handler){.done = on_graph_checked, .context = verification});
    } else {
        verification->next_graph = count;
        end_verification(verification, NULL);
    }
}

static json_t *check_rows(struct store *reader, void *context)
{
    struct verification *verification = context;
    json_t *problems = json_object_get(verification->result, "problems");
    if (reader->caller.is_admin)
        check_file(sqlite3_db_filename(reader->db, "main"), problems);
    check_totals(reader, problems);
    json_set_int(verification->result, "snapshots",
                 store_integer(reader, "SELECT count(*) FROM snapshot WHERE id > 0"));
    verification->graphs =
        store_rows(reader, "SELECT id, incomplete FROM snapshot WHERE id > 0 AND graph_bytes ORDER BY id");
    return NULL;
}

static void on_rows_checked(void *context, json_t *result, const struct error *error)
{
    (void)result;
    struct verification *verification = context;
    if (error)
        json_array_append_new(json_object_get(verification->result, "problems"),
                              json_pack("{sn so}", "snapshot", "problem", json_text(error->message)));
    check_next_graph(verification);
}

static void run_verify(struct request *request)
{
    struct verification *verification = xcalloc(1, sizeof *verification);
    verification->request = request;
    verification->result = json_pack("{s[]}", "problems");
    request_progress(request, "checking the store's file");
    store_read(request->caller, check_rows, on_rows_checked, verification);
}

static const struct command verify_command = {.name = "verify", .access = EVERYONE_THEIR_OWN, .run = run_verify};
REGISTER_COMMAND(verify_command);
