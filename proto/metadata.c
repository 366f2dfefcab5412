#include "proto/metadata.h"

#include "base/memory.h"

#define METADATA_MAGIC 0x424a5342
#define STANDARD_TABLES 64
#define UNUSED 0x3f /* the number of no table */
#define MOST_ROWS 0xffffff

enum heap_flag {
    WIDE_STRINGS = 1,
    WIDE_GUIDS = 2,
    WIDE_BLOBS = 4,
    EXTRA_WORD = 0x40
};

/* A column is one of these, or ROW(table). */
enum column {
    END,
    U16,
    U32,
    STRING,
    GUID,
    BLOB,
    TYPE_DEF_OR_REF,
    HAS_CONSTANT,
    HAS_ATTRIBUTE,
    HAS_MARSHAL,
    HAS_SECURITY,
    MEMBER_PARENT,
    HAS_SEMANTICS,
    METHOD_DEF_OR_REF,
    MEMBER_FORWARDED,
    IMPLEMENTATION,
    ATTRIBUTE_TYPE,
    RESOLUTION_SCOPE,
    TYPE_OR_METHOD,
    FIRST_ROW_COLUMN
};
#define ROW(table) (FIRST_ROW_COLUMN + (table))

/* Coded indexes (II.24.2.6): the low bits choose among the tables. */
static const struct {
    uint8_t bits, count, tables[22];
} choices[FIRST_ROW_COLUMN] = {
    [TYPE_DEF_OR_REF] = {2, 3, {0x02, 0x01, 0x1b}},
    [HAS_CONSTANT] = {2, 3, {0x04, 0x08, 0x17}},
    [HAS_ATTRIBUTE] = {5, 22, {0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0a, 0x00, 0x0e, 0x17, 0x14,
                               0x11, 0x1a, 0x1b, 0x20, 0x23, 0x26, 0x27, 0x28, 0x2a, 0x2c, 0x2b}},
    [HAS_MARSHAL] = {1, 2, {0x04, 0x08}},
    [HAS_SECURITY] = {2, 3, {0x02, 0x06, 0x20}},
    [MEMBER_PARENT] = {3, 5, {0x02, 0x01, 0x1a, 0x06, 0x1b}},
    [HAS_SEMANTICS] = {1, 2, {0x14, 0x17}},
    [METHOD_DEF_OR_REF] = {1, 2, {0x06, 0x0a}},
    [MEMBER_FORWARDED] = {1, 2, {0x04, 0x06}},
    [IMPLEMENTATION] = {2, 3, {0x26, 0x23, 0x27}},
    [ATTRIBUTE_TYPE] = {3, 4, {UNUSED, UNUSED, 0x06, 0x0a}},
    [RESOLUTION_SCOPE] = {2, 4, {0x00, 0x1a, 0x23, 0x01}},
    [TYPE_OR_METHOD] = {1, 2, {0x02, 0x06}},
};

/* The tables lie end to end, so each before the last that is read must be measured. Those with no columns here belong
 * to edit-and-continue metadata, whose rows are in another order. */
