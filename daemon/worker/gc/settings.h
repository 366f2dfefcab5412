/* The collector's mode and settings, from its collections and from the event that .NET 6 and later send at a rundown.
 */
#pragma once

#include "daemon/worker/gc/collection.h"

/* A zeroed one knows nothing. */
struct gc_settings {
    struct gc_event rundown, last_global;
    bool has_collection, server, has_background;
    uint64_t most_heaps;
};

void gc_settings_add_collection(struct gc_settings *settings, const struct gc_collection *collection);
/* {mode, heaps, concurrent, latency_mode, hard_limit_bytes, ...}, with null for what is unknown. */
json_t *gc_settings_json(const struct gc_settings *settings);
