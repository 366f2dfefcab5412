#include "heap/types.h"

#include <inttypes.h>

#include "heap/type_name.h"

uint32_t type_table_intern(struct type_table *table, uint64_t runtime_id)
{
    uint32_t index = index_map_get(&table->types_by_id, runtime_id);
    if (index != NO_INDEX)
        return index;
    return type_table_put(table, &(struct heap_type){.runtime_id = runtime_id, .runtime_name = (char *)""}, NO_INDEX);
}

uint32_t type_table_intern_module(struct type_table *table, uint64_t runtime_id)
{
    uint32_t index = index_map_get(&table->modules_by_id, runtime_id);
    if (index != NO_INDEX)
        return index;
    index = (uint32_t)table->modules.count;
    ARRAY_PUSH(&table->modules, (struct heap_module){.runtime_id = runtime_id, .path = xstrdup("")});
    index_map_put(&table->modules_by_id, runtime_id, index);
    return index;
}

static void free_type(struct heap_type *type)
{
    free(type->runtime_name);
    free(type->name);
    free(type->source_name);
    free(type->arguments);
}

void type_table_describe(struct type_table *table, uint32_t index, const struct heap_type *description, uint32_t module)
{
    struct heap_type *type = &table->types.items[index], copy = *description;
    copy.runtime_id = type->runtime_id;
    copy.count = type->count;
    copy.bytes = type->bytes;
    copy.module = module;
    copy.runtime_name = xstrdup(description->runtime_name);
    if (description->name)
        copy.name = xstrdup(description->name);
    else if (*copy.runtime_name)
        copy.name = type_name_in_csharp(copy.runtime_name);
    else
        copy.name = xasprintf("(unnamed type 0x%" PRIx64 ")", copy.runtime_id);
    copy.source_name = description->source_name ? xstrdup(description->source_name) : NULL;
    copy.arguments = xmemdup(description->arguments, description->argument_count * sizeof(uint64_t));
    free_type(type);
    *type = copy;
}

uint32_t type_table_put(struct type_table *table, const struct heap_type *description, uint32_t module)
{
    uint32_t index = index_map_get(&table->types_by_id, description->runtime_id);
    if (index == NO_INDEX) {
        index_map_put(&table->types_by_id, description->runtime_id, index = (uint32_t)table->types.count);
        ARRAY_PUSH(&table->types, (struct heap_type){.runtime_id = description->runtime_id});
    }
    type_table_describe(table, index, description, module);
    return index;
}

uint32_t type_table_describe_module(struct type_table *table, const struct heap_module *description)
{
    uint32_t index = type_table_intern_module(table, description->runtime_id);
    struct heap_module *module = &table->modules.items[index];
    free(module->path);
    *module = *description;
    module->path = xstrdup(description->path);
    return index;
}

void type_table_fill(struct type_table *table, const struct type_table *known)
{
    ARRAY_EACH(module, &known->modules)
        if (*module->path)
            type_table_describe_module(table, module);
    /* The loop also reaches the arguments that it adds. */
    for (uint32_t index = 0; index < table->types.count; index++) {
        uint32_t source = index_map_get(&known->types_by_id, table->types.items[index].runtime_id);
        if (*table->types.items[index].runtime_name || source == NO_INDEX)
            continue;
        const struct heap_type *type = &known->types.items[source];
        uint32_t module = type->module;
        if (module != NO_INDEX)
            module = type_table_intern_module(table, known->modules.items[module].runtime_id);
        type_table_describe(table, index, type, module);
        for (uint32_t i = 0; i < type->argument_count; i++)
            type_table_intern(table, type->arguments[i]);
    }
}

uint32_t type_table_unnamed(const struct type_table *table)
{
    uint32_t unnamed = 0;
    ARRAY_EACH(type, &table->types)
        unnamed += type->count && !*type->runtime_name;
    return unnamed;
}

