#include "proto/assembly_reader.h"

#include "base/text.h"
#include "base/units.h"
#include "proto/pe_image.h"
#include "proto/signature.h"

#define LARGEST_METADATA (256 * MIB)
/* Strings and blobs may overlap. Real assemblies stay far below this multiple of their metadata's size. */
#define MOST_EXPANSION 8

enum type_attribute {
    VISIBILITY = 7,
    IS_PUBLIC = 1,
    IS_NESTED_PUBLIC = 2,
    IS_NESTED_FAMILY = 4,
    IS_NESTED_FAMILY_OR_ASSEMBLY = 7,
    IS_INTERFACE = 0x20,
    IS_SEALED = 0x100,
};
enum field_attribute {
    IS_STATIC = 0x10,
    IS_LITERAL = 0x40,
    HAS_ADDRESS = 0x100
};

struct reader {
    struct metadata metadata;
    struct signature_reader signatures;
    uint32_t type_count;
    struct definition *types;
    ARRAY(struct field) fields;
    ARRAY(struct interface) interfaces;
    struct buffer strings;
    size_t most_string_bytes;
    struct index_map strings_by_address, thread_statics;
};

static uint32_t row_count(const struct reader *reader, enum metadata_table table)
{
    return reader->metadata.tables[table].count;
}

static uint32_t keep_string(struct reader *reader, const char *text)
{
    reader->metadata.damaged |= reader->strings.count > reader->most_string_bytes;
    if (!*text || reader->metadata.damaged)
        return 0;
    uint32_t offset = index_map_get(&reader->strings_by_address, (uintptr_t)text);
    if (offset == NO_INDEX) {
        offset = (uint32_t)reader->strings.count;
        index_map_put(&reader->strings_by_address, (uintptr_t)text, offset);
        buffer_put_string(&reader->strings, text);
    }
    return offset;
}

static const char *kept_string(const struct reader *reader, uint32_t offset)
{
    return (const char *)reader->strings.items + offset;
}

/* The type in a row, or a spare one if there is no such row. */
static struct definition *type_in_row(struct reader *reader, uint32_t row)
{
    bool exists = row - 1 < reader->type_count;
    reader->metadata.damaged |= !exists;
    return &reader->types[exists ? row - 1 : reader->type_count];
}

struct rows {
    uint32_t first, end;
};

/* A type's fields or methods. */
static struct rows members_of(struct reader *reader, uint32_t type, unsigned column, enum metadata_table table)
{
    uint32_t last = row_count(reader, table) + 1;
    struct rows rows = {metadata_number(&reader->metadata, TABLE_TYPE_DEF, type + 1, column), last};
    if (type + 1 < reader->type_count)
        rows.end = metadata_number(&reader->metadata, TABLE_TYPE_DEF, type + 2, column);
    reader->metadata.damaged |= rows.first > rows.end || rows.end > last;
    return reader->metadata.damaged ? (struct rows){0} : rows;
}

static void read_nesting_and_parameters(struct reader *reader)
{
    struct metadata *metadata = &reader->metadata;
    for (uint32_t row = 1; row <= row_count(reader, TABLE_NESTED_CLASS); row++) {
        struct definition *outer =
            type_in_row(reader, metadata_number(metadata, TABLE_NESTED_CLASS, row, NESTED_CLASS_OUTER));
        type_in_row(reader, metadata_number(metadata, TABLE_NESTED_CLASS, row, NESTED_CLASS_INNER))->outer =
            (uint32_t)(outer - reader->types);
    }
    for (uint32_t row = 1; row <= row_count(reader, TABLE_GENERIC_PARAM); row++) {
        struct metadata_row owner = metadata_link(metadata, TABLE_GENERIC_PARAM, row, GENERIC_PARAM_OWNER);
        if (owner.table != TABLE_TYPE_DEF)
            continue;
        struct definition *type = type_in_row(reader, owner.row);
        uint32_t number = metadata_number(metadata, TABLE_GENERIC_PARAM, row, GENERIC_PARAM_NUMBER);
        uint64_t variance = metadata_number(metadata, TABLE_GENERIC_PARAM, row, GENERIC_PARAM_FLAGS) & 3;
        type->arity++;
        type->variance |= number < 32 ? variance << 2 * number : 0;
    }
}

static bool is_visible(uint32_t attributes)
{
    uint32_t visibility = attributes & VISIBILITY;
    return visibility == IS_PUBLIC || visibility == IS_NESTED_PUBLIC || visibility == IS_NESTED_FAMILY ||
           visibility == IS_NESTED_FAMILY_OR_ASSEMBLY;
}

/* Sets what depends on the chain of outer types, which may come later in the table. */
static void identify(struct reader *reader, uint32_t index)
{
    uint32_t chain[DEEPEST_NESTING], depth = 0, link = index;
    for (; link != NO_INDEX && depth < DEEPEST_NESTING; link = reader->types[link].outer)
        chain[depth++] = link;
    reader->metadata.damaged |= link != NO_INDEX;
    struct definition *type = &reader->types[index];
    bool visible = true;
    while (depth--) {
        const struct definition *part = &reader->types[chain[depth]];
        type->id = type_name_id(type->id, kept_string(reader, part->namespace), kept_string(reader, part->name));
        visible &= is_visible(metadata_number(&reader->metadata, TABLE_TYPE_DEF, chain[depth] + 1, TYPE_DEF_FLAGS));
    }
    type->flags = visible ? DEFINES_VISIBLE : 0;
}

