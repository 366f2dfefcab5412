/* Learns the size of a process that /proc does not show, as from a sidecar, from the runtime's own counters. It takes
 * about a second and causes no collection. */
#pragma once

#include "daemon/offload.h"
#include "daemon/target/target.h"

/* Fills the vitals of an identified target, or leaves them if no counter comes. `done` gets no error, and is never
 * called from inside this call. */
void target_gauge(struct target *target, task_done *done, void *context);
