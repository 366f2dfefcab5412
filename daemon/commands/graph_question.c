#include "daemon/commands/graph_question.h"

#include "daemon/server.h"
#include "daemon/workers.h"

struct asking {
    const struct graph_question *question;
    struct worker *worker;
    json_t *answer;
};

static void conclude(void *context, json_t *found, const struct error *error)
{
    struct request *request = context;
    struct asking *asking = request->state;
    json_object_update_missing(asking->answer, found);
    if (asking->question->rows)
        keep_top_rows(request, asking->answer, asking->question->rows);
    request_done(request, asking->answer, error);
    json_decref(asking->answer);
    free(asking);
}

static void on_abandon(struct request *request)
{
    worker_cancel(((struct asking *)request->state)->worker);
    conclude(request, NULL, &SHUTTING_DOWN);
}

static void on_known_read(void *context, json_t *known, const struct error *error)
{
    struct request *request = context;
    struct asking *asking = request->state;
    if (error || request->abandoned) {
        conclude(request, NULL, error ? error : &SHUTTING_DOWN);
        return;
    }
    json_t *arguments = json_copy(request->arguments);
    json_set_int(arguments, "top", request_top(request));
    request->on_abandon = on_abandon;
    asking->answer = json_incref(known);
    asking->worker =
        worker_start_on_graph(request->snapshots.items[0], asking->question->job, arguments, (struct cursor){0}, NULL,
                              (struct worker_handler){.done = conclude, .context = request});
}

void ask_graph(struct request *request, const struct graph_question *question)
{
    request->state = xmemdup(&(struct asking){.question = question}, sizeof(struct asking));
    store_read(request->caller, question->read_known, on_known_read, request);
}
