/* The *digest* of an assembly: the part of its metadata that names need, in a form that is used in place.
 *
 *     header | types | fields | interfaces | shapes | strings
 *
 * Strings are offsets into the last part, where 0 is "". Digests are stored, so a change takes a new DIGEST_FORMAT. */
#pragma once

#include "base/cursor.h"

#define DIGEST_FORMAT 1
#define DEEPEST_SHAPE 32
#define DEEPEST_NESTING 32
#define CLOSURE_PREFIX "<>c__DisplayClass"
#define PACKED __attribute__((packed))

struct PACKED digest_header {
    uint32_t format;
    uint32_t type_count, field_count, interface_count, shape_count, string_bytes;
    uint32_t assembly; /* assembly_name_id */
};

enum definition_flag {
    DEFINES_INTERFACE = 1,
    DEFINES_STRUCT = 2,
    DEFINES_ENUM = 4,
    DEFINES_SEALED = 8,
    DEFINES_VISIBLE = 16, /* other assemblies can name it */
};

enum variance {
    INVARIANT,
    COVARIANT,
    CONTRAVARIANT
};

/* Type i is row i + 1 of the TypeDef table. Its fields and interfaces end where the next type's begin. */
struct PACKED definition {
    uint64_t id;       /* type_name_id */
    uint64_t variance; /* two bits for each of the first 32 parameters */
    uint32_t name, namespace;
    uint32_t origin; /* for a closure, the compiler's name of a method of it, such as "<Subscribe>b__0" */
    uint32_t outer;  /* a type, or NO_INDEX */
    uint32_t base;   /* a shape, or NO_INDEX */
    uint32_t first_field, first_interface;
    uint16_t arity; /* with the parameters of its outer types */
    uint8_t flags;
};

/* Only fields that may hold a reference. Thread statics, which the runtime never reports, are left out. */
struct PACKED field {
    uint32_t name, shape;
    uint8_t is_static;
};

enum shape_kind {
    SHAPE_UNKNOWN,
    SHAPE_CLASS,
    SHAPE_VALUE,
    SHAPE_VECTOR,    /* T[], with one argument */
    SHAPE_MATRIX,    /* any other array */
    SHAPE_PARAMETER, /* of the declaring type, numbered by `id` */
    SHAPE_KIND_COUNT
};

/* A type as a signature spells it. Its arguments follow it. */
struct PACKED shape {
    uint64_t id;
    uint32_t home; /* a type if `is_local`, else the assembly_name_id of the assembly that is said to have it, or 0 */
    uint16_t span; /* shapes from this one to the end of its arguments */
    uint8_t kind, is_local, argument_count;
};

struct PACKED interface {
    uint32_t shape;
};

struct digest {
    struct digest_header header;
    const struct definition *types;
    const struct field *fields;
    const struct interface *interfaces;
    const struct shape *shapes;
    const char *strings;
};

/* Checks every index and offset, so that no later use has to. The digest borrows the bytes. */
bool digest_open(struct cursor bytes, struct digest *digest);

static inline uint32_t digest_fields_end(const struct digest *digest, uint32_t type)
{
    return type + 1 < digest->header.type_count ? digest->types[type + 1].first_field : digest->header.field_count;
}

static inline uint32_t digest_interfaces_end(const struct digest *digest, uint32_t type)
{
    return type + 1 < digest->header.type_count ? digest->types[type + 1].first_interface
                                                : digest->header.interface_count;
}

/* A hash of a type's full name, by which assemblies refer to one another's types. `outer` is an id, or 0. */
uint64_t type_name_id(uint64_t outer, const char *namespace, const char *name);
/* A hash of an assembly's simple name, in any letter case. It is never 0. */
uint32_t assembly_name_id(const char *name, size_t length);

#define SYSTEM_TYPE_ID(name) type_name_id(0, "System", name)
