/* The names of a NativeAOT program's types, from the ELF symbols of their method tables. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/index_map.h"

struct native_symbols {
    struct cursor strings;
    struct index_map names_by_offset;
};

/* Uses the program's own symbols, or else those of `debug_file`, which may be empty and must be of the same build. It
 * borrows the bytes. The error is a clause about the program. */
bool native_symbols_open(struct cursor program, struct cursor debug_file, struct native_symbols *symbols,
                         struct error *error);
void native_symbols_free(struct native_symbols *symbols);

/* Appends the name of the type at that offset from the image's base, if there is one. The compiler turned every dot,
 * plus sign and backtick into "_", which cannot be undone: "App_Shop_Order[]", "System.String". */
void native_symbols_spell(const struct native_symbols *symbols, uint32_t offset, struct buffer *text);
