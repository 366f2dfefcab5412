/* What the daemon tells systemd, and takes from it. */
#pragma once

#include "base/error.h"

/* Sets `*fd` to the listening socket that systemd passed, or to -1 if there is none. */
bool systemd_take_socket(int *fd, struct error *error);
