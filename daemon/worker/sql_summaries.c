/* Tables whose rows come as cells, a part at a time. A query that names its snapshot fetches only that part. SQLite
 * builds no index of its own on a virtual table, so a join gets a hash of the column that it looks up. */
#include <sys/mman.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/index_map.h"
#include "base/units.h"
#include "daemon/worker/sql_job.h"
#include "daemon/worker/sql_tables.h"

#define CACHE_SIZE (48 * MIB)
#define PLAN_HAS_PART 1 /* the other bits of a plan's number are the column that it looks up, plus one */

/* Chains the rows whose values in one column hash alike. */
struct column_index {
    struct index_map first_row;
    uint32_t *next_row;
    bool has_text, has_numbers;
};

struct part {
    struct cursor bytes;
    ARRAY(uint32_t) cells; /* offsets */
    uint32_t row_count;
    struct column_index *indexes; /* by column; each is built when it is first used */
    bool is_cached;
};

struct summary {
    const char *name;
    const json_t *view, *parts;
    cell_source *source;
    size_t column_count, part_count;
    struct index_map positions; /* of the parts, by their number */
    struct part **cached;
};

struct summary_table {
    sqlite3_vtab base;
    struct summary *summary;
};

struct summary_cursor {
    sqlite3_vtab_cursor base;
    struct summary *summary;
    struct part *part;
    size_t position, next_position, end_position;
    uint32_t row;          /* NO_INDEX at the end */
    const uint32_t *chain; /* NULL while every row is read */
    int column;            /* that is looked up, or -1 */
    bool wants_text;
    uint64_t wanted_hash;
};

static size_t cached_bytes;

static const uint8_t *cell_at(const struct summary *summary, const struct part *part, uint32_t row, int column)
{
    return part->bytes.next + part->cells.items[row * summary->column_count + (size_t)column];
}

static double cell_number(const uint8_t *cell)
{
    double real;
    memcpy(&real, cell + 1, sizeof real);
    return *cell == CELL_REAL ? real : (double)(int64_t)load_u64(cell + 1);
}

static uint64_t hash_number(double number)
{
    number += 0.0; /* -0 becomes 0 */
    return hash_bytes(0, &number, sizeof number);
}

static const struct column_index *index_of(const struct summary *summary, struct part *part, int column)
{
    struct column_index *index = &part->indexes[column];
    if (index->next_row)
        return index;
    index->next_row = xcalloc(part->row_count + 1, sizeof *index->next_row);
    for (uint32_t row = part->row_count; row--;) {
        const uint8_t *cell = cell_at(summary, part, row, column);
        if (*cell == CELL_NULL)
            continue;
        uint64_t hash = *cell == CELL_TEXT ? hash_text(0, (const char *)cell + 1) : hash_number(cell_number(cell));
        index->has_text |= *cell == CELL_TEXT;
        index->has_numbers |= *cell != CELL_TEXT;
        index->next_row[row] = index_map_get(&index->first_row, hash);
        index_map_put(&index->first_row, hash, row);
    }
    return index;
}

static void release_part(struct summary_cursor *cursor)
{
    struct part *part = cursor->part;
    cursor->part = NULL;
    if (!part || part->is_cached)
        return;
    for (size_t column = 0; column < cursor->summary->column_count; column++) {
        index_map_free(&part->indexes[column].first_row);
        free(part->indexes[column].next_row);
    }
    munmap((void *)part->bytes.next, part->bytes.left);
    ARRAY_FREE(&part->cells);
    free(part->indexes);
    free(part);
}

static struct part *new_part(const struct summary *summary, struct cursor bytes)
{
    struct part *part = xmemdup(&(struct part){.bytes = bytes}, sizeof *part);
    for (struct cursor rest = bytes; rest.left;) {
        ARRAY_PUSH(&part->cells, (uint32_t)(bytes.left - rest.left));
        enum cell_kind kind = cursor_u8(&rest);
        if (kind == CELL_TEXT)
            cursor_string(&rest);
        else if (kind != CELL_NULL)
            cursor_u64(&rest);
    }
    part->row_count = (uint32_t)(part->cells.count / summary->column_count);
    part->indexes = xcalloc(summary->column_count, sizeof *part->indexes);
    size_t size = bytes.left + part->cells.capacity * sizeof(uint32_t) + 4 * KIB;
    if ((part->is_cached = !summary->parts || cached_bytes + size <= CACHE_SIZE))
        cached_bytes += size;
    return part;
}

static int enter_part(struct summary_cursor *cursor, size_t position)
{
    struct summary *summary = cursor->summary;
    if (cursor->part && cursor->position == position)
        return SQLITE_OK;
    release_part(cursor);
    cursor->position = position;
    if ((cursor->part = summary->cached[position]))
        return SQLITE_OK;
    struct cursor bytes;
    int status = summary->source(cursor->base.pVtab, summary->name,
                                 json_integer_value(json_array_get(summary->parts, position)), &bytes);
    if (status == SQLITE_OK && (cursor->part = new_part(summary, bytes))->is_cached)
        summary->cached[position] = cursor->part;
    return status;
}

/* A comparison of text with a number may convert either, so then every row is offered. SQLite checks each anyway. */
static void find_first_row(struct summary_cursor *cursor)
{
    const struct column_index *index =
        cursor->column >= 0 ? index_of(cursor->summary, cursor->part, cursor->column) : NULL;
    bool uses_index = index && !(cursor->wants_text ? index->has_numbers : index->has_text);
    cursor->chain = uses_index ? index->next_row : NULL;
    if (uses_index)
        cursor->row = index_map_get(&index->first_row, cursor->wanted_hash);
    else
        cursor->row = cursor->part->row_count ? 0 : NO_INDEX;
}

