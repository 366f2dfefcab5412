/* Numbers distinct strings in the order in which they first come. A zeroed index is empty. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct string_index {
    struct string_entry *entries;
    ARRAY(const char *) strings; /* by number */
};

/* Returns the string's number, which is the count before the call if it is new. */
uint32_t string_index_add(struct string_index *index, const char *text);
void string_index_free(struct string_index *index);
