#include "heap/routes.h"

#include "heap/type_roles.h"

#define FARTHEST_ANCHOR 5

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
        if (!parent && routes->items[at].root_kind != ROOT_STATIC)
            break;
        if (!parent || type_role(types, routes->items[parent].type) == ROLE_APPLICATION)
            return at;
        at = parent;
    }
    uint32_t parent = routes->items[route].parent;
    return parent && type_role(types, routes->items[parent].type) == ROLE_COLLECTION ? parent : route;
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
    const char *holder = heap_type_display_name(&types->types.items[routes->items[owner].type]);
    if (at->flags & ROUTE_WEAK_VALUE)
        return xasprintf("%s (weak-table value of %s)", type, holder);
    /* Two fields that it may be still tell the reader where to look. */
    if (top != route || !at->label || strchr(at->label, '|') != strrchr(at->label, '|'))
        return xasprintf("%s (in %s)", type, holder);
    return xasprintf(at->flags & ROUTE_CANDIDATES ? "%s.(%s)" : "%s.%s", holder, at->label);
}
