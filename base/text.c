#include "base/text.h"

#include <fnmatch.h>
#include <iconv.h>
#include <locale.h>
#include <pthread.h>
#include <sys/param.h>
#include <wchar.h>

static iconv_t from_utf16, to_utf16;
static pthread_mutex_t converters_lock = PTHREAD_MUTEX_INITIALIZER;
static locale_t utf8_locale;

void text_init(void)
{
    from_utf16 = iconv_open("UTF-8//IGNORE", "UTF-16LE");
    to_utf16 = iconv_open("UTF-16LE//IGNORE", "UTF-8");
    if ((intptr_t)from_utf16 == -1 || (intptr_t)to_utf16 == -1)
        memory_exhausted();
    utf8_locale = must(newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL));
    free(text_printable("é"));
}

/* Returns the size of what it wrote. */
static size_t convert(iconv_t converter, struct cursor input, char *output, size_t room)
{
    char *end = output, *next = (char *)input.next;
    pthread_mutex_lock(&converters_lock);
    iconv(converter, &next, &input.left, &end, &room);
    pthread_mutex_unlock(&converters_lock);
    return (size_t)(end - output);
}

char *text_from_utf16(struct cursor units)
{
    size_t room = units.left / 2 * 3;
    char *text = xmalloc(room + 1);
    text[convert(from_utf16, units, text, room)] = 0;
    return text;
}

void text_to_utf16(const char *text, struct buffer *units)
{
    size_t length = strlen(text);
    ARRAY_RESERVE(units, 2 * length);
    units->count += convert(to_utf16, cursor_over(text, length), (char *)units->items + units->count, 2 * length);
}

static bool steers_terminal(wchar_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069) ||
           character > 0x10ffff;
}

char *text_printable(const char *text)
{
    struct buffer printable = {0};
    while (*text) {
        size_t length = 0;
        while (text[length] >= 0x20 && text[length] < 0x7f)
            length++;
        if (!length) {
            wchar_t character = 0;
            locale_t previous = uselocale(utf8_locale);
            length = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){0});
            uselocale(previous);
            if (length > 4 || steers_terminal(character)) {
                buffer_printf(&printable, "\\x%02x", (unsigned char)*text++);
                continue;
            }
        }
        buffer_put(&printable, text, length);
        text += length;
    }
    return buffer_take_string(&printable);
}

bool text_matches(const char *pattern, const char *name)
{
    if (!strchr(pattern, '*'))
        return strcasestr(name, pattern) != NULL;
    struct buffer glob = {0};
    for (; *pattern; pattern++) {
        if (strchr("[?\\", *pattern))
            buffer_put_u8(&glob, '\\');
        buffer_put_u8(&glob, (uint8_t)*pattern);
    }
    char *escaped = buffer_take_string(&glob);
    bool matches = fnmatch(escaped, name, FNM_CASEFOLD) == 0;
    free(escaped);
    return matches;
}

const char *text_file_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/' || *path == '\\')
            name = path + 1;
    return name;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

int64_t text_number_after(const char *text, const char *key, int64_t otherwise)
{
    while (text && !text_starts_with(text, key))
        if ((text = strchr(text, '\n')))
            text++;
    if (!text)
        return otherwise;
    char *end;
    int64_t number = strtoll(text + strlen(key), &end, 10);
    return end == text + strlen(key) || number < 0 ? otherwise : number;
}

size_t text_distance(const char *a, const char *b)
{
    size_t length = strlen(b), *row = xcalloc(length + 1, sizeof *row);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    size_t distance = row[length];
    free(row);
    return distance;
}
