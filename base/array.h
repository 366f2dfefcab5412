/* Growable arrays of any type. A zeroed one is empty. Growing one moves its items. */
#pragma once

#include <stddef.h>

#include "base/memory.h"

#define ARRAY(type)                                                                                                    \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size) ALLOCATES;

/* Makes room for `more` items beyond the present ones. */
#define ARRAY_RESERVE(array, more)                                                                                     \
    ((array)->items && (array)->capacity - (array)->count >= (size_t)(more)                                            \
         ? (void)0                                                                                                     \
         : (void)((array)->items = array_grow((array)->items, &(array)->capacity, (array)->count + (more),             \
                                              sizeof *(array)->items)))

#define ARRAY_PUSH(array, ...)                                                                                         \
    do {                                                                                                               \
        __typeof__(*(array)->items) pushed_item = (__VA_ARGS__);                                                       \
        ARRAY_RESERVE(array, 1);                                                                                       \
        (array)->items[(array)->count++] = pushed_item;                                                                \
    } while (0)

/* Declares `item` as a pointer to each item in turn. */
#define ARRAY_EACH(item, array)                                                                                        \
    for (__typeof__(*(array)->items) *item = (array)->items; item && item < (array)->items + (array)->count; item++)

#define ARRAY_SORT(array, compare)                                                                                     \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) : (void)0)

#define ARRAY_FREE(array) (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
