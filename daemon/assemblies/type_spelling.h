/* Has a worker spell a snapshot's new types, from its stored assemblies or from a NativeAOT program's symbols. */
#pragma once

#include "daemon/assemblies/mapped_files.h"
#include "daemon/offload.h"

/* `files` must last until `done` is called. */
void type_spelling_start(int64_t snapshot, uid_t owner, const struct mapped_files *files, task_done *done,
                         void *context);
