/* inih splits each line into a key and a value. It tells neither line numbers nor of a section with no keys, so the
 * reader that feeds it counts the lines and opens the sections. */
#include "daemon/config/config.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <stddef.h>
#include <strings.h>
#include <sys/param.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/config/values.h"

#define LONGEST_CONFIG MIB
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r"
#define UNSET (-1)
#define MINUTE_MS 60000
#define USUAL_COOLDOWN_MS (10 * MINUTE_MS)
#define USUAL_JITTER_MS 30000
#define MOST_USUAL_JITTER_MS (5 * MINUTE_MS)

static const char rule_section[] = "rule";

static const struct key {
    const char *section, *name;
    value_reader *read;
    size_t offset; /* in the rule or in the config */
} keys[] = {
    {"store", "limit", read_size_value, offsetof(struct config, store_limit_bytes)},
    {"watch", "check_every", read_period_value, offsetof(struct config, check_every_ms)},
    {"metrics", "listen", read_address_value, offsetof(struct config, metrics_address)},
    {"metrics", "apps", read_count_value, offsetof(struct config, metrics_apps)},
    {"metrics", "types", read_count_value, offsetof(struct config, metrics_types)},
    {rule_section, "name", read_text_value, offsetof(struct rule, name)},
    {rule_section, "unit", read_text_value, offsetof(struct rule, unit)},
    {rule_section, "user", read_text_value, offsetof(struct rule, user)},
    {rule_section, "container", read_text_value, offsetof(struct rule, container)},
    {rule_section, "every", read_period_value, offsetof(struct rule, every_ms)},
    {rule_section, "growth", read_growth_value, offsetof(struct rule, growth)},
    {rule_section, "near_limit", read_share_value, offsetof(struct rule, near_limit)},
    {rule_section, "warm_up", read_duration_value, offsetof(struct rule, warm_up_ms)},
    {rule_section, "cooldown", read_duration_value, offsetof(struct rule, cooldown_ms)},
    {rule_section, "jitter", read_duration_value, offsetof(struct rule, jitter_ms)},
    {rule_section, "max_pause", read_period_value, offsetof(struct rule, max_pause_ms)},
    {rule_section, "pause_budget", read_share_value, offsetof(struct rule, pause_budget)},
    {rule_section, "types_only", read_switch_value, offsetof(struct rule, types_only)},
};

static const struct config default_config = {.check_every_ms = 5000, .metrics_apps = 50, .metrics_types = 10};
static const struct rule default_rule = {
    .warm_up_ms = MINUTE_MS, .cooldown_ms = UNSET, .jitter_ms = UNSET, .pause_budget = 0.005};

struct parser {
    struct config *config;
    const char *rest;
    int line, failed_line;
    const char *section;
    int set_on_line[COUNT_OF(keys)];
    struct error *error;
};

/* Letter case aside, "Near-Limit" and "near limit" are near_limit too. */
static char *plain_word(const char *text, size_t length)
{
    char *word = xstrndup(text, length);
    for (char *letter = word; *letter; letter++)
        *letter = (char)(strchr("- ", *letter) ? '_' : tolower((unsigned char)*letter));
    return word;
}

static char *unquoted(const char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    bool is_quoted = length >= 2 && strchr("\"'", *text) && text[length - 1] == *text;
    return is_quoted ? xstrndup(text + 1, length - 2) : xstrndup(text, length);
}

/* The key whose name, or whose section's name, is spelled most like `word`. Those of `section` win a tie. */
static const struct key *nearest_key(const char *word, bool by_section, const char *section)
{
    const struct key *nearest = keys;
    size_t least = SIZE_MAX;
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++) {
        size_t cost = 2 * text_distance(word, by_section ? key->section : key->name) + (key->section != section);
        if (cost < least) {
            least = cost;
            nearest = key;
        }
    }
    return nearest;
}

static bool open_rule(struct parser *parser, const char *title)
{
    struct config *config = parser->config;
    if (!*title)
        return fail(parser->error, "a rule needs a title, as in [rule shop]");
    if (config->rules.count == MOST_RULES)
        return fail(parser->error, "there may be at most %d rules", MOST_RULES);
    ARRAY_EACH(rule, &config->rules)
        if (!strcasecmp(rule->title, title))
            return fail(parser->error, "there is a rule '%s' already, on line %d", title, rule->line);
    struct rule rule = default_rule;
    rule.title = xstrdup(title);
    rule.line = parser->line;
    ARRAY_PUSH(&config->rules, rule);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].section == rule_section)
            parser->set_on_line[i] = 0;
    return true;
}

static bool open_section(struct parser *parser, char *header)
{
    char *end = strchr(header, ']');
    const char *after = end ? end + 1 + strspn(end + 1, BLANKS) : NULL;
    if (!end || !strchr("#;", *after))
        return fail(parser->error, "a section's heading stands alone between [ and ]");
    *end = 0;
    header += strspn(header, "[" BLANKS);
    size_t length = strcspn(header, ":" BLANKS);
    char *kind = plain_word(header, length), *title = unquoted(header + length + (header[length] == ':'));
    parser->section = nearest_key(kind, true, NULL)->section;
    bool is_open;
    if (strcmp(kind, parser->section) != 0)
        is_open = fail(parser->error, "unknown section [%s]; did you mean [%s%s]?", header, parser->section,
                       parser->section == rule_section ? " TITLE" : "");
    else if (parser->section == rule_section)
        is_open = open_rule(parser, title);
    else
        is_open = !*title || fail(parser->error, "[%s] takes no title", kind);
    free(kind);
    free(title);
    return is_open;
}

