/* What part a type plays in holding memory, judged by the names that every source of snapshots gives. */
#pragma once

#include "heap/types.h"

enum type_role {
    ROLE_ARRAY,
    ROLE_COLLECTION,
    ROLE_SPINE, /* a part of a collection whose arrays are parts too */
    ROLE_NODE,  /* a part of a collection that holds an item */
    ROLE_FRAMEWORK,
    ROLE_APPLICATION,
};

enum type_role type_role(const struct type_table *types, uint32_t type);
