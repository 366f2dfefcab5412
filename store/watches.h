/* What the rules remember of a process. `key` has "pid", "start_ticks" and "boot_id". */
#pragma once

#include "store/store.h"

/* {"history": its row of the table `watch`, "snapshot": its newest}. Each is absent if there is none. */
json_t *watch_load(struct store *store, const json_t *key);
/* `row` has members named as the columns of that table. */
void watch_save(struct store *store, const json_t *row);
void watch_delete(struct store *store, const json_t *key);
/* Removes the rows of the processes that `has_ended`. */
void watches_sweep(struct store *store, bool (*has_ended)(const json_t *key));
