/* Why load contexts do not unload. Each object of a collectible context refers to its loader allocator, which holds
 * the context's statics. The runtime lists those statics as roots, but they do not keep the context alive. */
#pragma once

#include "heap/graph.h"

#define LOADER_ALLOCATOR "System.Reflection.LoaderAllocator"

/* By type: whether it is the loader allocator. NULL if the heap has none. */
bool *loader_allocator_types(const struct type_table *types);
/* By root: whether it is a static that a loader allocator holds. The graph needs its edges. */
bool *collectible_statics(const struct graph *graph, const bool *is_allocator) ALLOCATES;