static int skip_spent_parts(struct summary_cursor *cursor)
{
    while (cursor->row == NO_INDEX && cursor->next_position < cursor->end_position) {
        int status = enter_part(cursor, cursor->next_position++);
        if (status != SQLITE_OK)
            return status;
        find_first_row(cursor);
    }
    return SQLITE_OK;
}

static int summary_filter(sqlite3_vtab_cursor *base, int plan, const char *unused, int count, sqlite3_value **values)
{
    (void)unused;
    struct summary_cursor *cursor = (struct summary_cursor *)base;
    cursor->row = NO_INDEX;
    cursor->next_position = 0;
    cursor->end_position = cursor->summary->part_count;
    if (plan & PLAN_HAS_PART) {
        uint32_t position = index_map_get(&cursor->summary->positions, (uint64_t)sqlite3_value_int64(values[0]));
        cursor->next_position = position;
        cursor->end_position = position == NO_INDEX ? 0 : position + 1;
    }
    if ((cursor->column = plan / 2 - 1) >= 0) {
        sqlite3_value *wanted = values[count - 1];
        cursor->wants_text = sqlite3_value_type(wanted) == SQLITE_TEXT;
        cursor->wanted_hash = cursor->wants_text ? hash_text(0, must((void *)sqlite3_value_text(wanted)))
                                                 : hash_number(sqlite3_value_double(wanted));
    }
    return skip_spent_parts(cursor);
}

static int summary_next(sqlite3_vtab_cursor *base)
{
    struct summary_cursor *cursor = (struct summary_cursor *)base;
    if (cursor->chain)
        cursor->row = cursor->chain[cursor->row];
    else if (++cursor->row == cursor->part->row_count)
        cursor->row = NO_INDEX;
    return skip_spent_parts(cursor);
}

static int summary_eof(sqlite3_vtab_cursor *base)
{
    return ((struct summary_cursor *)base)->row == NO_INDEX;
}

static int summary_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    const struct summary_cursor *cursor = (struct summary_cursor *)base;
    const uint8_t *cell = cell_at(cursor->summary, cursor->part, cursor->row, column);
    if (*cell == CELL_INTEGER)
        sqlite3_result_int64(context, (int64_t)load_u64(cell + 1));
    else if (*cell == CELL_REAL)
        sqlite3_result_double(context, cell_number(cell));
    else if (*cell == CELL_TEXT)
        sqlite3_result_text(context, (const char *)cell + 1, -1,
                            cursor->part->is_cached ? SQLITE_STATIC : SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int summary_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct summary_cursor *cursor = (struct summary_cursor *)base;
    *rowid = (sqlite3_int64)(cursor->position << 32 | cursor->row);
    return SQLITE_OK;
}

/* Of the columns that it could look up it takes the leftmost, as those that identify a row come first. */
static int summary_best_index(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    const struct summary *summary = ((struct summary_table *)table)->summary;
    double parts = (double)summary->part_count + 1, rows = 1000;
    int arguments = 0, constraint = summary->parts ? sql_equality_on(plan, 0) : -1;
    if (constraint >= 0) {
        plan->aConstraintUsage[constraint].argvIndex = ++arguments;
        plan->idxNum = PLAN_HAS_PART;
        parts = 1;
    }
    for (int column = summary->parts != NULL; column < (int)summary->column_count; column++) {
        if ((constraint = sql_equality_on(plan, column)) >= 0) {
            plan->aConstraintUsage[constraint].argvIndex = ++arguments;
            plan->idxNum += 2 * (column + 1);
            rows = 2;
            break;
        }
    }
    plan->estimatedCost = parts * rows;
    plan->estimatedRows = (sqlite3_int64)plan->estimatedCost;
    return SQLITE_OK;
}

static int summary_connect(sqlite3 *db, void *context, int count, const char *const *words, sqlite3_vtab **table,
                           char **error)
{
    (void)count, (void)words, (void)error;
    struct summary *summary = context;
    int status = sql_declare_table(db, json_string_at(summary->view, "columns"), sizeof(struct summary_table), table);
    ((struct summary_table *)*table)->summary = summary;
    return status;
}

static int summary_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    struct summary_cursor opened = {.summary = ((struct summary_table *)table)->summary};
    *cursor = xmemdup(&opened, sizeof opened);
    return SQLITE_OK;
}

static int summary_close(sqlite3_vtab_cursor *cursor)
{
    release_part((struct summary_cursor *)cursor);
    free(cursor);
    return SQLITE_OK;
}

void sql_add_summary_table(sqlite3 *db, const json_t *view, cell_source *source)
{
    static const sqlite3_module module = {.xConnect = summary_connect,
                                          .xBestIndex = summary_best_index,
                                          .xDisconnect = sql_free_table,
                                          .xOpen = summary_open,
                                          .xClose = summary_close,
                                          .xFilter = summary_filter,
                                          .xNext = summary_next,
                                          .xEof = summary_eof,
                                          .xColumn = summary_column,
                                          .xRowid = summary_rowid};
    struct summary *summary = xmemdup(&(struct summary){.name = json_string_at(view, "name"),
                                                        .view = view,
                                                        .parts = json_object_get(view, "parts"),
                                                        .source = source,
                                                        .column_count = 1},
                                      sizeof *summary);
    for (const char *comma = json_string_or(view, "columns", ""); (comma = strchr(comma, ',')); comma++)
        summary->column_count++;
    summary->part_count = summary->parts ? json_array_size(summary->parts) : 1;
    summary->cached = xcalloc(summary->part_count, sizeof *summary->cached);
    size_t position;
    const json_t *part;
    json_array_foreach(summary->parts, position, part)
        index_map_put(&summary->positions, (uint64_t)json_integer_value(part), (uint32_t)position);
    sqlite3_create_module(db, summary->name, &module, summary);
}
