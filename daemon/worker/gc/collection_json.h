/* A garbage collection as the commands show it. */
#pragma once

#include "daemon/worker/gc/collection.h"

/* null for GC_UNKNOWN. */
json_t *gc_figure_json(uint64_t figure);
/* To the microsecond. */
json_t *gc_ms_json(int64_t ns);
/* What a line of text shows. */
json_t *gc_collection_brief_json(const struct gc_collection *collection);
json_t *gc_collection_generations_json(const struct gc_collection *collection);
json_t *gc_collection_json(const struct gc_collection *collection);
