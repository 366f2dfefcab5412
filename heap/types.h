/* The types of one heap, as the runtime described them. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/index_map.h"

#define MOST_TYPES (4U << 20)
#define BUILD_ID_SIZE 20

/* Among the runtime's flags. */
#define MODULE_IS_DYNAMIC 0x04
#define TYPE_IS_ARRAY 0x08
#define TYPE_IS_NATIVE 0x10 /* NativeAOT: its module's id is the image's address, and its token an offset from that */

struct heap_module {
    uint64_t runtime_id;
    char *path; /* as the target sees it; "" if unknown */
    uint32_t flags;
    uint8_t build_id[BUILD_ID_SIZE]; /* the GUID and age of its debug record, or zeros */
    uint32_t load_order;             /* its place in the runtime's list, from 1; 0 if it was not listed */
};

static inline bool build_id_is_known(const uint8_t *build_id)
{
    return memcmp(build_id, (const uint8_t[BUILD_ID_SIZE]){0}, BUILD_ID_SIZE) != 0;
}

struct heap_type {
    uint64_t runtime_id; /* unique in the table */
    char *runtime_name;  /* "" if the runtime did not name it */
    char *name;          /* the C# spelling, or a stand-in that says that it has no name */
    char *source_name;   /* with what the assembly's metadata adds, or NULL */
    uint32_t module;     /* an index, or NO_INDEX */
    uint32_t token, flags;
    uint8_t element_type;
    uint32_t argument_count;
    uint64_t *arguments; /* runtime ids of the generic arguments, or of an array's element type */
    uint64_t count, bytes;
};

/* A graph's objects refer to the types by index. Those with objects come first. A zeroed table is empty. */
struct type_table {
    ARRAY(struct heap_type) types;
    ARRAY(struct heap_module) modules;
    struct index_map types_by_id, modules_by_id;
    uint32_t modules_listed; /* the last load order given out */
};

/* Each returns the index for a runtime id, adding a nameless entry if there is none. */
uint32_t type_table_intern(struct type_table *table, uint64_t runtime_id);
uint32_t type_table_intern_module(struct type_table *table, uint64_t runtime_id);

/* Gives type `index` a copy of all that `description` says but its id, module and totals. A NULL `name` is spelled
 * from the runtime name. */
void type_table_describe(struct type_table *table, uint32_t index, const struct heap_type *description,
                         uint32_t module);
/* The same for the type with the description's id, which is added if need be. Returns its index. */
uint32_t type_table_put(struct type_table *table, const struct heap_type *description, uint32_t module);
/* Gives a module a copy of the description with its id, and returns its index. */
uint32_t type_table_describe_module(struct type_table *table, const struct heap_module *description);

/* Adds the modules of `known`, and describes from it each type that `table` has no name for, with its arguments. */
void type_table_fill(struct type_table *table, const struct type_table *known);

/* Types with objects and no name. */
uint32_t type_table_unnamed(const struct type_table *table);

/* The best name to show. */
static inline const char *heap_type_display_name(const struct heap_type *type)
{
    return type->source_name ? type->source_name : type->name;
}

/* The form in which a table passes between processes. `table` must be freed even if decoding fails. */
void type_table_encode(const struct type_table *table, struct buffer *bytes);
bool type_table_decode(struct cursor bytes, struct type_table *table, struct error *error);

void type_table_free(struct type_table *table);
