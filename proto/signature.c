#include "proto/signature.h"

#define FIELD_SIGNATURE_MARK 0x06
#define GENERIC_CALL 0x10

enum element {
    ELEMENT_STRING = 0x0e,
    ELEMENT_POINTER = 0x0f,
    ELEMENT_BY_REFERENCE = 0x10,
    ELEMENT_VALUE = 0x11,
    ELEMENT_CLASS = 0x12,
    ELEMENT_PARAMETER = 0x13,
    ELEMENT_MATRIX = 0x14,
    ELEMENT_INSTANCE = 0x15,
    ELEMENT_FUNCTION = 0x1b,
    ELEMENT_OBJECT = 0x1c,
    ELEMENT_VECTOR = 0x1d,
    ELEMENT_REQUIRED_MODIFIER = 0x1f,
    ELEMENT_OPTIONAL_MODIFIER = 0x20,
    ELEMENT_SENTINEL = 0x41,
};

static const char *const built_in_types[] = {
    [0x01] = "Void",   [0x02] = "Boolean", [0x03] = "Char",   [0x04] = "SByte",  [0x05] = "Byte",
    [0x06] = "Int16",  [0x07] = "UInt16",  [0x08] = "Int32",  [0x09] = "UInt32", [0x0a] = "Int64",
    [0x0b] = "UInt64", [0x0c] = "Single",  [0x0d] = "Double", [0x0e] = "String", [0x16] = "TypedReference",
    [0x18] = "IntPtr", [0x19] = "UIntPtr", [0x1c] = "Object",
};

static struct shape name_type_ref(struct metadata *metadata, uint32_t row)
{
    uint32_t rows[DEEPEST_NESTING], depth = 0;
    struct metadata_row scope = {TABLE_TYPE_REF, row};
    for (; scope.table == TABLE_TYPE_REF && depth < DEEPEST_NESTING; depth++) {
        rows[depth] = scope.row;
        scope = metadata_link(metadata, TABLE_TYPE_REF, scope.row, TYPE_REF_SCOPE);
    }
    metadata->damaged |= scope.table == TABLE_TYPE_REF;
    struct shape shape = {0};
    while (depth--)
        shape.id = type_name_id(shape.id, metadata_string(metadata, TABLE_TYPE_REF, rows[depth], TYPE_REF_NAMESPACE),
                                metadata_string(metadata, TABLE_TYPE_REF, rows[depth], TYPE_REF_NAME));
    if (scope.table == TABLE_ASSEMBLY_REF) {
        const char *assembly = metadata_string(metadata, TABLE_ASSEMBLY_REF, scope.row, ASSEMBLY_REF_NAME);
        shape.home = assembly_name_id(assembly, strlen(assembly));
    }
    return shape;
}

static struct shape name_type(struct signature_reader *reader, struct metadata_row type, enum shape_kind kind)
{
    struct shape shape = {0};
    if (type.table == TABLE_TYPE_REF)
        shape = name_type_ref(reader->metadata, type.row);
    else if (type.table == TABLE_TYPE_DEF && type.row - 1 < reader->metadata->tables[TABLE_TYPE_DEF].count)
        shape = (struct shape){.id = reader->types[type.row - 1].id, .home = type.row - 1, .is_local = true};
    shape.kind = shape.id ? kind : SHAPE_UNKNOWN;
    shape.span = 1;
    return shape;
}

uint64_t id_of_type(struct signature_reader *reader, struct metadata_row type)
{
    return name_type(reader, type, SHAPE_CLASS).id;
}

static uint8_t read_element(struct cursor *bytes)
{
    uint8_t element;
    while ((element = cursor_u8(bytes)) == ELEMENT_REQUIRED_MODIFIER || element == ELEMENT_OPTIONAL_MODIFIER ||
           element == ELEMENT_SENTINEL)
        if (element != ELEMENT_SENTINEL)
            metadata_compressed(bytes);
    return element;
}

static bool is_built_in(uint8_t element)
{
    return element < COUNT_OF(built_in_types) && built_in_types[element];
}

static bool is_pointer(uint8_t element)
{
    return element == ELEMENT_POINTER || element == ELEMENT_BY_REFERENCE || element == ELEMENT_FUNCTION;
}

