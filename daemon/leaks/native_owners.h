/* Small managed objects that each stand for much native memory: load contexts, threads and assemblies. */
#pragma once

#include "store/store.h"

/* A sentence about the first kind that multiplied over three snapshots, and is still doing so; or NULL. */
json_t *native_owners_multiplying(struct store *reader, int64_t first, int64_t middle, int64_t last);
