/* Control messages and descriptors over a socket, to a client or a worker, without blocking. */
#pragma once

#include "base/io.h"
#include "proto/control.h"

struct link;

/* Either may free the link. */
struct link_handler {
    /* The message is the handler's only during the call. */
    void (*message)(void *context, const struct message *message);
    /* Nothing more will come or go. `error` is NULL if the other side just hung up. */
    void (*closed)(void *context, const struct error *error);
    void *context;
};

/* Takes over `fd`. A message that comes may have at most `limit` bytes. */
struct link *link_new(int fd, size_t limit, struct link_handler handler);
void link_free(struct link *link);

/* Takes over `json`. Descriptors added to link_outgoing before the call go with it, and are closed. */
void link_send(struct link *link, json_t *json, const void *data, size_t size);
struct descriptors *link_outgoing(struct link *link);
struct descriptors *link_incoming(struct link *link);
/* The bytes that the other side has yet to take. */
size_t link_backlog(const struct link *link);
int link_socket(const struct link *link);
