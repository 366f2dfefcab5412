#pragma once

#include "daemon/target/discovery.h"

/* Finds the target of --diagnostic-port. The request's next descriptor is either a runtime's socket file, or a
 * listening socket on which a runtime is awaited. */
void target_find_behind_port(struct request *request, targets_found *found);
