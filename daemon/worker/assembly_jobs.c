/* The jobs behind daemon/assemblies/resolver.c. */
#include <sys/mman.h>

#include "daemon/worker/job.h"
#include "heap/names/spelling.h"
#include "proto/assembly_reader.h"
#include "proto/native_symbols.h"

/* `build_ids` has one for each descriptor. Each file gets an event in turn: {} with its compressed digest, or
 * {"unread": why}. */
static json_t *run_read_assemblies(const json_t *arguments, struct cursor build_ids, struct error *error)
{
    (void)arguments;
    ZSTD_CCtx *compressor = must(ZSTD_createCCtx());
    struct buffer digest = {0}, packed = {0};
    for (const uint8_t *build_id; (build_id = cursor_take(&build_ids, BUILD_ID_SIZE));) {
        struct cursor file = {0};
        digest.count = packed.count = 0;
        bool is_read = job_map_descriptor(&file, error) && assembly_read(file, build_id, &digest, error);
        if (is_read)
            chunk_pack(compressor, &digest, &packed);
        job_send(json_pack("{so}", "unread", json_text(is_read ? NULL : error->message)), packed.items, packed.count);
        if (file.left)
            munmap((void *)file.next, file.left);
    }
    ARRAY_FREE(&digest);
    ARRAY_FREE(&packed);
    ZSTD_freeCCtx(compressor);
    return json_object();
}

static const struct job read_assemblies_job = {.name = "read-assemblies", .run = run_read_assemblies};
REGISTER_JOB(read_assemblies_job);

static bool take_types(struct cursor *image, struct type_table *table, struct error *error)
{
    if (!job_map_descriptor(image, error))
        return false;
    struct cursor rest = *image, chunk = {0};
    image_next(&rest, CHUNK_TYPES, &chunk);
    return type_table_decode(chunk, table, error);
}

/* The descriptor is an image with types and assemblies. One event brings each type's source name, or "". */
static json_t *run_spell_types(const json_t *arguments, struct cursor image, struct error *error)
{
    (void)arguments;
    static struct type_table table;
    static struct catalog catalog;
    static struct buffer names;
    if (!take_types(&image, &table, error))
        return NULL;
    catalog_open(&catalog, &table, image);
    spell_types(&catalog, &table);
    ARRAY_EACH(type, &table.types)
        buffer_put_string(&names, type->source_name ? type->source_name : "");
    job_send(json_object(), names.items, names.count);
    return json_object();
}

static const struct job spell_types_job = {.name = "spell-types", .run = run_spell_types};
REGISTER_JOB(spell_types_job);

/* The same, from the descriptors of the program at the address "base", and of its debug file if there is one. */
static json_t *run_spell_native_types(const json_t *arguments, struct cursor image, struct error *error)
{
    static struct type_table table;
    static struct native_symbols symbols;
    static struct buffer names;
    struct cursor program, debug_file = {0};
    if (!take_types(&image, &table, error) || !job_map_descriptor(&program, error))
        return NULL;
    job_map_descriptor(&debug_file, error);
    if (!native_symbols_open(program, debug_file, &symbols, error))
        return NULL;
    uint32_t module = index_map_get(&table.modules_by_id, (uint64_t)json_int_at(arguments, "base"));
    ARRAY_EACH(type, &table.types) {
        if (type->flags & TYPE_IS_NATIVE && type->module == module)
            native_symbols_spell(&symbols, type->token, &names);
        buffer_put_u8(&names, 0);
    }
    job_send(json_object(), names.items, names.count);
    return json_object();
}

static const struct job spell_native_types_job = {.name = "spell-native-types", .run = run_spell_native_types};
REGISTER_JOB(spell_native_types_job);
