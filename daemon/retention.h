/* Applies store/retention.h whenever the store may have grown. Either function may be called from any thread. */
#pragma once

#include <stdint.h>

int64_t store_limit_bytes(void);
/* What its database and write-ahead log take now. */
int64_t store_file_bytes(void);
