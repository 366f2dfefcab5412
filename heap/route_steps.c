#include "heap/route_steps.h"

#define MOST_STEPS_ABOVE 4

json_t *route_steps(const struct routes *routes, const struct type_table *types, uint32_t route)
{
    json_t *steps = json_array();
    for (const struct route *at; route; route = at->parent) {
        at = &routes->items[route];
        json_array_insert_new(steps, 0,
                              json_pack("{so so sb sb}", "type",
                                        json_text(heap_type_display_name(&types->types.items[at->type])), "field",
                                        json_text(at->label), "repeats", at->flags & ROUTE_REPEATS, "weak_value",
                                        at->flags & ROUTE_WEAK_VALUE));
    }
    return steps;
}

json_t *route_text(const struct routes *routes, const struct type_table *types, uint32_t route, uint32_t subject)
{
    ARRAY(const struct route *) trail = {0}; /* from the end up */
    size_t above = 0;
    for (; route; route = routes->items[route].parent) {
        ARRAY_PUSH(&trail, &routes->items[route]);
        above += route < subject;
    }
    struct buffer text = {0};
    for (size_t step = 0; step < trail.count; step++) {
        if (step == 1 && above > MOST_STEPS_ABOVE) {
            buffer_printf(&text, " -> (%zu steps)", above - 2);
            step = above - 1;
        }
        const struct route *at = trail.items[trail.count - 1 - step];
        const char *field = at->flags & ROUTE_CANDIDATES ? NULL : at->label;
        if (step)
            buffer_printf(&text, " -> ");
        else
            buffer_printf(&text, field ? "%s " : "[%s] ", route_root_name(at->root_kind));
        if (field)
            buffer_printf(&text, "%s: ", field);
        buffer_printf(&text, "%s%s", heap_type_display_name(&types->types.items[at->type]),
                      at->flags & ROUTE_WEAK_VALUE ? " (weak-table value)" : "");
    }
    json_t *json = json_text(text.count ? (char *)text.items : "");
    ARRAY_FREE(&text);
    ARRAY_FREE(&trail);
    return json;
}
