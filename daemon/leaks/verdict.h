/* The answer of `leaks`, from stored summaries alone. */
#pragma once

#include "store/store.h"

/* Judges the life of the process that `snapshot` is of, up to that one and from `since_ms` (0 for all). Snapshots that
 * are not analysed yet are left out. The members are those of `leaks --json` (docs/leaks.md): {verdict, snapshots,
 * from, to, seconds_to_limit, suspects: [{holder, path, hint, retained_bytes, bytes_per_hour...}]} Returns NULL if the
 * store fails. */
json_t *verdict_of_life(struct store *reader, int64_t snapshot, int64_t since_ms);
