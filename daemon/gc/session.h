#pragma once

#include "daemon/target/target.h"

/* Chooses a recording's keywords and buffer from its arguments, or refuses a target that has no memory to spare. It
 * reads files, so call it off the loop. */
bool recording_session(const struct target *target, const json_t *arguments, struct session_request *session,
                       struct error *error);
