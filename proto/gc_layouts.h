/* The table behind proto/gc_events.h. Private to it. */
#pragma once

#include "proto/gc_events.h"

/* The table has no event with more fields, and no later version. */
#define MOST_FIELDS 16
#define NEWEST_VERSION 4

enum gc_wire_type {
    WIRE_U8,
    WIRE_U16,
    WIRE_U32,
    WIRE_U64,
    WIRE_POINTER,
    WIRE_ALIGNED_POINTER, /* after 4 bytes of padding on a 64-bit target */
    WIRE_TEXT,            /* terminated UTF-16 */
};

enum gc_spelling {
    SPELL_NUMBER,
    SPELL_SIGNED, /* two's complement, of the field's width */
    SPELL_ADDRESS,
    SPELL_NAME,
    SPELL_FLAGS,
    SPELL_MECHANISM,
    SPELL_LIST, /* the count of the records that follow */
};

/* A list of fields ends with one that has no name. */
struct gc_field {
    const char *name;
    uint16_t offset; /* in struct gc_event, or in union gc_record */
    enum gc_wire_type type;
    uint8_t since;  /* the first version that has it */
    uint8_t before; /* the first version that no longer has it, or 0 */
    enum gc_spelling spelling;
    enum gc_vocabulary vocabulary;
};

struct gc_layout {
    const char *name;
    const struct gc_field *fields;
    const struct gc_field *record_fields;
    uint8_t oldest_version;
};

extern const struct gc_layout gc_layouts[GC_EVENT_KIND_COUNT];
