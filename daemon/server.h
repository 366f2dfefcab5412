/* The daemon as a whole: its settings, its one event loop, and the services that run on it. */
#pragma once

#include <event2/event.h>

#include "base/registry.h"
#include "store/store.h"

struct request;
struct target;
struct plan;

struct server {
    struct event_base *loop;
    char *store_folder, *socket_path; /* absolute */
    const char *admin_group;
    bool is_private; /* started on demand by a client; exits when idle */
    bool is_stopping;
    int64_t started_ms;
};

extern struct server server;
/* Also the answer to any abandoned request, as a client that has gone does not hear it. */
extern const struct error SHUTTING_DOWN;

/* A part of the daemon with a life of its own. Each member is optional, and runs on the loop unless it takes a store.
 * Services are called in the order of their files' names. */
struct service {
    bool (*start)(struct error *error);
    /* Begins winding down. The daemon exits once no service is busy. */
    void (*stop)(void);
    /* Also keeps a private daemon from exiting. */
    bool (*is_busy)(void);
    /* Adds to the answer of `status`, leaving out what `caller` may not see. */
    void (*status)(struct caller caller, json_t *status);

    /* Gets ready what a request's command `needs` of its snapshots. Calls `proceed`, or fails the request. */
    void (*prepare)(struct request *request, void (*proceed)(struct request *request));
    /* One service has this. Stores the request's next descriptor as a transient snapshot of the caller's, and calls
     * `opened`, or fails the request. */
    void (*open_file)(struct request *request, const char *name, void (*opened)(struct request *request, int64_t id));

    /* May refuse a collection before anything is paused, by failing `reader`. */
    void (*admit)(struct store *reader, const struct target *target, const json_t *options, const struct plan *plan);
    /* Around the sessions of each collection. `proceed` must be called, and soon. */
    void (*before_walk)(struct target *target, void (*proceed)(void));
    void (*after_walk)(struct target *target, double pause_ms);
    /* Between those two, if the walk was whole. `facts` is as for `save`. */
    void (*walked)(struct target *target, const json_t *facts);
    /* Writes more in the transaction that publishes a snapshot. `facts` is the worker's result, and more. */
    void (*save)(struct store *writer, int64_t snapshot, const json_t *facts);
    /* `target` is NULL for a file, and lasts only for the call unless it is retained. */
    void (*published)(int64_t snapshot, struct target *target);
    /* A collection stored nothing. `failure` is its row. */
    void (*failed)(struct target *target, const json_t *failure);
};

#define REGISTER_SERVICE(service) REGISTER(services, service)
REGISTRY(services, const struct service);

/* Calls a hook of every service that has it. */
#define SERVICES_CALL(hook, ...)                                                                                       \
    REGISTRY_EACH(called_service, services)                                                                            \
        if ((*called_service)->hook)                                                                                   \
    (*called_service)->hook(__VA_ARGS__)

/* Starts the services, and returns when they have stopped. */
bool server_run(struct error *error);
void server_stop(const char *reason);
/* Puts off a private daemon's exit. */
void server_note_activity(void);

/* A one-shot timer on the loop. */
struct event *timer_new(void (*expired)(evutil_socket_t, short, void *), void *context);
void timer_start(struct event *timer, double milliseconds);
/* Frees `*event` unless it is NULL, and makes it NULL. */
void event_clear(struct event **event);
