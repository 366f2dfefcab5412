/* Sizes, durations and counts, as people type and read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)

/* "512M", "2 GiB", "1.5gb": every unit is a power of 1024. A bare number is bytes. */
bool parse_size(const char *text, int64_t *bytes, struct error *error);
/* "500ms", "15 min", "1h30m". A bare number is seconds. */
bool parse_duration(const char *text, int64_t *milliseconds, struct error *error);
/* Decimal digits only. */
bool parse_count(const char *text, int64_t *count, struct error *error);

/* Returned by value, so that `format_size(n).text` can stand in an argument list. */
struct figure {
    char text[40];
};

struct figure format_size(int64_t bytes);           /* "1.5 MiB" */
struct figure format_size_change(int64_t bytes);    /* "+1.5 MiB" */
struct figure format_count(int64_t count);          /* "412,006" */
struct figure format_count_change(int64_t count);   /* "+412,006" */
struct figure format_duration(double milliseconds); /* "86 ms", "1.2 s", "7 h" */
