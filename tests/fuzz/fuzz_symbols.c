/* The ELF symbols that name a NativeAOT program's types. */
#include "proto/native_symbols.h"
#include "tests/fuzz/target.h"

void fuzz(struct cursor input)
{
    struct native_symbols symbols;
    struct buffer names = {0};
    if (!native_symbols_open(input, input, &symbols, &(struct error){0}))
        return;
    const struct index_map *known = &symbols.names_by_offset;
    for (size_t i = 0; known->slots && i < (size_t)1 << known->bits; i++, names.count = 0)
        native_symbols_spell(&symbols, (uint32_t)known->slots[i].key, &names);
    ARRAY_FREE(&names);
    native_symbols_free(&symbols);
}
