/* Allocation that does not return when it fails. Every process here may end at any moment without loss, so running
 * out of memory ends it with a message. Check a size that came from outside before allocating it. */
#pragma once

#include <stdlib.h>

#include "base/error.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void *xmalloc(size_t size) ALLOCATES;
void *xcalloc(size_t count, size_t size) ALLOCATES;
void *xrealloc(void *bytes, size_t size) ALLOCATES;
void *xreallocarray(void *items, size_t count, size_t size) ALLOCATES;
void *xmemdup(const void *bytes, size_t size) ALLOCATES;
char *xstrdup(const char *text) ALLOCATES;
char *xstrndup(const char *text, size_t length) ALLOCATES;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) ALLOCATES;

/* Returns what a library allocated, or ends the process if that is NULL. */
void *must(void *allocation) __attribute__((returns_nonnull));

/* `report` replaces the message on standard error, and must not allocate. */
void memory_on_exhaustion(void (*report)(void));
_Noreturn void memory_exhausted(void);
