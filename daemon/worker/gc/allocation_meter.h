/* Works out what a program allocated between collections, from the sizes of its generations. */
#pragma once

#include "daemon/worker/gc/collection.h"

/* A zeroed one has seen no collection. */
struct allocation_meter {
    struct gc_generations left_by_last;
    int64_t left_at_ns;
    bool background_swept;
};

/* Sets the collection's `allocated_bytes` and `allocated_in_ns`. Collections come in the order in which they finish. */
void allocation_meter_add(struct allocation_meter *meter, struct gc_collection *collection);

/* For when a collection may have been missed. */
static inline void allocation_meter_restart(struct allocation_meter *meter)
{
    meter->left_by_last.count = 0;
}

static inline void allocation_meter_free(struct allocation_meter *meter)
{
    ARRAY_FREE(&meter->left_by_last);
}
