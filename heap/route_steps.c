#include "heap/route_steps.h"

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
