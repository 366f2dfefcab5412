#include "heap/type_roles.h"

#include "base/text.h"

static const struct {
    const char *prefix;
    enum type_role role;
} FRAMEWORK_ROLES[] = {
    {"Node<", ROLE_NODE},
    {"System.Collections.Generic.LinkedListNode<", ROLE_NODE},
    {"System.Collections.Immutable.SortedInt32KeyNode<", ROLE_NODE},
    {"Tables<", ROLE_SPINE},
    {"Container<", ROLE_SPINE},
    {"Segment<", ROLE_SPINE},
    {"WorkStealingQueue<", ROLE_SPINE},
    {"System.Collections.Concurrent.ConcurrentQueueSegment<", ROLE_SPINE},
    {"System.Collections.Generic.TreeSet<", ROLE_SPINE},
    {"System.Collections.", ROLE_COLLECTION},
    {"System.Runtime.CompilerServices.ConditionalWeakTable<", ROLE_COLLECTION},
};

bool is_framework_name(const char *name)
{
    return text_starts_with(name, "System.") || text_starts_with(name, "Microsoft.");
}

enum type_role type_role(const struct type_table *types, uint32_t type)
{
    const char *name = types->types.items[type].name;
    uint32_t module = types->types.items[type].module;
    if (text_ends_with(name, "]"))
        return ROLE_ARRAY;
    /* A nested type comes without its namespace, so its module has to tell. */
    if (!is_framework_name(name) &&
        (module == NO_INDEX || !is_framework_name(text_file_name(types->modules.items[module].path))))
        return ROLE_APPLICATION;
    for (size_t i = 0; i < COUNT_OF(FRAMEWORK_ROLES); i++)
        if (text_starts_with(name, FRAMEWORK_ROLES[i].prefix))
            return FRAMEWORK_ROLES[i].role;
    return ROLE_FRAMEWORK;
}

bool type_is_async_box(const struct type_table *types, uint32_t type)
{
    return text_starts_with(types->types.items[type].name, ASYNC_BOX);
}

bool type_is_familiar(const struct type_table *types, uint32_t type)
{
    return type_role(types, type) == ROLE_APPLICATION || type_is_async_box(types, type);
}