void type_table_encode(const struct type_table *table, struct buffer *bytes)
{
    buffer_put_u32(bytes, (uint32_t)table->modules.count);
    ARRAY_EACH(module, &table->modules) {
        buffer_put_u64(bytes, module->runtime_id);
        buffer_put_string(bytes, module->path);
        buffer_put_u32(bytes, module->flags);
        buffer_put_u32(bytes, module->load_order);
        buffer_put(bytes, module->build_id, BUILD_ID_SIZE);
    }
    buffer_put_u32(bytes, (uint32_t)table->types.count);
    ARRAY_EACH(type, &table->types) {
        buffer_put_u64(bytes, type->runtime_id);
        buffer_put_string(bytes, type->runtime_name);
        buffer_put_string(bytes, type->name);
        buffer_put_string(bytes, type->source_name ? type->source_name : "");
        buffer_put_u32(bytes, type->module);
        buffer_put_u32(bytes, type->token);
        buffer_put_u32(bytes, type->flags);
        buffer_put_u8(bytes, type->element_type);
        buffer_put_u64(bytes, type->count);
        buffer_put_u64(bytes, type->bytes);
        buffer_put_u32(bytes, type->argument_count);
        buffer_put(bytes, type->arguments, type->argument_count * sizeof(uint64_t));
    }
}

static bool decode_module(struct cursor *bytes, struct type_table *table)
{
    struct heap_module module = {.runtime_id = cursor_u64(bytes)};
    module.path = (char *)cursor_string(bytes);
    module.flags = cursor_u32(bytes);
    module.load_order = cursor_u32(bytes);
    const uint8_t *build_id = cursor_take(bytes, BUILD_ID_SIZE);
    if (!build_id)
        return false;
    memcpy(module.build_id, build_id, BUILD_ID_SIZE);
    size_t next = table->modules.count;
    return type_table_describe_module(table, &module) == next;
}

static bool decode_type(struct cursor *bytes, struct type_table *table)
{
    struct heap_type type = {.runtime_id = cursor_u64(bytes)};
    type.runtime_name = (char *)cursor_string(bytes);
    type.name = (char *)cursor_string(bytes);
    type.source_name = (char *)cursor_string(bytes);
    if (!*type.source_name)
        type.source_name = NULL;
    type.module = cursor_u32(bytes);
    type.token = cursor_u32(bytes);
    type.flags = cursor_u32(bytes);
    type.element_type = cursor_u8(bytes);
    type.count = cursor_u64(bytes);
    type.bytes = cursor_u64(bytes);
    type.argument_count = cursor_u32(bytes);
    const uint8_t *arguments = cursor_take(bytes, (uint64_t)type.argument_count * sizeof(uint64_t));
    if (bytes->overrun || (type.module != NO_INDEX && type.module >= table->modules.count) ||
        index_map_get(&table->types_by_id, type.runtime_id) != NO_INDEX)
        return false;
    type.arguments = xmemdup(arguments, type.argument_count * sizeof(uint64_t));
    uint32_t index = type_table_put(table, &type, type.module);
    table->types.items[index].count = type.count;
    table->types.items[index].bytes = type.bytes;
    free(type.arguments);
    return true;
}

bool type_table_decode(struct cursor bytes, struct type_table *table, struct error *error)
{
    bool sound = true;
    for (uint32_t left = cursor_u32(&bytes); sound && left; left--)
        sound = decode_module(&bytes, table);
    for (uint32_t left = cursor_u32(&bytes); sound && left; left--)
        sound = decode_type(&bytes, table);
    return (sound && !bytes.overrun && !bytes.left) || fail(error, "the table of types is damaged");
}

void type_table_free(struct type_table *table)
{
    ARRAY_EACH(type, &table->types)
        free_type(type);
    ARRAY_EACH(module, &table->modules)
        free(module->path);
    ARRAY_FREE(&table->types);
    ARRAY_FREE(&table->modules);
    index_map_free(&table->types_by_id);
    index_map_free(&table->modules_by_id);
}
