/* What part a type plays in holding memory, judged by the names that every source of snapshots gives. */
#pragma once

#include "heap/types.h"

#define ASYNC_BOX "AsyncStateMachineBox<"

enum type_role {
    ROLE_ARRAY,
    ROLE_COLLECTION,
    ROLE_SPINE, /* a part of a collection whose arrays are parts too */
    ROLE_NODE,  /* a part of a collection that holds an item */
    ROLE_FRAMEWORK,
    ROLE_APPLICATION,
};

enum type_role type_role(const struct type_table *types, uint32_t type);
/* Whether it is the runtime's box around an async method, whose fields hold that method's variables. */
bool type_is_async_box(const struct type_table *types, uint32_t type);
/* Whether a programmer would know the type's fields: those of the application, and an async method's variables. */
bool type_is_familiar(const struct type_table *types, uint32_t type);
/* Of a type, a static or a module. */
bool is_framework_name(const char *name);
