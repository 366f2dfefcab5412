/* Which of a type's fields can refer to an object of another type. */
#pragma once

#include "heap/names.h"
#include "heap/names/terms.h"

struct references {
    struct terms *terms;
    ARRAY(struct slot) slots;
    ARRAY(struct layout) layouts;
    ARRAY(struct field_names) answers;
    struct index_map layouts_by_type, answers_by_pair;
};

struct field_names references_find(struct references *references, uint32_t holder, uint32_t target);
void references_free(struct references *references);