/* Where a line's comment starts: at a '#' or ';' that begins it or follows a blank, outside quotes. */
static size_t length_before_comment(const char *line, size_t length)
{
    char quote = 0;
    for (size_t i = 0; i < length; i++) {
        if (quote ? line[i] == quote : strchr("\"'", line[i]) != NULL)
            quote = (char)(quote ? 0 : line[i]);
        else if (!quote && strchr("#;", line[i]) && (!i || strchr(BLANKS, line[i - 1])))
            return i;
    }
    return length;
}

/* An ini_reader. It drops the indentation, which inih would take for the rest of the value above. */
static char *next_line(char *line, int room, void *context)
{
    struct parser *parser = context;
    if (parser->failed_line || !*parser->rest)
        return NULL;
    parser->line++;
    const char *start = parser->rest + strspn(parser->rest, " \t");
    size_t length = strcspn(start, "\r\n");
    parser->rest = start + length + (start[length] == '\r');
    parser->rest += *parser->rest == '\n';
    length = length_before_comment(start, length);
    bool is_sound = length < (size_t)room || fail(parser->error, "the line is longer than %d bytes", room - 1);
    *(char *)mempcpy(line, start, is_sound ? length : 0) = 0;
    if (*line == '[') {
        is_sound = open_section(parser, line);
        *line = 0;
    }
    parser->failed_line = is_sound ? 0 : parser->line;
    return line;
}

static bool set_key(struct parser *parser, const char *name, const char *value)
{
    struct error *error = parser->error;
    const struct key *key = nearest_key(name, false, parser->section);
    const char *title = key->section == rule_section ? " TITLE" : "";
    bool is_here = parser->section && !strcmp(key->section, parser->section);
    if (strcmp(name, key->name) != 0)
        return is_here ? fail(error, "unknown key '%s'; did you mean '%s'?", name, key->name)
                       : fail(error, "unknown key '%s'; did you mean '%s', under [%s%s]?", name, key->name,
                              key->section, title);
    if (!is_here)
        return fail(error, "'%s' belongs under [%s%s]", name, key->section, title);
    int *set_on_line = &parser->set_on_line[key - keys];
    if (*set_on_line)
        return fail(error, "'%s' is set already, on line %d", name, *set_on_line);
    *set_on_line = parser->line;
    if (!*value)
        return fail(error, "'%s' has no value", name);
    if (strchr("\"'", *value))
        return fail(error, "%s: the quotation mark is not closed", name);
    struct config *config = parser->config;
    char *owner = key->section == rule_section ? (char *)&config->rules.items[config->rules.count - 1] : (char *)config;
    return key->read(value, owner + key->offset, error) || fail(error, "%s: %s", name, error->message);
}

static int on_key(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    struct parser *parser = context;
    char *word = plain_word(name, strlen(name)), *text = unquoted(value);
    if (!set_key(parser, word, text))
        parser->failed_line = parser->line;
    free(word);
    free(text);
    return true;
}

static bool complete_rule(struct rule *rule, struct error *error)
{
    if (!rule->name && !rule->unit && !rule->user && !rule->container)
        return fail(error, "the rule '%s' names no process; give it a name, unit, user or container", rule->title);
    if (!rule->every_ms && rule->growth == 0 && rule->near_limit == 0)
        return fail(error, "the rule '%s' never collects; give it every, growth or near_limit", rule->title);
    if (rule->cooldown_ms == UNSET)
        rule->cooldown_ms = rule->every_ms ? MIN(rule->every_ms, USUAL_COOLDOWN_MS) : USUAL_COOLDOWN_MS;
    if (rule->jitter_ms == UNSET)
        rule->jitter_ms = rule->every_ms ? MIN(rule->every_ms / 10, MOST_USUAL_JITTER_MS) : USUAL_JITTER_MS;
    return true;
}

bool config_parse(const char *path, const char *text, size_t size, struct config *config, struct error *error)
{
    *config = default_config;
    if (strlen(text) != size)
        return fail(error, "%s:1: it is not UTF-8 text; if it is UTF-16, save it as UTF-8", path);
    struct parser parser = {.config = config, .rest = text, .error = error};
    if (text_starts_with(text, BYTE_ORDER_MARK))
        parser.rest += strlen(BYTE_ORDER_MARK);
    int malformed_line = ini_parse_stream(next_line, &parser, on_key, &parser);
    if (malformed_line) {
        parser.failed_line = malformed_line;
        error_set(error, OUTCOME_FAILED, "expected 'key = value' or a [section]");
    }
    ARRAY_EACH(rule, &config->rules)
        if (!parser.failed_line && !complete_rule(rule, error))
            parser.failed_line = rule->line;
    if (!parser.failed_line)
        return true;
    config_free(config);
    return fail(error, "%s:%d: %s", path, parser.failed_line, error->message);
}

bool config_read(const char *path, bool must_exist, struct config *config, struct error *error)
{
    *config = default_config;
    size_t size;
    char *text = read_file_at(AT_FDCWD, path, LONGEST_CONFIG, &size);
    if (!text)
        return ((errno == ENOENT || errno == ENOTDIR) && !must_exist) || fail(error, "cannot read %s: %m", path);
    bool is_read = size < LONGEST_CONFIG
                       ? config_parse(path, text, size, config, error)
                       : fail(error, "cannot read %s: it is %s or more", path, format_size(LONGEST_CONFIG).text);
    free(text);
    return is_read;
}

void config_free(struct config *config)
{
    ARRAY_EACH(rule, &config->rules) {
        free(rule->title);
        free(rule->name);
        free(rule->unit);
        free(rule->user);
        free(rule->container);
    }
    free(config->rules.items);
    free(config->metrics_address);
    *config = (struct config){0};
}
