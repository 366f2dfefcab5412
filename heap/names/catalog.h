/* The assemblies of one heap, joined to its runtime types. A module without a digest is *opaque*. */
#pragma once

#include "heap/assembly.h"
#include "heap/types.h"

struct catalog_module {
    struct buffer bytes;
    struct digest digest; /* empty if the module is opaque */
    bool is_readable;
    uint32_t first_entry;
};

/* A type that a readable module defines. */
struct entry {
    uint32_t module, type;
    uint32_t next_namesake; /* an entry with the same id, or NO_INDEX */
};

struct catalog {
    const struct type_table *table;
    struct catalog_module *modules; /* by the table's index */
    ARRAY(struct entry) entries;
    struct index_map entries_by_id, opaque_assemblies;
};

/* Appends the content of a CHUNK_ASSEMBLY: the module's index in the type table, then the digest as a zstd frame. */
void catalog_chunk(uint32_t module, struct cursor packed_digest, struct buffer *chunk);

/* Takes the digests in an image. One that is damaged, or that contradicts a name that the runtime gave, is left out. */
void catalog_open(struct catalog *catalog, const struct type_table *table, struct cursor image);
void catalog_free(struct catalog *catalog);

/* Each returns an entry, or NO_INDEX if it is in an opaque module or could be one of several. */
uint32_t catalog_entry_of_type(const struct catalog *catalog, const struct heap_type *type);
uint32_t catalog_entry_of_shape(const struct catalog *catalog, uint32_t module, const struct shape *shape);

static inline const struct digest *entry_digest(const struct catalog *catalog, uint32_t entry)
{
    return &catalog->modules[catalog->entries.items[entry].module].digest;
}

static inline const struct definition *entry_definition(const struct catalog *catalog, uint32_t entry)
{
    return &entry_digest(catalog, entry)->types[catalog->entries.items[entry].type];
}