static void read_base(struct reader *reader, uint32_t index)
{
    struct definition *type = &reader->types[index];
    uint32_t attributes = metadata_number(&reader->metadata, TABLE_TYPE_DEF, index + 1, TYPE_DEF_FLAGS);
    type->flags |= (attributes & IS_INTERFACE ? DEFINES_INTERFACE : 0) | (attributes & IS_SEALED ? DEFINES_SEALED : 0);
    struct metadata_row base = metadata_link(&reader->metadata, TABLE_TYPE_DEF, index + 1, TYPE_DEF_BASE);
    if (!base.row)
        return;
    type->base = shape_of_type(&reader->signatures, base);
    uint64_t base_id = reader->signatures.shapes.items[type->base].id, enum_id = SYSTEM_TYPE_ID("Enum");
    if (base_id == enum_id)
        type->flags |= DEFINES_ENUM;
    else if (base_id == SYSTEM_TYPE_ID("ValueType") && type->id != enum_id)
        type->flags |= DEFINES_STRUCT;
}

static void find_thread_statics(struct reader *reader)
{
    struct metadata *metadata = &reader->metadata;
    uint64_t attribute_id = SYSTEM_TYPE_ID("ThreadStaticAttribute");
    struct rows own_constructors = {0};
    for (uint32_t type = 0; type < reader->type_count; type++)
        if (reader->types[type].id == attribute_id)
            own_constructors = members_of(reader, type, TYPE_DEF_METHODS, TABLE_METHOD);
    for (uint32_t row = 1; row <= row_count(reader, TABLE_ATTRIBUTE); row++) {
        struct metadata_row parent = metadata_link(metadata, TABLE_ATTRIBUTE, row, ATTRIBUTE_PARENT);
        if (parent.table != TABLE_FIELD ||
            !(metadata_number(metadata, TABLE_FIELD, parent.row, FIELD_FLAGS) & IS_STATIC))
            continue;
        struct metadata_row method = metadata_link(metadata, TABLE_ATTRIBUTE, row, ATTRIBUTE_CONSTRUCTOR);
        if (method.table == TABLE_MEMBER_REF
                ? id_of_type(&reader->signatures,
                             metadata_link(metadata, TABLE_MEMBER_REF, method.row, MEMBER_REF_CLASS)) == attribute_id
                : method.row >= own_constructors.first && method.row < own_constructors.end)
            index_map_put(&reader->thread_statics, parent.row, 0);
    }
}

static void read_fields(struct reader *reader, uint32_t type)
{
    reader->types[type].first_field = (uint32_t)reader->fields.count;
    struct rows rows = members_of(reader, type, TYPE_DEF_FIELDS, TABLE_FIELD);
    for (uint32_t row = rows.first; row < rows.end; row++) {
        uint32_t attributes = metadata_number(&reader->metadata, TABLE_FIELD, row, FIELD_FLAGS);
        if (attributes & (IS_LITERAL | HAS_ADDRESS) || index_map_get(&reader->thread_statics, row) != NO_INDEX)
            continue;
        struct field field = {.shape = shape_of_field(&reader->signatures, row),
                              .is_static = !!(attributes & IS_STATIC)};
        if (field.shape == NO_INDEX)
            continue;
        field.name = keep_string(reader, metadata_string(&reader->metadata, TABLE_FIELD, row, FIELD_NAME));
        ARRAY_PUSH(&reader->fields, field);
    }
}

/* The standard requires the table to be sorted by class. */
static void read_interfaces(struct reader *reader)
{
    struct metadata *metadata = &reader->metadata;
    uint32_t row = 1, count = row_count(reader, TABLE_INTERFACE_IMPL);
    for (uint32_t type = 0; type < reader->type_count; type++) {
        reader->types[type].first_interface = (uint32_t)reader->interfaces.count;
        for (; row <= count && metadata_number(metadata, TABLE_INTERFACE_IMPL, row, INTERFACE_IMPL_CLASS) == type + 1;
             row++) {
            struct metadata_row link = metadata_link(metadata, TABLE_INTERFACE_IMPL, row, INTERFACE_IMPL_INTERFACE);
            ARRAY_PUSH(&reader->interfaces, (struct interface){shape_of_type(&reader->signatures, link)});
        }
    }
    metadata->damaged |= row <= count;
}

/* The C# compiler names the closures of a class's method M "<>c__DisplayClassM_N", with N counting its scopes. The key
 * is the class and M. */
