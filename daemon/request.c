#include "daemon/request.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/queue.h>

#include "base/units.h"
#include "daemon/command.h"
#include "daemon/link.h"
#include "daemon/offload.h"
#include "daemon/peer.h"
#include "daemon/server.h"
#include "store/snapshots.h"

#define MOST_CONNECTIONS_A_USER 256
#define REQUEST_DEADLINE_MS (10 * 1000)
#define ANSWER_DEADLINE_MS (60 * 1000)
#define LARGEST_BACKLOG (256 * MIB)

/* A connection: waiting for its request, being served, or taking its answer. */
struct client {
    LIST_ENTRY(client) siblings;
    struct link *link; /* NULL once it has gone */
    struct event *deadline;
    struct caller caller;
    struct request *request;
    bool is_answered;
};

static LIST_HEAD(, client) clients;

static void free_client(struct client *client)
{
    LIST_REMOVE(client, siblings);
    link_free(client->link);
    event_free(client->deadline);
    free(client);
    server_note_activity();
}

static void answer(struct client *client, json_t *message)
{
    client->is_answered = true;
    client->request = NULL;
    if (client->link)
        link_send(client->link, message, NULL, 0);
    else
        json_decref(message);
    if (client->link && link_backlog(client->link))
        timer_start(client->deadline, ANSWER_DEADLINE_MS);
    else
        free_client(client);
}

static void abandon(struct request *request)
{
    if (request->abandoned)
        return;
    request->abandoned = true;
    if (request->on_abandon)
        request->on_abandon(request);
}

static void on_closed(void *context, const struct error *error)
{
    struct client *client = context;
    if (client->request) {
        link_free(client->link);
        client->link = NULL;
        abandon(client->request);
    } else if (error && !client->is_answered) {
        answer(client, control_error(error));
    } else {
        free_client(client);
    }
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct error error;
    error_set(&error, OUTCOME_FAILED, "no request came within %s", format_duration(REQUEST_DEADLINE_MS).text);
    on_closed(context, &error);
}

static void on_message(void *context, const struct message *message)
{
    struct client *client = context;
    if (client->request || client->is_answered)
        return;
    event_del(client->deadline);
    struct request *request = client->request = xcalloc(1, sizeof *request);
    request->client = client;
    request->caller = client->caller;
    request->descriptors = *link_incoming(client->link);
    *link_incoming(client->link) = (struct descriptors){0};
    dispatch(request, message->json);
}

void client_accept(int fd)
{
    struct client *client = xcalloc(1, sizeof *client), *other;
    client->caller = peer_as_caller(fd);
    client->link = link_new(fd, LONGEST_REQUEST, (struct link_handler){on_message, on_closed, client});
    client->deadline = timer_new(on_deadline, client);
    timer_start(client->deadline, REQUEST_DEADLINE_MS);
    unsigned connections = 0;
    LIST_FOREACH(other, &clients, siblings)
        connections += other->caller.uid == client->caller.uid;
    LIST_INSERT_HEAD(&clients, client, siblings);
    if (connections >= MOST_CONNECTIONS_A_USER) {
        struct error error;
        error_set(&error, OUTCOME_FAILED, "uid %u has its limit of %d connections to the daemon open; close some",
                  client->caller.uid, MOST_CONNECTIONS_A_USER);
        answer(client, control_error(&error));
    }
}

static void send_to_client(struct request *request, json_t *message, const void *data, size_t size)
{
    struct client *client = request->client;
    if (!client->link || link_backlog(client->link) > LARGEST_BACKLOG) {
        json_decref(message);
        if (client->link)
            shutdown(link_socket(client->link), SHUT_RDWR);
        return;
    }
    link_send(client->link, message, data, size);
}

void request_send(struct request *request, json_t *event, const void *data, size_t size)
{
    send_to_client(request, json_pack("{so}", "event", event), data, size);
}

size_t request_backlog(const struct request *request)
{
    return request->client->link ? link_backlog(request->client->link) : 0;
}

void request_progress(struct request *request, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!request_backlog(request))
        send_to_client(request, json_pack("{so}", "progress", json_text(text)), NULL, 0);
}

static json_t *delete_transient(struct store *store, void *id)
{
    snapshot_delete(store, *(int64_t *)id);
    free(id);
    return NULL;
}

void request_done(void *context, json_t *result, const struct error *error)
{
    struct request *request = context;
    answer(request->client,
           error ? control_error(error) : control_result(result ? json_incref(result) : json_object()));
    ARRAY_EACH(id, &request->transients)
        store_write(delete_transient, NULL, xmemdup(id, sizeof *id));
    if (request->transients.count)
        store_write_tidy(NULL, NULL);
    json_decref(request->arguments);
    descriptors_close(&request->descriptors);
    targets_free(&request->targets);
    ARRAY_FREE(&request->snapshots);
    ARRAY_FREE(&request->transients);
    free(request);
}

void request_finish(struct request *request, json_t *result)
{
    request_done(request, result, NULL);
    json_decref(result);
}

void request_fail(struct request *request, const char *format, ...)
{
    struct error error = {.outcome = OUTCOME_FAILED};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    request_done(request, NULL, &error);
}

void request_hold_until_exit(struct request *request)
{
    if (request->client->link)
        fcntl(link_socket(request->client->link), F_DUPFD_CLOEXEC, 0);
}

/* Abandoning one request may finish others, so each search starts afresh. */
static void abandon_all(void)
{
    for (struct client *client = LIST_FIRST(&clients); client;) {
        if (client->request && !client->request->abandoned) {
            abandon(client->request);
            client = LIST_FIRST(&clients);
        } else {
            client = LIST_NEXT(client, siblings);
        }
    }
}

static bool has_clients(void)
{
    struct client *client;
    LIST_FOREACH(client, &clients, siblings)
        if (client->request || !server.is_stopping)
            return true;
    return false;
}

static const struct service request_service = {.stop = abandon_all, .is_busy = has_clients};
REGISTER_SERVICE(request_service);
