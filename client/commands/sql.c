#include "base/buffer.h"
#include "client/arguments.h"
#include "client/ask.h"
#include "client/output.h"

#define LONGEST_QUERY (32 * KIB)

static const struct cli_option sql_options[] = {
    {"timeout", 't', OPTION_DURATION, "D", "give up after this long (default: 30s)", NULL},
    {0},
};

static struct buffer rows_text;

static bool take_rows(struct invocation *invocation, const json_t *event, struct cursor data, struct error *error)
{
    (void)invocation, (void)event, (void)error;
    buffer_put(&rows_text, data.next, data.left);
    return true;
}

/* A query may span lines, so it is not made printable as other arguments are. SQLite itself skips a byte order mark. */
static bool take_query(struct invocation *invocation, const char *word, struct error *error)
{
    char piped[LONGEST_QUERY + 2];
    if (!strcmp(word, "-")) {
        piped[fread(piped, 1, sizeof piped - 1, stdin)] = '\0';
        word = piped;
    }
    if (strlen(word) > LONGEST_QUERY)
        return fail_usage(error, "a query may have at most %s", format_size(LONGEST_QUERY).text);
    return !json_object_set_new(invocation->arguments, "query", json_string(word)) ||
           fail_usage(error, "the query is not UTF-8; save it in that encoding");
}

/* The rows can be many, so their JSON is printed as it came. */
static json_t *run_sql(struct invocation *invocation, struct error *error)
{
    size_t count = invocation->words.count;
    if (count < 1 || count > 2) {
        error_set(error, OUTCOME_USAGE, "sql takes one query, in quotes, and at most one snapshot");
        return NULL;
    }
    if (!take_query(invocation, invocation->words.items[0], error) ||
        (count == 2 && !take_snapshot_word(invocation, invocation->words.items[1], error)))
        return NULL;
    invocation->on_event = take_rows;
    json_t *result = ask_daemon(invocation, count == 2 ? "sql-snapshot" : "sql", invocation->arguments, error);
    if (result && invocation->wants_json)
        fwrite(rows_text.items, 1, rows_text.count, stdout);
    return result;
}

static struct libscols_table *table_for(const json_t *names, const json_t *rows)
{
    struct libscols_table *table = table_new((const char *const[]){NULL});
    size_t column, position;
    const json_t *name, *row;
    json_array_foreach(names, column, name) {
        bool has_text = false;
        json_array_foreach(rows, position, row)
            has_text |= json_is_string(json_array_get(row, column));
        must(scols_table_new_column(table, json_string_value(name), 0, has_text ? 0 : SCOLS_FL_RIGHT));
    }
    return table;
}

static void add_row(struct libscols_table *table, const json_t *row)
{
    char **cells = xcalloc(json_array_size(row), sizeof *cells);
    size_t column;
    const json_t *value;
    json_array_foreach(row, column, value)
        cells[column] = json_is_number(value) ? must(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)))
                                              : xstrdup(json_is_string(value) ? json_string_value(value) : "");
    table_add(table, NULL, (const char *const *)cells);
    for (column = 0; column < json_array_size(row); column++)
        free(cells[column]);
    free(cells);
}

static void print_sql(const struct invocation *invocation, const json_t *result)
{
    (void)invocation;
    json_t *rows = json_loadb((const char *)rows_text.items, rows_text.count, 0, NULL), *row;
    struct libscols_table *table = table_for(json_object_get(result, "columns"), rows);
    size_t position;
    json_array_foreach(rows, position, row)
        add_row(table, row);
    table_print(table);
    print_omitted(result, "rows");
    if (json_bool_at(result, "has_read_incomplete"))
        puts("Incomplete: the query read a snapshot that its writer had cut or sampled; see snapshots.complete.");
    if (!json_array_size(rows) && !json_int_at(json_object_get(result, "omitted"), "rows"))
        printf("The query gave no rows from %s.\n", json_string_or(result, "store", "the store"));
    json_decref(rows);
}

static const struct cli_command sql_command = {
    .name = "sql",
    .rank = 120,
    .usage = "QUERY",
    .summary = "Run a read-only SQLite query over the snapshots and their objects",
    .details = "QUERY may be - for standard input. A SNAP after it narrows every table to that snapshot.\n\n"
               "  snapshots    id, time, process, pid, process_id, runtime, label, objects, refs, bytes, rss_bytes,\n"
               "               limit_bytes, pause_ms, unnamed_types, complete, pinned, has_graph, file, host, unit,\n"
               "               container\n"
               "  types        snapshot, type_id, name, module, count, bytes, retained_bytes\n"
               "  holders      snapshot, id, parent, key, name, kind, type, field, root, count, own_bytes,\n"
               "               retained_bytes\n"
               "  collections  recording, process, pid, number, time, generation, reason, kind, pause_ms,\n"
               "               bytes_before, bytes_after, free_bytes_after, promoted_bytes, forced_by_snapshot\n\n"
               "These are of one graph: that of SNAP, or else the latest.\n\n"
               "  objects      id, type, type_id, size, address\n"
               "  refs         source, target, field\n"
               "  roots        object, kind, name\n",
    .words = OWN_WORDS,
    .options = sql_options,
    .table_rows = 100,
    .json_member = "printed already",
    .run = run_sql,
    .print = print_sql,
};
REGISTER_CLI_COMMAND(sql_command);
