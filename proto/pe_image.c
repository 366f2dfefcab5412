#include "proto/pe_image.h"

#include "heap/types.h"

#define PE_HEADER_POINTER 0x3c
#define PE32_PLUS 0x20b
#define SECTION_SIZE 40
#define DEBUG_ENTRY_SIZE 28
#define DEBUG_CODEVIEW 2

enum {
    DIRECTORY_DEBUG = 6,
    DIRECTORY_CLI = 14
};

/* Reads an address and a size, and returns those bytes of the file; none if no section has them. */
static struct cursor follow_directory(const struct pe_image *image, struct cursor entry)
{
    uint32_t address = cursor_u32(&entry), size = cursor_u32(&entry);
    for (struct cursor sections = image->sections; sections.left >= SECTION_SIZE;) {
        struct cursor section = cursor_from(cursor_slice(&sections, SECTION_SIZE), 12);
        uint32_t start = cursor_u32(&section), stored = cursor_u32(&section), offset = cursor_u32(&section);
        if (address >= start && address - start < stored && size <= stored - (address - start))
            return cursor_part(image->file, (uint64_t)offset + (address - start), size);
    }
    return (struct cursor){0};
}

bool pe_image_open(struct cursor file, struct pe_image *image, struct error *error)
{
    *image = (struct pe_image){.file = file};
    struct cursor pointer = cursor_from(file, PE_HEADER_POINTER);
    struct cursor headers = cursor_from(file, cursor_u32(&pointer));
    if (!cursor_starts_with(file, LITERAL("MZ")) || !cursor_expect(&headers, LITERAL("PE\0\0")))
        return fail(error, "it is not an assembly");
    cursor_u16(&headers); /* machine */
    uint16_t section_count = cursor_u16(&headers);
    cursor_take(&headers, 12);
    uint16_t optional_size = cursor_u16(&headers);
    cursor_u16(&headers);
    struct cursor optional = cursor_slice(&headers, optional_size);
    image->sections = cursor_slice(&headers, section_count * SECTION_SIZE);

    cursor_take(&optional, cursor_u16(&optional) == PE32_PLUS ? 110 : 94);
    image->debug_directory = follow_directory(image, cursor_from(optional, DIRECTORY_DEBUG * 8));
    struct cursor cli_header = follow_directory(image, cursor_from(optional, DIRECTORY_CLI * 8));
    image->metadata = follow_directory(image, cursor_from(cli_header, 8));
    return image->metadata.left || fail(error, "it is cut short or has no .NET metadata");
}

bool pe_image_has_build_id(const struct pe_image *image, const uint8_t *build_id)
{
    bool has_any = false;
    for (struct cursor entries = image->debug_directory; entries.left >= DEBUG_ENTRY_SIZE;) {
        const uint8_t *entry = cursor_take(&entries, DEBUG_ENTRY_SIZE);
        struct cursor record = cursor_part(image->file, load_u32(entry + 24), load_u32(entry + 16));
        if (load_u32(entry + 12) != DEBUG_CODEVIEW || !cursor_expect(&record, LITERAL("RSDS")))
            continue;
        if (cursor_starts_with(record, build_id, BUILD_ID_SIZE))
            return true;
        has_any = true;
    }
    return !has_any && !build_id_is_known(build_id);
}
