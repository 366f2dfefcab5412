/* The tables and heaps of ECMA-335 metadata (II.22 and II.24), read in place. Rows count from 1. A row, string or
 * blob that is not there reads as 0, "" or nothing, and sets `damaged`. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* Those that are read, with their columns. The numbers are the standard's. */
enum metadata_table {
    TABLE_MODULE = 0x00,
    TABLE_TYPE_REF = 0x01,
    TABLE_TYPE_DEF = 0x02,
    TABLE_FIELD = 0x04,
    TABLE_METHOD = 0x06,
    TABLE_INTERFACE_IMPL = 0x09,
    TABLE_MEMBER_REF = 0x0a,
    TABLE_ATTRIBUTE = 0x0c,
    TABLE_TYPE_SPEC = 0x1b,
    TABLE_ASSEMBLY = 0x20,
    TABLE_ASSEMBLY_REF = 0x23,
    TABLE_NESTED_CLASS = 0x29,
    TABLE_GENERIC_PARAM = 0x2a,
    TABLE_COUNT
};
enum {
    TYPE_REF_SCOPE,
    TYPE_REF_NAME,
    TYPE_REF_NAMESPACE
};
enum {
    TYPE_DEF_FLAGS,
    TYPE_DEF_NAME,
    TYPE_DEF_NAMESPACE,
    TYPE_DEF_BASE,
    TYPE_DEF_FIELDS,
    TYPE_DEF_METHODS
};
enum {
    FIELD_FLAGS,
    FIELD_NAME,
    FIELD_SIGNATURE
};
enum {
    METHOD_NAME = 3
};
enum {
    INTERFACE_IMPL_CLASS,
    INTERFACE_IMPL_INTERFACE
};
enum {
    MEMBER_REF_CLASS
};
enum {
    ATTRIBUTE_PARENT,
    ATTRIBUTE_CONSTRUCTOR
};
enum {
    TYPE_SPEC_SIGNATURE
};
enum {
    ASSEMBLY_NAME = 7
};
enum {
    ASSEMBLY_REF_NAME = 6
};
enum {
    NESTED_CLASS_INNER,
    NESTED_CLASS_OUTER
};
enum {
    GENERIC_PARAM_NUMBER,
    GENERIC_PARAM_FLAGS,
    GENERIC_PARAM_OWNER
};

#define MOST_COLUMNS 9
#define LONGEST_METADATA_NAME 4096

struct metadata {
    struct cursor strings, blobs;
    struct {
        const uint8_t *rows;
        uint32_t count;
        uint8_t offsets[MOST_COLUMNS + 1]; /* the last is the size of a row */
    } tables[TABLE_COUNT];
    bool damaged;
};

struct metadata_row {
    enum metadata_table table;
    uint32_t row;
};

bool metadata_open(struct cursor bytes, struct metadata *metadata, struct error *error);

uint32_t metadata_number(struct metadata *metadata, enum metadata_table table, uint32_t row, unsigned column);
const char *metadata_string(struct metadata *metadata, enum metadata_table table, uint32_t row, unsigned column);
struct cursor metadata_blob(struct metadata *metadata, enum metadata_table table, uint32_t row, unsigned column);
/* For a column that refers to one of several tables. */
struct metadata_row metadata_link(struct metadata *metadata, enum metadata_table table, uint32_t row, unsigned column);

/* Reads an integer of one, two or four bytes, as blobs have them (II.23.2). */
uint32_t metadata_compressed(struct cursor *bytes);
/* Reads a signature's reference to a TypeDef, TypeRef or TypeSpec. */
struct metadata_row metadata_compressed_type(struct cursor *bytes);
