#pragma once

#include <stdint.h>

#include "base/error.h"

/* Ties this process's life to the daemon's, makes it the first choice of the out-of-memory killer, limits its memory,
 * drops its capabilities, and leaves it only the system calls that use memory and descriptors that it is given. */
bool sandbox_enter(int64_t memory_limit, struct error *error);
/* That one step alone. Fails with errno. */
bool sandbox_drop_capabilities(void);
