/* A route as the commands show it. */
#pragma once

#include "base/json.h"
#include "heap/routes.h"

/* From the root down: [{type, field, repeats, weak_value}]. A step's field is the one that refers to it. */
json_t *route_steps(const struct routes *routes, const struct type_table *types, uint32_t route);
/* "static Shop.PriceFeed.Changed: System.EventHandler -> _target: Shop.Basket", with only the fields that are certain.
 * A long way from the root down to the route `subject` is cut short. */
json_t *route_text(const struct routes *routes, const struct type_table *types, uint32_t route, uint32_t subject);
