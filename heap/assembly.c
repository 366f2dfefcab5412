#include "heap/assembly.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/index_map.h"

static bool types_are_sound(const struct digest *digest)
{
    const struct digest_header *header = &digest->header;
    for (uint32_t i = 0; i < header->type_count; i++) {
        const struct definition *type = &digest->types[i];
        uint32_t fields_end = digest_fields_end(digest, i), interfaces_end = digest_interfaces_end(digest, i);
        if (type->name >= header->string_bytes || type->namespace >= header->string_bytes ||
            type->origin >= header->string_bytes || (type->outer != NO_INDEX && type->outer >= header->type_count) ||
            (type->base != NO_INDEX && type->base >= header->shape_count) || type->first_field > fields_end ||
            fields_end > header->field_count || type->first_interface > interfaces_end ||
            interfaces_end > header->interface_count)
            return false;
    }
    return true;
}

static bool members_are_sound(const struct digest *digest)
{
    const struct digest_header *header = &digest->header;
    for (uint32_t i = 0; i < header->field_count; i++)
        if (digest->fields[i].name >= header->string_bytes || digest->fields[i].shape >= header->shape_count)
            return false;
    for (uint32_t i = 0; i < header->interface_count; i++)
        if (digest->interfaces[i].shape >= header->shape_count)
            return false;
    return true;
}

static bool shapes_are_sound(const struct digest *digest)
{
    for (uint32_t i = 0; i < digest->header.shape_count; i++) {
        const struct shape *shape = &digest->shapes[i];
        bool is_array = shape->kind == SHAPE_VECTOR || shape->kind == SHAPE_MATRIX;
        if (shape->kind >= SHAPE_KIND_COUNT || shape->span > digest->header.shape_count - i ||
            (shape->is_local && shape->home >= digest->header.type_count) || (is_array && shape->argument_count != 1))
            return false;
        uint32_t used = 1;
        for (unsigned left = shape->argument_count; left; left--) {
            if (used >= shape->span)
                return false;
            used += shape[used].span;
        }
        if (used != shape->span)
            return false;
    }
    return true;
}

bool digest_open(struct cursor bytes, struct digest *digest)
{
    const struct digest_header *header = (const void *)cursor_take(&bytes, sizeof *header);
    if (!header || header->format != DIGEST_FORMAT)
        return false;
    digest->header = *header;
    digest->types = (const void *)cursor_take(&bytes, (uint64_t)header->type_count * sizeof *digest->types);
    digest->fields = (const void *)cursor_take(&bytes, (uint64_t)header->field_count * sizeof *digest->fields);
    digest->interfaces =
        (const void *)cursor_take(&bytes, (uint64_t)header->interface_count * sizeof *digest->interfaces);
    digest->shapes = (const void *)cursor_take(&bytes, (uint64_t)header->shape_count * sizeof *digest->shapes);
    digest->strings = (const char *)cursor_take(&bytes, header->string_bytes);
    return !bytes.overrun && !bytes.left && header->string_bytes && !digest->strings[header->string_bytes - 1] &&
           types_are_sound(digest) && members_are_sound(digest) && shapes_are_sound(digest);
}

uint64_t type_name_id(uint64_t outer, const char *namespace, const char *name)
{
    return hash_more(hash_bytes(outer, namespace, strlen(namespace) + 1), name, strlen(name) + 1);
}

uint32_t assembly_name_id(const char *name, size_t length)
{
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < length; i++)
        hash = hash_more(hash, &(uint8_t){(uint8_t)tolower((uint8_t)name[i])}, 1);
    return (uint32_t)(hash ^ hash >> 32) | 1;
}
