#include "daemon/collect/queue.h"

#include <sys/queue.h>

#include "daemon/collect/collection.h"
#include "daemon/server.h"

/* No real heap takes this long, and one user's frozen process must not keep another user waiting for ever. */
#define LONGEST_TURN_MS (5 * 60 * 1000)
#define TURN_POLL_MS 1000

struct ticket {
    TAILQ_ENTRY(ticket) siblings;
    struct target *target;
    json_t *options;
    struct ticket_handler handler;
    bool is_served; /* by the collection under way */
};

static TAILQ_HEAD(, ticket) tickets = TAILQ_HEAD_INITIALIZER(tickets);

static struct {
    struct target *target; /* NULL when nothing runs */
    json_t *options;
    char *progress;
    struct event *turn_timer;
} running;

static void tell(const struct ticket *ticket, const char *text)
{
    char *line = xasprintf("%s: %s", target_title(ticket->target).text, text);
    if (ticket->handler.progress)
        ticket->handler.progress(ticket->handler.context, line);
    free(line);
}

static void tell_the_queue(void)
{
    const struct ticket *ticket;
    unsigned ahead = 1;
    TAILQ_FOREACH(ticket, &tickets, siblings)
        if (!ticket->is_served) {
            char *text = xasprintf("queued behind %u other collection%s", ahead, ahead == 1 ? "" : "s");
            tell(ticket, text);
            free(text);
            ahead++;
        }
}

static void free_ticket(struct ticket *ticket)
{
    TAILQ_REMOVE(&tickets, ticket, siblings);
    target_release(ticket->target);
    json_decref(ticket->options);
    free(ticket);
}

static struct ticket *first_served(void)
{
    struct ticket *ticket = TAILQ_FIRST(&tickets);
    while (ticket && !ticket->is_served)
        ticket = TAILQ_NEXT(ticket, siblings);
    return ticket;
}

static bool agree_on(const json_t *a, const json_t *b, const char *key)
{
    return json_has(a, key) ? json_equal(json_object_get(a, key), json_object_get(b, key)) : !json_has(b, key);
}

/* A request is not given less than it asked for, nor refused by another's limits. */
static void serve_if_same(struct ticket *ticket)
{
    const json_t *wanted = ticket->options;
    json_t *given = running.options;
    if (!collection_can_be_joined() || !targets_are_same(ticket->target, running.target) ||
        json_bool_at(given, "types_only") > json_bool_at(wanted, "types_only") ||
        json_bool_at(wanted, "generations") > json_bool_at(given, "generations") ||
        json_bool_at(wanted, "force") > json_bool_at(given, "force") || !agree_on(given, wanted, "max_pause") ||
        !agree_on(given, wanted, "timeout") || !agree_on(given, wanted, "memory_limit") ||
        (json_has(wanted, "label") && json_has(given, "label") && !agree_on(given, wanted, "label")))
        return;
    if (json_has(wanted, "label"))
        json_object_set(given, "label", json_object_get(wanted, "label"));
    ticket->is_served = true;
    tell(ticket, running.progress);
}

static void on_progress(const char *text)
{
    free(running.progress);
    running.progress = xstrdup(text);
    const struct ticket *ticket;
    TAILQ_FOREACH(ticket, &tickets, siblings)
        if (ticket->is_served)
            tell(ticket, text);
}

static void on_answered(json_t *snapshot, const struct error *error)
{
    for (struct ticket *ticket; (ticket = first_served());) {
        struct ticket_handler handler = ticket->handler;
        free_ticket(ticket);
        handler.done(handler.context, snapshot, error);
    }
    on_progress("closing its sessions");
}

static void start_next(void);

static void on_turn_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    timer_start(running.turn_timer, TURN_POLL_MS);
    const struct ticket *ticket = TAILQ_FIRST(&tickets);
    while (ticket && ticket->target->process.uid == running.target->process.uid)
        ticket = TAILQ_NEXT(ticket, siblings);
    if (ticket)
        collection_cancel(&(struct error){OUTCOME_FAILED, "it took minutes, and another user's collection is waiting"});
}

/* Users take turns, however many requests one of them has made. */
static void send_to_the_back(uid_t uid)
{
    TAILQ_HEAD(, ticket) moved = TAILQ_HEAD_INITIALIZER(moved);
    for (struct ticket *ticket = TAILQ_FIRST(&tickets), *next; ticket; ticket = next) {
        next = TAILQ_NEXT(ticket, siblings);
        if (ticket->target->process.uid == uid) {
            TAILQ_REMOVE(&tickets, ticket, siblings);
            TAILQ_INSERT_TAIL(&moved, ticket, siblings);
        }
    }
    TAILQ_CONCAT(&tickets, &moved, siblings);
}

static void on_over(void)
{
    send_to_the_back(running.target->process.uid);
    event_clear(&running.turn_timer);
    target_release(running.target);
    json_decref(running.options);
    running.target = NULL;
    server_note_activity();
    start_next();
}

static void start_next(void)
{
    struct ticket *ticket = TAILQ_FIRST(&tickets);
    if (!ticket || server.is_stopping)
        return;
    running.target = target_retain(ticket->target);
    running.options = json_deep_copy(ticket->options);
    running.turn_timer = timer_new(on_turn_timer, NULL);
    timer_start(running.turn_timer, LONGEST_TURN_MS);
    on_progress("predicting the pause");
    collection_start(running.target, running.options, (struct collection_handler){on_progress, on_answered, on_over});
    TAILQ_FOREACH(ticket, &tickets, siblings)
        serve_if_same(ticket);
    tell_the_queue();
}

struct ticket *collect_request(struct target *target, const json_t *options, struct ticket_handler handler)
{
    struct ticket *ticket = xmalloc(sizeof *ticket);
    *ticket = (struct ticket){.target = target_retain(target),
                              .options = options ? json_deep_copy(options) : json_object(),
                              .handler = handler};
    TAILQ_INSERT_TAIL(&tickets, ticket, siblings);
    if (running.target) {
        serve_if_same(ticket);
        tell_the_queue();
    } else {
        start_next();
    }
    return ticket;
}

void collect_withdraw(struct ticket *ticket, const char *reason)
{
    bool was_served = ticket->is_served;
    free_ticket(ticket);
    if (was_served && !first_served()) {
        struct error error;
        error_set(&error, OUTCOME_FAILED, "%s", reason);
        collection_cancel(&error);
    }
    tell_the_queue();
}

static void stop_collecting(void)
{
    collection_cancel(&SHUTTING_DOWN);
}

static bool is_collecting(void)
{
    return running.target;
}

static void add_job(json_t *jobs, struct caller caller, const struct target *target, const char *state,
                    const char *progress)
{
    if (caller_may_access(caller, target->process.uid))
        json_array_append_new(jobs,
                              json_pack("{ss si so ss ss}", "job", "collect", "pid", target_pid(target), "process",
                                        json_text(target->process.name), "state", state, "progress", progress));
}

static void add_jobs(struct caller caller, json_t *status)
{
    json_t *jobs = json_object_get(status, "jobs");
    if (running.target)
        add_job(jobs, caller, running.target, "running", running.progress);
    const struct ticket *ticket;
    TAILQ_FOREACH(ticket, &tickets, siblings)
        if (!ticket->is_served)
            add_job(jobs, caller, ticket->target, "queued", "");
}

static const struct service queue_service = {.stop = stop_collecting, .is_busy = is_collecting, .status = add_jobs};
REGISTER_SERVICE(queue_service);