static const uint8_t schema[TABLE_COUNT][MOST_COLUMNS] = {
    [0x00] = {U16, STRING, GUID, GUID, GUID},                              /* Module */
    [0x01] = {RESOLUTION_SCOPE, STRING, STRING},                           /* TypeRef */
    [0x02] = {U32, STRING, STRING, TYPE_DEF_OR_REF, ROW(0x04), ROW(0x06)}, /* TypeDef */
    [0x04] = {U16, STRING, BLOB},                                          /* Field */
    [0x06] = {U32, U16, U16, STRING, BLOB, ROW(0x08)},                     /* MethodDef */
    [0x08] = {U16, U16, STRING},                                           /* Param */
    [0x09] = {ROW(0x02), TYPE_DEF_OR_REF},                                 /* InterfaceImpl */
    [0x0a] = {MEMBER_PARENT, STRING, BLOB},                                /* MemberRef */
    [0x0b] = {U16, HAS_CONSTANT, BLOB},                                    /* Constant */
    [0x0c] = {HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB},                        /* CustomAttribute */
    [0x0d] = {HAS_MARSHAL, BLOB},                                          /* FieldMarshal */
    [0x0e] = {U16, HAS_SECURITY, BLOB},                                    /* DeclSecurity */
    [0x0f] = {U16, U32, ROW(0x02)},                                        /* ClassLayout */
    [0x10] = {U32, ROW(0x04)},                                             /* FieldLayout */
    [0x11] = {BLOB},                                                       /* StandAloneSig */
    [0x12] = {ROW(0x02), ROW(0x14)},                                       /* EventMap */
    [0x14] = {U16, STRING, TYPE_DEF_OR_REF},                               /* Event */
    [0x15] = {ROW(0x02), ROW(0x17)},                                       /* PropertyMap */
    [0x17] = {U16, STRING, BLOB},                                          /* Property */
    [0x18] = {U16, ROW(0x06), HAS_SEMANTICS},                              /* MethodSemantics */
    [0x19] = {ROW(0x02), METHOD_DEF_OR_REF, METHOD_DEF_OR_REF},            /* MethodImpl */
    [0x1a] = {STRING},                                                     /* ModuleRef */
    [0x1b] = {BLOB},                                                       /* TypeSpec */
    [0x1c] = {U16, MEMBER_FORWARDED, STRING, ROW(0x1a)},                   /* ImplMap */
    [0x1d] = {U32, ROW(0x04)},                                             /* FieldRVA */
    [0x20] = {U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING},         /* Assembly */
    [0x21] = {U32},                                                        /* AssemblyProcessor */
    [0x22] = {U32, U32, U32},                                              /* AssemblyOS */
    [0x23] = {U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB},        /* AssemblyRef */
    [0x24] = {U32, ROW(0x23)},                                             /* AssemblyRefProcessor */
    [0x25] = {U32, U32, U32, ROW(0x23)},                                   /* AssemblyRefOS */
    [0x26] = {U32, STRING, BLOB},                                          /* File */
    [0x27] = {U32, U32, STRING, STRING, IMPLEMENTATION},                   /* ExportedType */
    [0x28] = {U32, U32, STRING, IMPLEMENTATION},                           /* ManifestResource */
    [0x29] = {ROW(0x02), ROW(0x02)},                                       /* NestedClass */
    [0x2a] = {U16, U16, TYPE_OR_METHOD, STRING},                           /* GenericParam */
};

static bool is_wide(unsigned column, uint8_t heap_flags, const uint32_t *counts)
{
    if (column >= FIRST_ROW_COLUMN)
        return counts[column - FIRST_ROW_COLUMN] > UINT16_MAX;
    for (unsigned i = 0; i < choices[column].count; i++)
        if (counts[choices[column].tables[i]] >> (16 - choices[column].bits))
            return true;
    return column == U32 || (column == STRING && heap_flags & WIDE_STRINGS) ||
           (column == GUID && heap_flags & WIDE_GUIDS) || (column == BLOB && heap_flags & WIDE_BLOBS);
}

static bool locate_tables(struct cursor stream, struct metadata *metadata)
{
    cursor_take(&stream, 6);
    uint8_t heap_flags = cursor_u8(&stream);
    cursor_u8(&stream);
    uint64_t present = cursor_u64(&stream);
    cursor_u64(&stream); /* which are sorted */
    uint32_t counts[STANDARD_TABLES];
    for (unsigned table = 0; table < STANDARD_TABLES; table++)
        counts[table] = present >> table & 1 ? cursor_u32(&stream) : 0;
    if (heap_flags & EXTRA_WORD)
        cursor_u32(&stream);
    for (unsigned table = 0; table < TABLE_COUNT; table++) {
        if (counts[table] > MOST_ROWS || (counts[table] && schema[table][0] == END))
            return false;
        uint8_t *offsets = metadata->tables[table].offsets;
        for (unsigned i = 0; i < MOST_COLUMNS; i++) {
            unsigned column = schema[table][i];
            offsets[i + 1] = (uint8_t)(offsets[i] + (column == END ? 0 : is_wide(column, heap_flags, counts) ? 4 : 2));
        }
        metadata->tables[table].count = counts[table];
        metadata->tables[table].rows = cursor_take(&stream, (uint64_t)counts[table] * offsets[MOST_COLUMNS]);
    }
    return !stream.overrun;
}