static bool closure_key(const struct reader *reader, const struct definition *type, uint64_t *key)
{
    const char *name = kept_string(reader, type->name);
    if (!text_starts_with(name, CLOSURE_PREFIX))
        return false;
    char *end;
    *key = (uint64_t)type->outer << 32 | (uint32_t)strtoul(name + strlen(CLOSURE_PREFIX), &end, 10);
    return *end == '_';
}

static void read_origins(struct reader *reader)
{
    struct index_map origins = {0};
    uint64_t key;
    for (uint32_t index = 0; index < reader->type_count; index++) {
        struct definition *type = &reader->types[index];
        if (!text_starts_with(kept_string(reader, type->name), CLOSURE_PREFIX))
            continue;
        struct rows rows = members_of(reader, index, TYPE_DEF_METHODS, TABLE_METHOD);
        for (uint32_t row = rows.first; row < rows.end && !type->origin; row++) {
            const char *method = metadata_string(&reader->metadata, TABLE_METHOD, row, METHOD_NAME);
            type->origin = *method == '<' ? keep_string(reader, method) : 0;
        }
        if (type->origin && closure_key(reader, type, &key))
            index_map_put(&origins, key, type->origin);
    }
    /* A scope whose variables only inner scopes use has no method of its own. */
    for (struct definition *type = reader->types; type < reader->types + reader->type_count; type++)
        if (!type->origin && closure_key(reader, type, &key) && index_map_get(&origins, key) != NO_INDEX)
            type->origin = index_map_get(&origins, key);
    index_map_free(&origins);
}

static void read_types(struct reader *reader)
{
    struct metadata *metadata = &reader->metadata;
    for (uint32_t type = 0; type < reader->type_count; type++)
        reader->types[type] = (struct definition){
            .name = keep_string(reader, metadata_string(metadata, TABLE_TYPE_DEF, type + 1, TYPE_DEF_NAME)),
            .namespace = keep_string(reader, metadata_string(metadata, TABLE_TYPE_DEF, type + 1, TYPE_DEF_NAMESPACE)),
            .outer = NO_INDEX,
            .base = NO_INDEX,
        };
    read_nesting_and_parameters(reader);
    for (uint32_t type = 0; type < reader->type_count && !metadata->damaged; type++)
        identify(reader, type);
    find_thread_statics(reader);
    for (uint32_t type = 0; type < reader->type_count && !metadata->damaged; type++) {
        read_base(reader, type);
        read_fields(reader, type);
    }
    read_interfaces(reader);
    read_origins(reader);
}

static void write_digest(struct reader *reader, struct buffer *digest)
{
    const char *name = metadata_string(&reader->metadata, TABLE_ASSEMBLY, 1, ASSEMBLY_NAME);
    struct digest_header header = {
        .format = DIGEST_FORMAT,
        .type_count = reader->type_count,
        .field_count = (uint32_t)reader->fields.count,
        .interface_count = (uint32_t)reader->interfaces.count,
        .shape_count = (uint32_t)reader->signatures.shapes.count,
        .string_bytes = (uint32_t)reader->strings.count,
        .assembly = assembly_name_id(name, strlen(name)),
    };
    buffer_put(digest, &header, sizeof header);
    buffer_put(digest, reader->types, header.type_count * sizeof(struct definition));
    buffer_put(digest, reader->fields.items, header.field_count * sizeof(struct field));
    buffer_put(digest, reader->interfaces.items, header.interface_count * sizeof(struct interface));
    buffer_put(digest, reader->signatures.shapes.items, header.shape_count * sizeof(struct shape));
    buffer_put(digest, reader->strings.items, header.string_bytes);
}

bool assembly_read(struct cursor file, const uint8_t *build_id, struct buffer *digest, struct error *error)
{
    struct pe_image image;
    struct reader reader = {0};
    if (!pe_image_open(file, &image, error))
        return false;
    if (build_id && !pe_image_has_build_id(&image, build_id))
        return fail(error, "it is not the build that the process loaded");
    if (image.metadata.left > LARGEST_METADATA)
        return fail(error, "its metadata is past the limit of %s", format_size(LARGEST_METADATA).text);
    if (!metadata_open(image.metadata, &reader.metadata, error))
        return false;

    reader.type_count = row_count(&reader, TABLE_TYPE_DEF);
    reader.types = xcalloc(reader.type_count + 1, sizeof *reader.types);
    reader.most_string_bytes = MOST_EXPANSION * image.metadata.left;
    reader.signatures = (struct signature_reader){
        .metadata = &reader.metadata, .types = reader.types, .bytes_left = MOST_EXPANSION * image.metadata.left};
    buffer_put_string(&reader.strings, "");
    read_types(&reader);
    if (!reader.metadata.damaged)
        write_digest(&reader, digest);

    free(reader.types);
    ARRAY_FREE(&reader.fields);
    ARRAY_FREE(&reader.interfaces);
    ARRAY_FREE(&reader.strings);
    ARRAY_FREE(&reader.signatures.shapes);
    index_map_free(&reader.signatures.known);
    index_map_free(&reader.strings_by_address);
    index_map_free(&reader.thread_statics);
    return !reader.metadata.damaged || fail(error, "its metadata is damaged");
}
