#include "client/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"
#define WITHOUT_WRAPPING(text) "\033[?7l" text "\033[?7h"

struct libscols_table *table_new(const char *const *columns)
{
    struct libscols_table *table = must(scols_new_table());
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    scols_table_enable_noencoding(table, true); /* it would spell out the backslashes of our own escapes */
    scols_table_set_column_separator(table, "  ");
    for (; *columns; columns++) {
        const char *name = *columns;
        int flags = *name == '?' ? SCOLS_FL_HIDDEN : 0;
        name += *name == '?';
        flags |= *name == '>' ? SCOLS_FL_RIGHT : *name == '+' ? SCOLS_FL_TREE : 0;
        must(scols_table_new_column(table, name + (*name == '>' || *name == '+'), 0, flags));
    }
    return table;
}

struct libscols_line *table_add(struct libscols_table *table, struct libscols_line *parent, const char *const *cells)
{
    struct libscols_line *line = must(scols_table_new_line(table, parent));
    for (size_t i = 0; i < scols_table_get_ncols(table); i++) {
        if (!cells[i] || !*cells[i])
            continue;
        struct libscols_column *column = scols_table_get_column(table, i);
        scols_column_set_flags(column, scols_column_get_flags(column) & ~SCOLS_FL_HIDDEN);
        if (scols_line_refer_data(line, i, text_printable(cells[i])))
            memory_exhausted();
    }
    return line;
}

void table_print(struct libscols_table *table)
{
    scols_print_table(table);
    scols_unref_table(table);
}

struct figure number_at(const json_t *object, const char *key)
{
    struct figure figure = {""};
    if (json_has(object, key))
        snprintf(figure.text, sizeof figure.text, "%" PRId64, json_int_at(object, key));
    return figure;
}

struct figure count_at(const json_t *object, const char *key)
{
    return json_has(object, key) ? format_count(json_int_at(object, key)) : (struct figure){""};
}

struct figure size_at(const json_t *object, const char *key)
{
    return json_has(object, key) ? format_size((int64_t)json_number_at(object, key)) : (struct figure){""};
}

struct figure duration_at(const json_t *object, const char *key)
{
    return json_has(object, key) ? format_duration(json_number_at(object, key)) : (struct figure){""};
}

struct figure time_at(const json_t *object, const char *key)
{
    struct figure figure = {""};
    struct tm parts = {0};
    if (strptime(json_string_or(object, key, ""), "%Y-%m-%dT%H:%M:%S", &parts))
        strftime(figure.text, sizeof figure.text, "%F %T", localtime_r(&(time_t){timegm(&parts)}, &parts));
    return figure;
}

struct figure format_share(int64_t part, int64_t whole)
{
    struct figure figure = {""};
    if (whole > 0)
        snprintf(figure.text, sizeof figure.text, "%.1f%%", 100.0 * (double)part / (double)whole);
    return figure;
}

void print_snapshot(const char *heading, const json_t *snapshot)
{
    if (json_int_at(snapshot, "id") > 0)
        printf("%s %s", heading, number_at(snapshot, "id").text);
    else
        printf("%s %s", heading, json_string_or(snapshot, "file", ""));
    if (json_has(snapshot, "label"))
        printf(" '%s'", json_string_at(snapshot, "label"));
    printf(" of %s", json_string_or(snapshot, "process", ""));
    if (json_int_at(snapshot, "pid"))
        printf(" (pid %s)", number_at(snapshot, "pid").text);
    printf(", %s: %s in %s objects\n", time_at(snapshot, "time").text, size_at(snapshot, "bytes").text,
           count_at(snapshot, "objects").text);
    if (!json_bool_at(snapshot, "complete"))
        printf("Incomplete: %s\n", json_string_or(snapshot, "incomplete", "its writer cut or sampled it"));
    if (json_int_at(snapshot, "unnamed_types"))
        printf("Types that the runtime did not name: %s\n", count_at(snapshot, "unnamed_types").text);
}

void print_omitted(const json_t *result, const char *member)
{
    int64_t count = json_int_at(json_object_get(result, "omitted"), member);
    if (count)
        printf("%s more %s not shown; use --top N or --all\n", format_count(count).text, count == 1 ? "row" : "rows");
}

void print_json(const json_t *json)
{
    json_dumpf(json, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15) | JSON_INDENT(isatty(STDOUT_FILENO) ? 2 : 0));
    putchar('\n');
}

void show_error(const char *message)
{
    char *printable = text_printable(message);
    fflush(stdout);
    fprintf(stderr, "gcdump-cli: %s\n", printable);
    free(printable);
}

static bool shows_progress;

void show_progress(const char *text)
{
    shows_progress = isatty(STDERR_FILENO);
    if (shows_progress)
        fprintf(stderr, ERASE_LINE WITHOUT_WRAPPING("%s"), text);
}

void clear_progress(void)
{
    if (shows_progress)
        fputs(ERASE_LINE, stderr);
    shows_progress = false;
}
