/* A listening Unix socket on the loop. */
#pragma once

#include "base/error.h"

struct listener;

/* `accepted` takes over a non-blocking descriptor. */
typedef void listener_handler(void *context, int fd);

/* Takes over `fd`, which is listening already. */
struct listener *listener_adopt(int fd, listener_handler *accepted, void *context);
/* Binds `path`, replacing a socket that no one listens on. Inside the store it is for the owner alone; elsewhere
 * anyone may connect, and is known by their credentials. */
struct listener *listener_bind(const char *path, listener_handler *accepted, struct error *error);
/* Removes the file that listener_bind made. Accepts NULL. */
void listener_free(struct listener *listener);
