#pragma once

#include "daemon/offload.h"
#include "daemon/target/target.h"

/* Asks the runtime for its version, entry assembly and cookie, which also proves that it is answering. Sets
 * `runtime_major`. It causes no collection. `done` is never called from inside this call. */
void target_identify(struct target *target, double deadline_ms, task_done *done, void *context);
