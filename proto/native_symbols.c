#include "proto/native_symbols.h"

#include <elf.h>

#include "base/text.h"

#define METHOD_TABLE_PREFIX "_ZTV"
#define STATICS_PREFIX "__GCStaticEEType_" /* shared by the classes whose statics have one layout */
#define ARRAY_PREFIX "__Array<"
#define CORE_LIBRARY_PREFIX "S_P_CoreLib_"
#define LONGEST_SYMBOL 65536

struct elf {
    uint64_t base;
    struct cursor build_id, symbols, strings;
};

/* Zeros where the file ends first. */
static void copy_record(struct cursor table, uint64_t index, void *record, size_t size)
{
    struct cursor bytes = cursor_part(table, index * size, size);
    if (bytes.next && !bytes.overrun)
        memcpy(record, bytes.next, size);
    else
        memset(record, 0, size);
}

static struct cursor build_id_in(struct cursor note)
{
    uint32_t name_size = cursor_u32(&note), size = cursor_u32(&note), type = cursor_u32(&note);
    bool is_build_id =
        type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU && cursor_expect(&note, ELF_NOTE_GNU, name_size);
    return cursor_slice(&note, is_build_id ? size : 0);
}

static struct elf read_elf(struct cursor file)
{
    struct elf elf = {0};
    Elf64_Ehdr header;
    copy_record(file, 0, &header, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return elf;
    /* Segments are listed by address, so the last one seen here is the lowest. */
    for (unsigned i = header.e_phnum; i--;) {
        Elf64_Phdr segment;
        copy_record(cursor_from(file, header.e_phoff), i, &segment, sizeof segment);
        if (segment.p_type == PT_LOAD)
            elf.base = segment.p_vaddr;
    }
    struct cursor sections = cursor_from(file, header.e_shoff);
    for (unsigned i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section, linked;
        copy_record(sections, i, &section, sizeof section);
        struct cursor content = cursor_part(file, section.sh_offset, section.sh_size);
        if (section.sh_type == SHT_NOTE && !elf.build_id.left) {
            elf.build_id = build_id_in(content);
        } else if (section.sh_type == SHT_SYMTAB) {
            copy_record(sections, section.sh_link, &linked, sizeof linked);
            elf.symbols = content;
            elf.strings = cursor_part(file, linked.sh_offset, linked.sh_size);
        }
    }
    return elf;
}

static bool are_one_build(const struct elf *a, const struct elf *b)
{
    return a->build_id.left && a->build_id.left == b->build_id.left &&
           !memcmp(a->build_id.next, b->build_id.next, a->build_id.left);
}

bool native_symbols_open(struct cursor program, struct cursor debug_file, struct native_symbols *symbols,
                         struct error *error)
{
    *symbols = (struct native_symbols){0};
    struct elf own = read_elf(program), source = own.symbols.left ? own : read_elf(debug_file);
    if (!source.symbols.left)
        return fail(error, "it is stripped, and has no .dbg file beside it that its user may read");
    if (!own.symbols.left && !are_one_build(&own, &source))
        return fail(error, "the .dbg file beside it is of another build");
    symbols->strings = source.strings;
    for (size_t i = 0; i < source.symbols.left / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        copy_record(source.symbols, i, &symbol, sizeof symbol);
        struct cursor name = cursor_from(source.strings, symbol.st_name);
        if (cursor_starts_with(name, LITERAL(METHOD_TABLE_PREFIX)) || cursor_starts_with(name, LITERAL(STATICS_PREFIX)))
            index_map_put(&symbols->names_by_offset, symbol.st_value - own.base, symbol.st_name);
    }
    return true;
}

void native_symbols_free(struct native_symbols *symbols)
{
    index_map_free(&symbols->names_by_offset);
}

/* The compiler leaves the assembly and namespace off these, and renames a few. */
static const char *built_in_name(const char *name, size_t length)
{
    static const char *const names[][2] = {
        {"Object", "Object"}, {"String", "String"}, {"Bool", "Boolean"},  {"Char", "Char"},
        {"Int8", "SByte"},    {"UInt8", "Byte"},    {"Int16", "Int16"},   {"UInt16", "UInt16"},
        {"Int32", "Int32"},   {"UInt32", "UInt32"}, {"Int64", "Int64"},   {"UInt64", "UInt64"},
        {"Single", "Single"}, {"Double", "Double"}, {"IntPtr", "IntPtr"}, {"UIntPtr", "UIntPtr"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i][0]) == length && !memcmp(names[i][0], name, length))
            return names[i][1];
    return NULL;
}

static bool take_prefix(const char **name, const char *prefix)
{
    bool has_it = !strncmp(*name, prefix, strlen(prefix));
    *name += has_it ? strlen(prefix) : 0;
    return has_it;
}

void native_symbols_spell(const struct native_symbols *symbols, uint32_t offset, struct buffer *text)
{
    struct cursor rest = cursor_from(symbols->strings, index_map_get(&symbols->names_by_offset, offset));
    const char *name = cursor_string(&rest), *end = name + strlen(name);
    if (text_starts_with(name, STATICS_PREFIX))
        buffer_printf(text, "{statics of a class}");
    if (!take_prefix(&name, METHOD_TABLE_PREFIX) || end - name > LONGEST_SYMBOL)
        return;
    name += strspn(name, "0123456789"); /* its length */
    unsigned arrays = 0;
    for (; end[-1] == '>' && take_prefix(&name, ARRAY_PREFIX); end--)
        arrays++;
    take_prefix(&name, "Boxed_");
    const char *built_in = built_in_name(name, (size_t)(end - name));
    if (built_in)
        buffer_printf(text, "System.%s", built_in);
    else
        while (name < end)
            if (!take_prefix(&name, CORE_LIBRARY_PREFIX))
                buffer_put_u8(text, (uint8_t)*name++);
    while (arrays--)
        buffer_put(text, "[]", 2);
}
