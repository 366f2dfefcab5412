/* Each appends {"snapshot", "problem"} to `problems` for what it finds wrong. */
#pragma once

#include "store/store.h"

/* SQLite's own checks of every page, index and reference, on a connection of their own. */
void check_file(const char *path, json_t *problems);
/* That each snapshot's types and chunks add up to its totals. */
void check_totals(struct store *store, json_t *problems);
