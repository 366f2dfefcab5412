#include "heap/routes.h"

#include "base/text.h"
#include "heap/type_roles.h"

#define FARTHEST_ANCHOR 5
/* Further on, the way from one of the framework's statics is a mere shortest path through its services. */
#define FARTHEST_FRAMEWORK_STATIC 3
#define VARIABLE_PREFIX "StateMachine."

void routes_encode(const struct routes *routes, struct buffer *bytes)
{
    ARRAY_EACH(route, routes) {
        buffer_put_varint(bytes, route->parent);
        buffer_put_varint(bytes, route->type);
        buffer_put_u8(bytes, route->flags);
        buffer_put_string(bytes, route->label ? route->label : "");
        buffer_put_u64(bytes, route->type_key);
        if (!route->parent) {
            buffer_put_u64(bytes, route->key);
            buffer_put_u8(bytes, route->root_kind);
            buffer_put_varint(bytes, route->slot);
        }
        buffer_put_varint(bytes, route->count);
        buffer_put_varint(bytes, route->own_bytes);
        buffer_put_varint(bytes, route->held_bytes);
        buffer_put_varint(bytes, route->retained_bytes);
    }
}

bool routes_decode(struct cursor bytes, bool labels, struct routes *routes)
{
    *routes = (struct routes){0};
    while (bytes.left) {
        struct route route = {.parent = (uint32_t)cursor_varint(&bytes)};
        if (route.parent && route.parent >= routes->count)
            return false;
        route.type = (uint32_t)cursor_varint(&bytes);
        route.flags = cursor_u8(&bytes);
        const char *label = cursor_string(&bytes);
        route.type_key = cursor_u64(&bytes);
        route.key = route.parent ? 0 : cursor_u64(&bytes);
        route.root_kind = route.parent ? routes->items[route.parent].root_kind : cursor_u8(&bytes);
        route.slot = route.parent ? 0 : cursor_varint(&bytes);
        route.count = cursor_varint(&bytes);
        route.own_bytes = cursor_varint(&bytes);
        route.held_bytes = cursor_varint(&bytes);
        route.retained_bytes = cursor_varint(&bytes);
        if (route.root_kind > NO_ROOT)
            return false;
        route.label = labels && *label ? xstrdup(label) : NULL;
        ARRAY_PUSH(routes, route);
    }
    return !bytes.overrun && routes->count;
}

void routes_free(struct routes *routes)
{
    ARRAY_EACH(route, routes)
        free(route->label);
    ARRAY_FREE(routes);
}

const char *route_root_name(unsigned root_kind)
{
    return root_kind == NO_ROOT ? "unreachable" : root_kind_name(root_kind);
}

uint32_t route_anchor(const struct routes *routes, const struct type_table *types, uint32_t route)
{
    uint32_t at = route;
    for (int steps = 0; steps <= FARTHEST_ANCHOR; steps++) {
        uint32_t parent = routes->items[at].parent;
        const char *label = routes->items[at].label;
        if (!parent && (routes->items[at].root_kind != ROOT_STATIC ||
                        (steps > FARTHEST_FRAMEWORK_STATIC && label && is_framework_name(label))))
            break;
        /* A box also holds what the runtime keeps for the method. */
        if (parent && type_is_async_box(types, routes->items[parent].type) && label && !strstr(label, VARIABLE_PREFIX))
            break;
        if (!parent || type_is_familiar(types, routes->items[parent].type))
            return at;
        at = parent;
    }
    uint32_t parent = routes->items[route].parent;
    if (parent && type_role(types, routes->items[parent].type) == ROLE_COLLECTION &&
        !(routes->items[route].flags & ROUTE_REPEATS))
        return parent;
    for (at = route; parent && type_is_token_part(types, routes->items[parent].type); parent = routes->items[at].parent)
        at = parent;
    return at;
}

/* An async method stands for its box. */
static char *owner_name(const struct type_table *types, uint32_t type)
{
    const char *method = type_async_method(types, type);
    return method && *method ? xstrndup(method, strlen(method) - 1)
                             : xstrdup(heap_type_display_name(&types->types.items[type]));
}

static char *name_in_owner(const struct route *at, const char *type, const char *owner, bool is_direct)
{
    if (at->flags & ROUTE_WEAK_VALUE)
        return xasprintf("%s (weak-table value of %s)", type, owner);
    /* Two fields that it may be still tell the reader where to look. */
    if (!is_direct || !at->label || strchr(at->label, '|') != strrchr(at->label, '|'))
        return xasprintf("%s (in %s)", type, owner);
    if (at->flags & ROUTE_CANDIDATES)
        return xasprintf("%s.(%s)", owner, at->label);
    bool is_variable = text_ends_with(owner, "}") && text_starts_with(at->label, VARIABLE_PREFIX);
    return xasprintf("%s.%s", owner, at->label + (is_variable ? strlen(VARIABLE_PREFIX) : 0));
}

char *route_name(const struct routes *routes, const struct type_table *types, uint32_t route)
{
    if (!route)
        return xstrdup("(many small holders)");
    const struct route *at = &routes->items[route];
    const char *type = heap_type_display_name(&types->types.items[at->type]);
    uint32_t top = route, owner = at->parent;
    for (; owner && !(at->flags & ROUTE_WEAK_VALUE) && type_role(types, routes->items[owner].type) < ROLE_FRAMEWORK;
         owner = routes->items[owner].parent)
        top = owner;
    if (!owner && routes->items[top].label)
        return top == route ? xstrdup(at->label) : xasprintf("%s (in %s)", type, routes->items[top].label);
    if (!owner)
        return xasprintf("%s (%s)", type, route_root_name(at->root_kind));
    char *holder = owner_name(types, routes->items[owner].type), *name = name_in_owner(at, type, holder, top == route);
    free(holder);
    return name;
}
