/* One request to the daemon, and its answer. */
#pragma once

#include "client/command.h"

/* Sends `arguments`, which is borrowed, with the invocation's descriptors, shows the progress, and returns the result
 * or NULL. Starts a private daemon if need be. */
json_t *ask_daemon(struct invocation *invocation, const char *command, json_t *arguments, struct error *error);
/* Asks the daemon to stop, and waits until it has. The result has no "pid" if none was running. */
json_t *ask_daemon_to_stop(struct invocation *invocation, struct error *error);
