/* Makes a target of a pid, or says why not. These read /proc and the target's files, so call them off the loop. */
#pragma once

#include "daemon/target/target.h"

enum finding {
    FOUND,
    NO_SUCH_PROCESS,
    NOT_DOTNET,
    NEEDS_RIGHTS,
    NO_SOCKET,
};

/* Opens /proc/PID, and reads its numbers. */
bool inspect_process(struct target *target, pid_t pid);
/* Looks for its diagnostics socket, inside its own root. Unless it is FOUND, `why` has the cause and the remedy. */
enum finding inspect_socket(struct target *target, struct error *why);
/* Pins it, and reads what else is shown of a target. False if it has gone. */
bool inspect_details(struct target *target);
