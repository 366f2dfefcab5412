/* One client's request. It lasts until it is finished, exactly once, even if the client goes first. */
#pragma once

#include "base/io.h"
#include "daemon/target/target.h"
#include "store/store.h"

struct request {
    const struct command *command;
    struct caller caller;
    json_t *arguments;
    struct descriptors descriptors; /* of the user's files; those not taken are closed */
    ARRAY(int64_t) snapshots;
    struct targets targets;

    /* Set when the client has gone, or the daemon is stopping. `on_abandon` is then called, and should finish soon. */
    bool abandoned;
    void (*on_abandon)(struct request *request);
    void *state; /* the command's own, or that of the service that is preparing it */

    /* The dispatcher's own. */
    struct client *client;
    ARRAY(int64_t) transients;
    size_t services_prepared;
};

/* Replaces the progress line on the user's terminal. */
void request_progress(struct request *request, const char *format, ...) PRINTF_LIKE(2, 3);
/* Sends {"event": `event`} with raw bytes, and releases `event`. */
void request_send(struct request *request, json_t *event, const void *data, size_t size);
/* What the client has yet to read of what was sent. */
size_t request_backlog(const struct request *request);

/* Each finishes the request and frees it. request_finish releases `result`; request_done is a task_done. */
void request_finish(struct request *request, json_t *result);
void request_fail(struct request *request, const char *format, ...) PRINTF_LIKE(2, 3);
void request_done(void *request, json_t *result, const struct error *error);

/* Keeps the client's connection open until the daemon has exited. */
void request_hold_until_exit(struct request *request);

/* Takes over a connection to the control socket. */
void client_accept(int fd);
