/* Finds the daemon that the options or the environment select, and starts a private one on demand. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* `options` may have "store" and "socket". Unless it `may_start` one, a missing private daemon gives the socket -1. */
bool connect_to_daemon(const json_t *options, bool may_start, int *socket, struct error *error);
