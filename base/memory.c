#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void (*exhaustion_report)(void);

void memory_on_exhaustion(void (*report)(void))
{
    exhaustion_report = report;
}

void memory_exhausted(void)
{
    if (exhaustion_report)
        exhaustion_report();
    else
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    _exit(OUTCOME_FAILED);
}

void *must(void *allocation)
{
    if (!allocation)
        memory_exhausted();
    return allocation;
}

void *xmalloc(size_t size)
{
    return must(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return must(calloc(count ? count : 1, size));
}

void *xrealloc(void *bytes, size_t size)
{
    return xreallocarray(bytes, size, 1);
}

void *xreallocarray(void *items, size_t count, size_t size)
{
    return must(reallocarray(items, count ? count : 1, size));
}

void *xmemdup(const void *bytes, size_t size)
{
    void *copy = xmalloc(size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text)
{
    return must(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return must(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : text);
}
