#include "heap/names/catalog.h"

#include "base/text.h"
#include "base/units.h"
#include "heap/chunk.h"

#define LARGEST_DIGEST (256 * MIB)
#define TOKEN_OF_TYPE_DEF 0x02000000U
#define TOKEN_ROW_MASK 0x00ffffffU

void catalog_chunk(uint32_t module, struct cursor packed_digest, struct buffer *chunk)
{
    buffer_put_u32(chunk, module);
    buffer_put(chunk, packed_digest.next, packed_digest.left);
}

static void unpack_digests(struct catalog *catalog, struct cursor image)
{
    ZSTD_DCtx *decompressor = must(ZSTD_createDCtx());
    for (struct cursor chunk; image_next(&image, CHUNK_ASSEMBLY, &chunk);) {
        uint32_t index = cursor_u32(&chunk);
        if (index >= catalog->table->modules.count)
            continue;
        struct catalog_module *module = &catalog->modules[index];
        module->is_readable = chunk_unpack(decompressor, &chunk, LARGEST_DIGEST, &module->bytes) &&
                              digest_open(cursor_over(module->bytes.items, module->bytes.count), &module->digest);
    }
    ZSTD_freeDCtx(decompressor);
}

/* Its index among the definitions of a readable module, which may be out of range; else NO_INDEX. */
static uint32_t definition_index(const struct catalog *catalog, const struct heap_type *type)
{
    if (type->module == NO_INDEX || !catalog->modules[type->module].is_readable || type->flags & TYPE_IS_ARRAY ||
        (type->token & ~TOKEN_ROW_MASK) != TOKEN_OF_TYPE_DEF)
        return NO_INDEX;
    return (type->token & TOKEN_ROW_MASK) - 1;
}

/* Moves past `part`, in which the runtime may have put a backslash before any character. */
static bool take_name(const char **name, const char *part)
{
    for (; *part; part++, ++*name) {
        *name += **name == '\\' && (*name)[1] == *part;
        if (**name != *part)
            return false;
    }
    return true;
}

static bool has_name(const struct digest *digest, uint32_t index, const char *name)
{
    if (index >= digest->header.type_count)
        return false;
    const struct definition *type = &digest->types[index];
    if (type->namespace && !(take_name(&name, digest->strings + type->namespace) && take_name(&name, ".")))
        return false;
    return take_name(&name, digest->strings + type->name) && (!*name || *name == '[');
}

static void reject_contradicted_digests(struct catalog *catalog)
{
    ARRAY_EACH(type, &catalog->table->types) {
        uint32_t index = definition_index(catalog, type);
        /* A pointer has the token of the type that it points at. */
        if (index != NO_INDEX && *type->runtime_name && !text_ends_with(type->runtime_name, "*"))
            catalog->modules[type->module].is_readable =
                has_name(&catalog->modules[type->module].digest, index, type->runtime_name);
    }
}

static void add_entries(struct catalog *catalog, uint32_t index)
{
    struct catalog_module *module = &catalog->modules[index];
    module->first_entry = (uint32_t)catalog->entries.count;
    if (!module->is_readable) {
        const char *file = text_file_name(catalog->table->modules.items[index].path);
        size_t length = strlen(file) - (text_ends_with(file, ".dll") ? 4 : 0);
        index_map_put(&catalog->opaque_assemblies, assembly_name_id(file, length), index);
        module->digest = (struct digest){0};
    }
    for (uint32_t type = 0; type < module->digest.header.type_count; type++) {
        const struct definition *definition = &module->digest.types[type];
        struct entry entry = {index, type, NO_INDEX};
        /* The compiler's own types are a large share, and no other assembly refers to them. */
        if (module->digest.strings[definition->name] != '<') {
            entry.next_namesake = index_map_get(&catalog->entries_by_id, definition->id);
            index_map_put(&catalog->entries_by_id, definition->id, (uint32_t)catalog->entries.count);
        }
        ARRAY_PUSH(&catalog->entries, entry);
    }
}

void catalog_open(struct catalog *catalog, const struct type_table *table, struct cursor image)
{
    *catalog = (struct catalog){.table = table, .modules = xcalloc(table->modules.count, sizeof *catalog->modules)};
    unpack_digests(catalog, image);
    reject_contradicted_digests(catalog);
    for (uint32_t module = 0; module < table->modules.count; module++)
        add_entries(catalog, module);
}

void catalog_free(struct catalog *catalog)
{
    for (size_t module = 0; module < catalog->table->modules.count; module++)
        ARRAY_FREE(&catalog->modules[module].bytes);
    free(catalog->modules);
    ARRAY_FREE(&catalog->entries);
    index_map_free(&catalog->entries_by_id);
    index_map_free(&catalog->opaque_assemblies);
}

uint32_t catalog_entry_of_type(const struct catalog *catalog, const struct heap_type *type)
{
    uint32_t index = definition_index(catalog, type);
    if (index == NO_INDEX || !*type->runtime_name || text_ends_with(type->runtime_name, "*"))
        return NO_INDEX;
    return catalog->modules[type->module].first_entry + index;
}

static bool are_copies(const struct catalog *catalog, uint32_t a, uint32_t b)
{
    const uint8_t *build_id = catalog->table->modules.items[catalog->entries.items[a].module].build_id;
    return build_id_is_known(build_id) &&
           !memcmp(build_id, catalog->table->modules.items[catalog->entries.items[b].module].build_id, BUILD_ID_SIZE);
}

/* The assembly that a reference names often only forwards the type. Then it is the one visible type of that name. */
uint32_t catalog_entry_of_shape(const struct catalog *catalog, uint32_t module, const struct shape *shape)
{
    if (shape->is_local)
        return catalog->modules[module].first_entry + shape->home;
    enum {
        OUT_OF_REACH,
        VISIBLE,
        AT_HOME
    } best_rank = OUT_OF_REACH;
    uint32_t best = NO_INDEX;
    bool tied = false;
    for (uint32_t entry = index_map_get(&catalog->entries_by_id, shape->id); entry != NO_INDEX;
         entry = catalog->entries.items[entry].next_namesake) {
        unsigned rank = entry_digest(catalog, entry)->header.assembly == shape->home ? AT_HOME
                        : entry_definition(catalog, entry)->flags & DEFINES_VISIBLE  ? VISIBLE
                                                                                     : OUT_OF_REACH;
        if (rank > best_rank) {
            best_rank = rank;
            best = entry;
            tied = false;
        } else if (rank == best_rank && best != NO_INDEX) {
            tied |= !are_copies(catalog, best, entry);
        }
    }
    return tied || index_map_get(&catalog->opaque_assemblies, shape->home) != NO_INDEX ? NO_INDEX : best;
}
