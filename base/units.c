#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

#define DIGITS "0123456789"
#define LARGEST_QUANTITY 4e18

struct unit {
    const char *spellings; /* each followed by a space */
    double factor;
};

static const struct unit size_units[] = {
    {"b byte bytes ", 1}, {"k kb kib ", KIB}, {"m mb mib ", MIB}, {"g gb gib ", GIB}, {"t tb tib ", 1024.0 * GIB}, {0},
};

static const struct unit duration_units[] = {
    {"s sec secs second seconds ", 1e3},
    {"ms msec millisecond milliseconds ", 1},
    {"m min mins minute minutes ", 60e3},
    {"h hr hrs hour hours ", 3600e3},
    {"d day days ", 86400e3},
    {"w week weeks ", 7 * 86400e3},
    {0},
};

static double factor_of(const struct unit *units, const char *word, size_t length)
{
    for (; units->spellings; units++)
        for (const char *spelling = units->spellings; *spelling; spelling = strchr(spelling, ' ') + 1)
            if (!strncasecmp(spelling, word, length) && spelling[length] == ' ')
                return units->factor;
    return 0;
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Reads a sum of numbers with units. A lone number is in the first unit. */
static bool parse_quantity(const char *text, const struct unit *units, int64_t *quantity)
{
    double sum = 0;
    const char *next = skip_blanks(text);
    bool first = true;
    do {
        char *end;
        double number = strtod(next, &end);
        if (end == next || end != next + strspn(next, DIGITS "."))
            return false;
        const char *word = skip_blanks(end);
        size_t length = 0;
        while (isalpha((unsigned char)word[length]))
            length++;
        double factor = first && !*word ? units->factor : factor_of(units, word, length);
        if (factor == 0)
            return false;
        sum += number * factor;
        next = skip_blanks(word + length);
        first = false;
    } while (*next);
    if (sum > LARGEST_QUANTITY)
        return false;
    *quantity = llround(sum);
    return true;
}

bool parse_size(const char *text, int64_t *bytes, struct error *error)
{
    return parse_quantity(text, size_units, bytes) ||
           fail_usage(error, "'%s' is not a size; write one such as 512M or 1.5GiB", text);
}

bool parse_duration(const char *text, int64_t *milliseconds, struct error *error)
{
    return parse_quantity(text, duration_units, milliseconds) ||
           fail_usage(error, "'%s' is not a duration; write one such as 500ms, 90s, 15m, 6h or 7d", text);
}

bool parse_count(const char *text, int64_t *count, struct error *error)
{
    size_t length = strlen(text);
    if (!length || length > 18 || strspn(text, DIGITS) != length)
        return fail_usage(error, "'%s' is not a whole number", text);
    *count = strtoll(text, NULL, 10);
    return true;
}

static struct figure with_sign(int64_t value, struct figure figure)
{
    struct figure signed_figure;
    snprintf(signed_figure.text, sizeof signed_figure.text, "%s%s", value > 0 ? "+" : "", figure.text);
    return signed_figure;
}

struct figure format_size(int64_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; fabs(value) >= 1023.5 && unit + 1 < COUNT_OF(names); unit++)
        value /= 1024;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", unit && fabs(value) < 99.95, value, names[unit]);
    return figure;
}

struct figure format_size_change(int64_t bytes)
{
    return with_sign(bytes, format_size(bytes));
}

struct figure format_count(int64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    struct figure figure = {0};
    char *next = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return figure;
}

struct figure format_count_change(int64_t count)
{
    return with_sign(count, format_count(count));
}

struct figure format_duration(double milliseconds)
{
    static const struct {
        const char *name;
        double length, up_to;
    } scales[] = {{"ms", 1, 999.5}, {"s", 1e3, 120}, {"min", 60e3, 120}, {"h", 3600e3, 48}, {"d", 86400e3, INFINITY}};
    size_t scale = 0;
    while (scale + 1 < COUNT_OF(scales) && milliseconds / scales[scale].length >= scales[scale].up_to)
        scale++;
    double value = milliseconds / scales[scale].length;
    bool has_tenths = value < 9.95 && llround(value * 10) % 10 != 0;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", has_tenths, value, scales[scale].name);
    return figure;
}