bool metadata_open(struct cursor bytes, struct metadata *metadata, struct error *error)
{
    *metadata = (struct metadata){0};
    struct cursor root = bytes, tables = {0};
    bool has_magic = cursor_u32(&root) == METADATA_MAGIC;
    cursor_take(&root, 8);
    cursor_take(&root, (uint64_t)cursor_u32(&root) + 2); /* version text, flags */
    for (unsigned left = cursor_u16(&root); left && !root.overrun; left--) {
        uint32_t offset = cursor_u32(&root), size = cursor_u32(&root);
        const char *name = cursor_string(&root);
        cursor_take(&root, 3 - strlen(name) % 4);
        struct cursor stream = cursor_part(bytes, offset, size);
        if (!strcmp(name, "#~") || !strcmp(name, "#-"))
            tables = stream;
        else if (!strcmp(name, "#Strings"))
            metadata->strings = stream;
        else if (!strcmp(name, "#Blob"))
            metadata->blobs = stream;
    }
    return (has_magic && !root.overrun && locate_tables(tables, metadata)) || fail(error, "its metadata is damaged");
}

uint32_t metadata_number(struct metadata *metadata, enum metadata_table table, uint32_t row, unsigned column)
{
    if (row - 1 >= metadata->tables[table].count) {
        metadata->damaged = true;
        return 0;
    }
    const uint8_t *offsets = metadata->tables[table].offsets;
    const uint8_t *cell = metadata->tables[table].rows + (size_t)(row - 1) * offsets[MOST_COLUMNS] + offsets[column];
    return offsets[column + 1] - offsets[column] == 4 ? load_u32(cell) : load_u16(cell);
}

const char *metadata_string(struct metadata *metadata, enum metadata_table table, uint32_t row, unsigned column)
{
    struct cursor rest = cursor_from(metadata->strings, metadata_number(metadata, table, row, column));
    if (rest.left > LONGEST_METADATA_NAME)
        rest.left = LONGEST_METADATA_NAME;
    const char *text = cursor_string(&rest);
    metadata->damaged |= rest.overrun;
    return text;
}

struct cursor metadata_blob(struct metadata *metadata, enum metadata_table table, uint32_t row, unsigned column)
{
    struct cursor rest = cursor_from(metadata->blobs, metadata_number(metadata, table, row, column));
    struct cursor blob = cursor_slice(&rest, metadata_compressed(&rest));
    metadata->damaged |= blob.overrun;
    return blob;
}

static struct metadata_row decode_link(unsigned column, uint32_t coded)
{
    unsigned tag = coded & ((1U << choices[column].bits) - 1);
    unsigned table = tag < choices[column].count ? choices[column].tables[tag] : UNUSED;
    return (struct metadata_row){table < TABLE_COUNT ? table : TABLE_COUNT, coded >> choices[column].bits};
}

struct metadata_row metadata_link(struct metadata *metadata, enum metadata_table table, uint32_t row, unsigned column)
{
    return decode_link(schema[table][column], metadata_number(metadata, table, row, column));
}

uint32_t metadata_compressed(struct cursor *bytes)
{
    uint32_t value = cursor_u8(bytes);
    unsigned more = value < 0x80 ? 0 : value < 0xc0 ? 1 : 3;
    value &= more ? 0x3f : 0x7f;
    while (more--)
        value = value << 8 | cursor_u8(bytes);
    return value;
}

struct metadata_row metadata_compressed_type(struct cursor *bytes)
{
    return decode_link(TYPE_DEF_OR_REF, metadata_compressed(bytes));
}
