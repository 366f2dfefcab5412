/* The well-known ways to leak in .NET, told from the types on the path. */
#pragma once

#include "heap/routes.h"

struct leak_pattern {
    const char *name; /* for scripts */
    const char *hint; /* one line */
};

extern const struct leak_pattern LOAD_CONTEXT_PATTERN;

/* Objects pile up at `site`, and `focus` is it or lies below it. Returns NULL if no pattern fits. */
const struct leak_pattern *leak_pattern_of(const struct routes *routes, const struct type_table *types, uint32_t site,
                                           uint32_t focus);
