#include "base/array.h"

#include <sys/param.h>

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    *capacity = MAX(needed, *capacity + *capacity / 2 + 8);
    return xreallocarray(items, *capacity, item_size);
}
