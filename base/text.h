/* Text that came from a target or a user. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* Loads the converters, which a sandboxed process cannot do later. Call it first in main. */
void text_init(void);

/* Returns UTF-8. Unpaired surrogates are left out. */
char *text_from_utf16(struct cursor units) ALLOCATES;
/* Appends it with no terminator. Stray bytes are left out. */
void text_to_utf16(const char *text, struct buffer *units);

/* Returns valid UTF-8 that is safe on a terminal and in a log: control characters, direction overrides and stray
 * bytes are spelled out, as in "\x1b". */
char *text_printable(const char *text) ALLOCATES;

/* Whether `name` fits `pattern`, in any letter case: as a whole if the pattern has a '*', else anywhere in it.
 * Brackets and every other character stand for themselves, since type names are full of them. */
bool text_matches(const char *pattern, const char *name);

/* What follows the last slash or backslash. */
const char *text_file_name(const char *path);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* The number that follows `key` at the start of a line, as in the kernel's files. `text` may be NULL. */
int64_t text_number_after(const char *text, const char *key, int64_t otherwise);

/* How many letters must be added, dropped or replaced to turn one word into the other. */
size_t text_distance(const char *a, const char *b);
