#include "heap/type_name.h"

#include "base/buffer.h"

char *type_name_in_csharp(const char *runtime_name)
{
    struct buffer name = {0};
    size_t depth = 0;
    for (const char *next = runtime_name; *next; next++) {
        size_t arity_digits = *next == '`' ? strspn(next + 1, "0123456789") : 0;
        size_t rank_marks = *next == '[' ? strspn(next + 1, ",*") : 0;
        if (arity_digits) {
            next += arity_digits;
        } else if (*next == '[' && next[rank_marks + 1] == ']') {
            buffer_put(&name, next, rank_marks + 2);
            next += rank_marks + 1;
        } else if (*next == '[') {
            buffer_put_u8(&name, '<');
            depth++;
        } else if (*next == ']' && depth) {
            buffer_put_u8(&name, '>');
            depth--;
        } else if (*next == ',' && depth && next[1] != ' ') {
            buffer_put(&name, ", ", 2);
        } else {
            buffer_put_u8(&name, *next == '+' ? '.' : (uint8_t)*next);
        }
    }
    return buffer_take_string(&name);
}
