#pragma once

#include "heap/graph.h"
#include "heap/names/terms.h"

/* Sets names[i] to "Class.Field" for each root i whose declaring class is certain. The caller frees them. */
void statics_name(struct terms *terms, const struct graph *graph, char **names);
