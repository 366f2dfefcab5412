/* The messages between the client and the daemon, and between the daemon and a worker.
 *
 * A message is two u32 sizes, a JSON object of the first size and raw bytes of the second. One side sends a request,
 * {"version", "command", "arguments"}, with any descriptors that it needs. The other answers with any number of
 * {"progress"} and {"event"} messages, then one {"result"} or {"error", "outcome"}. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/json.h"

#define CONTROL_VERSION 1
#define CONTROL_HEADER_SIZE 8
#define LONGEST_REQUEST (64U << 10)
#define LONGEST_MESSAGE (1U << 30)

#define SYSTEM_SOCKET "/run/gcdumpd/control.sock"
#define CONTROL_SOCKET_NAME "control.sock"     /* in a private daemon's store */
#define DAEMON_ALREADY_RUNNING OUTCOME_REFUSED /* how gcdumpd exits when another one has its store */

struct message {
    json_t *json;       /* owned */
    struct cursor data; /* borrowed from the bytes that were decoded */
};

/* Appends a message, and releases `json`. */
void control_encode(struct buffer *output, json_t *json, const void *data, size_t size);
/* Decodes the message at the front of `bytes` and moves past it. Leaves `message->json` NULL if it has not all come. */
bool control_decode(struct cursor *bytes, size_t limit, struct message *message, struct error *error);

/* Each takes over its JSON argument. */
json_t *control_request(const char *command, json_t *arguments);
json_t *control_result(json_t *result);
json_t *control_error(const struct error *error);

/* Fills `error` and returns true if `json` is an error. */
bool control_is_error(const json_t *json, struct error *error);