/* Reads up to a type's arguments, and returns how many follow. */
static uint32_t read_head(struct signature_reader *reader, struct cursor *bytes, uint8_t element, struct shape *shape)
{
    bool is_instance = element == ELEMENT_INSTANCE;
    if (is_instance)
        element = cursor_u8(bytes);
    switch (element) {
    case ELEMENT_CLASS:
    case ELEMENT_VALUE:
        *shape =
            name_type(reader, metadata_compressed_type(bytes), element == ELEMENT_CLASS ? SHAPE_CLASS : SHAPE_VALUE);
        return is_instance ? metadata_compressed(bytes) : 0;
    case ELEMENT_PARAMETER:
        *shape = (struct shape){.kind = SHAPE_PARAMETER, .id = metadata_compressed(bytes)};
        return 0;
    case ELEMENT_VECTOR:
    case ELEMENT_MATRIX:
        shape->kind = element == ELEMENT_VECTOR ? SHAPE_VECTOR : SHAPE_MATRIX;
        return 1;
    case ELEMENT_FUNCTION:
        if (cursor_u8(bytes) & GENERIC_CALL)
            metadata_compressed(bytes);
        return metadata_compressed(bytes) + 1;
    case ELEMENT_POINTER:
    case ELEMENT_BY_REFERENCE:
        return 1;
    default:
        if (is_built_in(element)) {
            shape->kind = element == ELEMENT_STRING || element == ELEMENT_OBJECT ? SHAPE_CLASS : SHAPE_VALUE;
            shape->id = SYSTEM_TYPE_ID(built_in_types[element]);
        } else {
            cursor_take(bytes, UINT64_MAX);
        }
        return 0;
    }
}

static void skip_dimensions(struct cursor *bytes)
{
    metadata_compressed(bytes);          /* rank */
    for (int list = 0; list < 2; list++) /* sizes, lower bounds */
        for (uint32_t left = metadata_compressed(bytes); left && !bytes->overrun; left--)
            metadata_compressed(bytes);
}

static bool read_shape(struct signature_reader *reader, struct cursor *bytes, unsigned depth)
{
    struct shape shape = {0};
    uint8_t element = read_element(bytes);
    uint32_t argument_count = read_head(reader, bytes, element, &shape);
    if (bytes->overrun || depth == DEEPEST_SHAPE || argument_count > UINT8_MAX)
        return false;
    size_t index = reader->shapes.count;
    ARRAY_PUSH(&reader->shapes, shape);
    for (uint32_t i = 0; i < argument_count; i++)
        if (!read_shape(reader, bytes, depth + 1))
            return false;
    if (element == ELEMENT_MATRIX)
        skip_dimensions(bytes);
    reader->shapes.items[index].argument_count = (uint8_t)argument_count;
    reader->shapes.items[index].span = (uint16_t)(reader->shapes.count - index);
    return !bytes->overrun && reader->shapes.count - index <= UINT16_MAX;
}

/* A signature that is past a limit, or not understood, stands for any type. */
static uint32_t shape_of_blob(struct signature_reader *reader, struct cursor bytes)
{
    uint32_t index = index_map_get(&reader->known, (uintptr_t)bytes.next);
    if (index != NO_INDEX)
        return index;
    index = (uint32_t)reader->shapes.count;
    index_map_put(&reader->known, (uintptr_t)bytes.next, index);
    if (!read_shape(reader, &bytes, 0)) {
        reader->shapes.count = index;
        ARRAY_PUSH(&reader->shapes, (struct shape){.kind = SHAPE_UNKNOWN, .span = 1});
    }
    return index;
}

static struct cursor take_blob(struct signature_reader *reader, enum metadata_table table, uint32_t row,
                               unsigned column)
{
    struct cursor blob = metadata_blob(reader->metadata, table, row, column);
    if (blob.left > reader->bytes_left) {
        reader->metadata->damaged = true;
        return (struct cursor){.next = blob.next};
    }
    reader->bytes_left -= blob.left;
    return blob;
}

uint32_t shape_of_field(struct signature_reader *reader, uint32_t field_row)
{
    struct cursor bytes = take_blob(reader, TABLE_FIELD, field_row, FIELD_SIGNATURE);
    reader->metadata->damaged |= cursor_u8(&bytes) != FIELD_SIGNATURE_MARK;
    struct cursor ahead = bytes;
    uint8_t element = read_element(&ahead);
    if (is_pointer(element) || (is_built_in(element) && element != ELEMENT_STRING && element != ELEMENT_OBJECT))
        return NO_INDEX;
    return shape_of_blob(reader, bytes);
}

uint32_t shape_of_type(struct signature_reader *reader, struct metadata_row type)
{
    if (type.table == TABLE_TYPE_SPEC)
        return shape_of_blob(reader, take_blob(reader, TABLE_TYPE_SPEC, type.row, TYPE_SPEC_SIGNATURE));
    /* The top bit keeps these keys apart from the addresses of blobs. */
    uint64_t key = 1ULL << 63 | (uint64_t)type.table << 32 | type.row;
    uint32_t index = index_map_get(&reader->known, key);
    if (index == NO_INDEX) {
        index = (uint32_t)reader->shapes.count;
        index_map_put(&reader->known, key, index);
        ARRAY_PUSH(&reader->shapes, name_type(reader, type, SHAPE_CLASS));
    }
    return index;
}
