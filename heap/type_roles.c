#include "heap/type_roles.h"

#include "base/text.h"

#define ASYNC_BOX "AsyncStateMachineBox<"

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

const char *type_async_method(const struct type_table *types, uint32_t type)
{
    const char *box = strstr(heap_type_display_name(&types->types.items[type]), "." ASYNC_BOX);
    return box && type_is_async_box(types, type) ? box + strlen("." ASYNC_BOX) : NULL;
}

bool type_is_familiar(const struct type_table *types, uint32_t type)
{
    const char *method = type_async_method(types, type);
    return type_role(types, type) == ROLE_APPLICATION || (method && !is_framework_name(method));
}

bool type_is_token_part(const struct type_table *types, uint32_t type)
{
    const char *name = types->types.items[type].name;
    return type_role(types, type) == ROLE_FRAMEWORK &&
           (!strcmp(name, "Registrations") || text_ends_with(name, "CancellationTokenSource"));
}

bool type_is_delegate(const struct type_table *types, uint32_t type)
{
    const char *name = types->types.items[type].name;
    return text_matches("*EventHandler", name) || text_matches("*EventHandler<*", name) ||
           !strcmp(name, "System.Action") || text_starts_with(name, "System.Action<") ||
           text_starts_with(name, "System.Func<");
}
