#pragma once

#include "store/store.h"

/* Creates the tables or runs the migrations that the file lacks, in one transaction. Fails the store, having written
 * nothing, if the file is not ours or is newer than this program. */
void schema_bring_up_to_date(struct store *store);
