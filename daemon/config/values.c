#include "daemon/config/values.h"

#include <arpa/inet.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

#define SMALLEST_STORE_LIMIT MIB
#define SHORTEST_PERIOD_MS 10
#define LONGEST_DURATION_MS (366 * 86400000LL)
#define LARGEST_COUNT 1000
#define LOOPBACK "127.0.0.1"

bool read_text_value(const char *text, void *field, struct error *error)
{
    if (strpbrk(text, "*,"))
        return fail(error, "'%s' looks like a pattern or a list; give one exact name, and another rule for each other",
                    text);
    *(char **)field = xstrdup(text);
    return true;
}

static bool is_numeric_host(const char *host)
{
    if (*host != '[' || !text_ends_with(host, "]"))
        return inet_pton(AF_INET, host, &(struct in_addr){0}) == 1;
    char *inner = xstrndup(host + 1, strlen(host) - 2);
    bool is_numeric = inet_pton(AF_INET6, inner, &(struct in6_addr){0}) == 1;
    free(inner);
    return is_numeric;
}

/* Only an address that is spelled out reaches beyond loopback. */
bool read_address_value(const char *text, void *field, struct error *error)
{
    const char *colon = strrchr(text, ':');
    char *given = xstrndup(text, colon ? (size_t)(colon - text) : 0);
    const char *host = *given && strcasecmp(given, "localhost") != 0 ? given : LOOPBACK;
    int64_t port;
    bool is_valid =
        parse_count(colon ? colon + 1 : text, &port, error) && port > 0 && port <= UINT16_MAX && is_numeric_host(host);
    if (is_valid)
        *(char **)field = xasprintf("%s:%d", host, (int)port);
    free(given);
    return is_valid ||
           fail(error, "'%s' is not a port or an address; write one such as 9464, 0.0.0.0:9464 or [::1]:9464", text);
}

bool read_size_value(const char *text, void *field, struct error *error)
{
    return parse_size(text, field, error) &&
           (*(int64_t *)field >= SMALLEST_STORE_LIMIT ||
            fail(error, "'%s' is less than %s; write a size with its unit, such as 2GiB", text,
                 format_size(SMALLEST_STORE_LIMIT).text));
}

bool read_duration_value(const char *text, void *field, struct error *error)
{
    return parse_duration(text, field, error) &&
           (*(int64_t *)field <= LONGEST_DURATION_MS || fail(error, "'%s' is longer than a year", text));
}

bool read_period_value(const char *text, void *field, struct error *error)
{
    return read_duration_value(text, field, error) &&
           (*(int64_t *)field >= SHORTEST_PERIOD_MS ||
            fail(error, "'%s' is shorter than %d ms", text, SHORTEST_PERIOD_MS));
}

bool read_count_value(const char *text, void *field, struct error *error)
{
    return parse_count(text, field, error) &&
           (*(int64_t *)field <= LARGEST_COUNT || fail(error, "'%s' is more than %d", text, LARGEST_COUNT));
}

/* The sign is required, as 0.5 could mean a half or a two-hundredth. */
bool read_growth_value(const char *text, void *field, struct error *error)
{
    char *end;
    double percent = strtod(text, &end);
    if (end != text + strspn(text, "0123456789.") || strcmp(end + strspn(end, " \t"), "%") != 0 || percent <= 0)
        return fail(error, "'%s' is not a percentage above zero; write one such as 25%% or 0.5%%", text);
    *(double *)field = percent / 100;
    return true;
}

bool read_share_value(const char *text, void *field, struct error *error)
{
    return read_growth_value(text, field, error) &&
           (*(double *)field <= 1 || fail(error, "'%s' is more than 100%%", text));
}

bool read_switch_value(const char *text, void *field, struct error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcasecmp(text, words[i])) {
            *(bool *)field = i % 2;
            return true;
        }
    return fail(error, "'%s' is neither yes nor no", text);
}
