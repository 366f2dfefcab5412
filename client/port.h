/* --diagnostic-port, for the commands that attach to a process. */
#pragma once

#include "client/command.h"

#define DIAGNOSTIC_PORT_OPTIONS                                                                                        \
    {"diagnostic-port", 0, OPTION_TEXT, "PATH", "a runtime's socket or its folder, or a path that it will dial",       \
     "target.port"},                                                                                                   \
    {                                                                                                                  \
        "dport", 0, OPTION_TEXT, "PATH", NULL, "target.port"                                                           \
    }

/* If the option was given, opens the socket that it names, or listens there until exit, for the next request. */
bool pass_diagnostic_port(struct invocation *invocation, struct error *error);
