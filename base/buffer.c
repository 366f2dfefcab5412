#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        memory_exhausted();
    buffer_put_string(buffer, text);
    buffer->count--;
    free(text);
}

char *buffer_take_string(struct buffer *buffer)
{
    buffer_put_u8(buffer, 0);
    char *text = (char *)buffer->items;
    *buffer = (struct buffer){0};
    return text;
}
