/* What the command gc prints as text. */
#pragma once

#include "base/json.h"

/* Rows come one at a time, so their columns have fixed widths. */
void print_collection_heading(void);
/* One line, and below it the phases and generations if `collection` has them. */
void print_collection(const json_t *collection);
void print_event(const json_t *event);

/* All of a result but its rows. */
void print_gc_summary(const json_t *result);
void print_recordings(const json_t *result);
