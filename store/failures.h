/* The recent collections that stored nothing. */
#pragma once

#include "store/store.h"

/* `failure` has members named as the columns of that table. Only each user's newest are kept. */
void failure_record(struct store *store, const json_t *failure);
/* Newest first. */
json_t *failures_list(struct store *store);
