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
/* Whether it is the runtime's box around an async method, whose fields hold that method's variables. */
bool type_is_async_box(const struct type_table *types, uint32_t type);
/* Where the method begins in a box's name, which goes on with ">". NULL unless the metadata has named both. */
const char *type_async_method(const struct type_table *types, uint32_t type);
/* Whether a programmer would know its fields: it is a type of the application, or the box of one of its methods. */
bool type_is_familiar(const struct type_table *types, uint32_t type);
/* Whether it is a cancellation token's source, or what that keeps its callbacks in. */
bool type_is_token_part(const struct type_table *types, uint32_t type);
/* Knows only the commonest. */
bool type_is_delegate(const struct type_table *types, uint32_t type);
/* Of a type, a static or a module. */
bool is_framework_name(const char *name);
