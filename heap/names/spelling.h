/* How types and fields are written. What the C# compiler made up is written in braces, and says where it comes from:
 * "Shop.Feed.{closure in Subscribe}", "Shop.Feed.{async Poll}". */
#pragma once

#include "heap/names/catalog.h"

/* Appends a type with its namespace and outer types. `arguments` has one name for each of its parameters. */
void spell_entry(const struct catalog *catalog, uint32_t entry, const char *const *arguments, struct buffer *text);

/* Appends the property, parameter or variable that a compiler's field stands for; any other field as it is. */
void spell_field(const char *name, struct buffer *text);
/* "Orders" for each of "Orders", "<Orders>k__BackingField" and "Shop.Ledger.Orders". Stored keys depend on it. */
char *field_alone(const char *name);

/* Gives a source name to each type of the catalog's table that has none, and that is known in every part. */
void spell_types(const struct catalog *catalog, struct type_table *table);
