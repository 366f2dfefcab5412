/* Names that the runtime does not send. They are only shown: nothing is keyed by them. */
#pragma once

#include "heap/graph.h"

/* Either function may be NULL, and may return NULL. What it returns need last only until the next call. */
struct better_names {
    /* "Shop.PriceFeed.Changed" for a static that the runtime calls "Changed". */
    const char *(*static_name)(void *context, const struct root *root);
    /* The field of type `holder` that refers to an object of type `referenced`, or the candidates, as "a|b". */
    const char *(*field_name)(void *context, uint32_t holder, uint32_t referenced);
    void *context;
};
