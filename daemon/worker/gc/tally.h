/* Sums events by the type that they name. */
#pragma once

#include "base/cursor.h"
#include "base/index_map.h"
#include "base/json.h"
#include "base/string_index.h"

struct tally_row {
    const char *name;
    uint64_t events, bytes, large_bytes;
};

/* A zeroed one is empty. */
struct tally {
    ARRAY(struct tally_row) rows;
    struct string_index names;
    struct index_map rows_by_hash;
};

/* The row of a type, given its name as the runtime sent it. It lasts until the next call. */
struct tally_row *tally_row(struct tally *tally, struct cursor utf16_name);
/* Puts the most bytes first. No row may be asked for afterwards. */
void tally_sort(struct tally *tally);
void tally_free(struct tally *tally);
