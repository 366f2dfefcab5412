/* The virtual tables of the job "sql". */
#pragma once

#include <sqlite3.h>

#include "base/cursor.h"
#include "base/json.h"
#include "base/memory.h"

/* Sends the daemon an event, and maps the descriptor that it answers with. The daemon ends the job if it cannot. */
struct cursor sql_fetch(json_t *event);

/* Gives the cells (sql_job.h) of one part of a table, or returns an SQLite error. They will be unmapped, unless the
 * table has no "parts". */
typedef int cell_source(sqlite3_vtab *table, const char *name, int64_t part, struct cursor *cells);

/* `view` is {name, columns, parts}, and must last. With no "parts", the table is one part, whatever its first column.
 */
void sql_add_summary_table(sqlite3 *db, const json_t *view, cell_source *source);
/* objects, refs and roots. The graph is fetched when one of them is first read. */
void sql_add_graph_tables(sqlite3 *db);

/* What the modules share. */
int sql_declare_table(sqlite3 *db, const char *columns, size_t size, sqlite3_vtab **table);
int sql_free_table(sqlite3_vtab *table);
/* The first constraint `column = value` that the plan may use, with the usual collation, or -1. */
int sql_equality_on(sqlite3_index_info *plan, int column);
