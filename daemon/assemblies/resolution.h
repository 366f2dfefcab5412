/* The work of daemon/assemblies/resolver.h for one snapshot. */
#pragma once

#include "daemon/assemblies/mapped_files.h"
#include "daemon/offload.h"
#include "daemon/target/target.h"

/* Takes over `files`. A module that cannot be read is recorded as such, and is no error. */
void resolution_start(int64_t snapshot, struct target *target, struct mapped_files files, task_done *done,
                      void *context);
