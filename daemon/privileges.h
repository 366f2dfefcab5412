#pragma once

#include "base/error.h"

/* Leaves root for the user `name`, keeping two capabilities: CAP_SYS_PTRACE, to look into another user's /proc/PID,
 * and CAP_DAC_OVERRIDE, to connect to a socket of mode 0600. Call it before any thread starts. */
bool become_user(const char *name, struct error *error);
