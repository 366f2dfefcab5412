/* Reads the assemblies of each new snapshot's process, once its pause is over, and stores its types' source names. */
#pragma once

#include <stdint.h>

/* Calls `ready` on a later turn of the loop, once that work is over for the snapshot, however it ended. A command that
 * `needs` anything waits for its snapshots in this way without asking. */
void names_when_ready(int64_t snapshot, void (*ready)(void *context), void *context);
