#include "proto/gcdump_names.h"

#include <inttypes.h>

#include "base/text.h"
#include "proto/gcdump_format.h"

char *gcdump_type_name(const struct heap_type *type, unsigned size_class)
{
    static const char *const bounds[GCDUMP_SIZE_CLASSES] = {"", "1K", "10K", "100K", "1M", "10M", "100M"};
    struct buffer name = {0};
    if (!*type->runtime_name)
        buffer_printf(&name, "UNKNOWN 0x%" PRIx64, type->runtime_id);
    for (const char *next = type->runtime_name; *next; next++) {
        size_t arity_digits = *next == '`' ? strspn(next + 1, "0123456789") : 0;
        if (arity_digits) {
            next += arity_digits;
        } else if (text_starts_with(next, "[]") || text_starts_with(next, "<>")) {
            buffer_put(&name, "[]", 2);
            next++;
        } else {
            buffer_put_u8(&name, *next == '[' ? '<' : *next == ']' ? '>' : (uint8_t)*next);
        }
    }
    if (size_class)
        buffer_printf(&name, " (Bytes > %s)", bounds[size_class]);
    return buffer_take_string(&name);
}

size_t gcdump_unsuffixed_length(const char *name)
{
    const char *suffix = strrchr(name, '(');
    bool is_suffix = suffix && suffix > name && suffix[-1] == ' ' && text_ends_with(suffix, ")") &&
                     (text_starts_with(suffix, "(Bytes > ") || strstr(suffix, "Ptrs,ElemSize="));
    return is_suffix ? (size_t)(suffix - 1 - name) : strlen(name);
}

static bool is_stand_in(const char *name)
{
    return text_starts_with(name, "UNKNOWN 0x") || text_starts_with(name, "Type(0x") ||
           text_starts_with(name, "ArrayType(0x") || text_starts_with(name, "TypeID(0x");
}

/* The compiler's own angle brackets, as in "<Main>d__0" and "<>c", open an identifier. Those of generic arguments and
 * arrays follow one. */
char *gcdump_runtime_name(const char *name)
{
    struct buffer runtime_name = {0};
    const char *end = is_stand_in(name) ? name : name + gcdump_unsuffixed_length(name);
    size_t compiler_depth = 0;
    for (const char *next = name; next < end; next++) {
        bool opens_identifier = next == name || strchr(".+<, ", next[-1]);
        char character = *next;
        if (opens_identifier && text_starts_with(next, "[]")) {
            buffer_put_u8(&runtime_name, '<');
            character = '>';
            next++;
        } else if (character == '<') {
            if (opens_identifier || compiler_depth)
                compiler_depth++;
            else
                character = '[';
        } else if (character == '>') {
            if (compiler_depth)
                compiler_depth--;
            else
                character = ']';
        }
        buffer_put_u8(&runtime_name, (uint8_t)character);
    }
    return buffer_take_string(&runtime_name);
}

bool gcdump_is_pseudo_type(const char *name)
{
    return name[0] == '[' && name[1] != ']' && text_ends_with(name, "]");
}

const char *gcdump_root_group(enum root_kind kind)
{
    static const char *const groups[ROOT_KIND_COUNT] = {
        [ROOT_STATIC] = "[static vars]",
        [ROOT_STACK] = "[local vars]",
        [ROOT_HANDLE] = "[strong Handles]",
        [ROOT_PINNED] = "[pinning Handles]",
        [ROOT_FINALIZER_QUEUE] = "[finalizer Handles]",
        [ROOT_OTHER] = "[other Handles]",
        [ROOT_THREAD_STATIC] = GCDUMP_THREAD_STATICS,
        [ROOT_WEAK_TABLE] = "[Dependent Handles]",
    };
    return groups[kind];
}

enum root_kind gcdump_root_kind(const char *pseudo_type)
{
    /* The first that fits wins. A static's name may hold any of the later words. */
    static const struct {
        const char *pattern;
        enum root_kind kind;
    } kinds[] = {
        {"[thread*static var*", ROOT_THREAD_STATIC},
        {"[static var*", ROOT_STATIC},
        {"[*local var*", ROOT_STACK},
        {"[stack*", ROOT_STACK},
        {"[not reachable*", ROOT_KIND_COUNT},
        {"[weak*", ROOT_KIND_COUNT},
        {"[dependent*", ROOT_WEAK_TABLE},
        {"[finaliz*", ROOT_FINALIZER_QUEUE},
        {"[*pinn*", ROOT_PINNED},
        {"[strong*", ROOT_HANDLE},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_matches(kinds[i].pattern, pseudo_type))
            return kinds[i].kind;
    return ROOT_OTHER;
}
