/* What the commands print: tables, the lines that they share, and the progress line. */
#pragma once

#include <libsmartcols/libsmartcols.h>

#include "base/json.h"
#include "base/units.h"

/* Prints a table. Its columns are named in a list that ends with NULL. A name that starts with '>' is set flush
 * right, one that starts with '+' draws the tree, and one that starts with '?' (before those) is left out if it stays
 * empty. No cell is ever cut, so put the long column last. */
struct libscols_table *table_new(const char *const *columns);
#define TABLE(...) table_new((const char *const[]){__VA_ARGS__, NULL})
/* One text for each column; NULL is an empty cell. `parent` is NULL outside a tree. */
struct libscols_line *table_add(struct libscols_table *table, struct libscols_line *parent, const char *const *cells);
#define TABLE_ROW(table, ...) table_add(table, NULL, (const char *const[]){__VA_ARGS__})
/* Frees it too. A table with no rows prints nothing. */
void table_print(struct libscols_table *table);

/* Each gives "" for a member that is null or absent. */
struct figure number_at(const json_t *object, const char *key); /* with no separators: a pid or an id */
struct figure count_at(const json_t *object, const char *key);
struct figure size_at(const json_t *object, const char *key);
struct figure duration_at(const json_t *object, const char *key);
struct figure time_at(const json_t *object, const char *key); /* RFC 3339, shown in local time */
struct figure format_share(int64_t part, int64_t whole);      /* "76.1%" */

/* "Snapshot 3 of Shop.Api (pid 4711), <time>", then its totals, and why it is incomplete if it is. */
void print_snapshot(const char *heading, const json_t *snapshot);
/* "12 more types; --all shows them", if `result` says that rows of `member` were left out. */
void print_omitted(const json_t *result, const char *member);
void print_json(const json_t *json);
/* One line on standard error. */
void show_error(const char *message);

/* On standard error, and only if that is a terminal. Clear it before printing anything else. */
void show_progress(const char *text);
void clear_progress(void);
