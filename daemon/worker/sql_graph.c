/* The tables `objects`, `refs` and `roots`, read straight from a graph's columns. */
#include "base/buffer.h"
#include "daemon/worker/sql_job.h"
#include "daemon/worker/sql_tables.h"
#include "heap/names.h"

#define NOMINAL_ROWS 1e6 /* plans are made before the graph is fetched */

enum object_column {
    OBJECT_ID,
    OBJECT_TYPE,
    OBJECT_TYPE_ID,
    OBJECT_SIZE,
    OBJECT_ADDRESS
};
enum reference_column {
    REFERENCE_SOURCE,
    REFERENCE_TARGET,
    REFERENCE_FIELD
};
#define NO_COLUMN (-1)

static struct graph graph;
static struct names *names;
static bool is_loaded;
/* The sources of the references to object i are sources[first_source[i]] up to sources[first_source[i + 1]]. */
static uint32_t *first_source, *sources;

struct graph_cursor {
    sqlite3_vtab_cursor base;
    int column; /* that is looked up */
    uint64_t wanted;
    bool *wanted_types;
    uint32_t row, end;
    uint32_t owner; /* of the list of references that `row` is in */
};

static int load_graph(sqlite3_vtab *table)
{
    if (is_loaded)
        return SQLITE_OK;
    struct error error;
    struct cursor image = sql_fetch(json_pack("{sb}", "graph", true));
    if (!(is_loaded = graph_load(image, GRAPH_SIZES | GRAPH_EDGES | GRAPH_ADDRESSES, &graph, &error))) {
        table->zErrMsg = sqlite3_mprintf("%s", error.message);
        return SQLITE_ERROR;
    }
    names = names_apply(image, &graph);
    return SQLITE_OK;
}

/* A column that can be looked up. A list of them has the cheapest first, and ends with NO_COLUMN. */
struct lookup {
    int column;
    double cost;
};

static int plan_lookup(sqlite3_index_info *plan, const struct lookup *lookup)
{
    int constraint = -1;
    while (lookup->column != NO_COLUMN && (constraint = sql_equality_on(plan, lookup->column)) < 0)
        lookup++;
    if (constraint >= 0)
        plan->aConstraintUsage[constraint].argvIndex = 1;
    plan->idxNum = lookup->column;
    plan->estimatedCost = lookup->cost;
    plan->estimatedRows = (sqlite3_int64)lookup->cost;
    return SQLITE_OK;
}

static int start_lookup(struct graph_cursor *cursor, int column, sqlite3_value **values)
{
    cursor->column = column;
    cursor->wanted = column == NO_COLUMN ? 0 : (uint64_t)sqlite3_value_int64(values[0]);
    cursor->row = cursor->end = 0;
    return load_graph(cursor->base.pVtab);
}

static int graph_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table;
    *cursor = xcalloc(1, sizeof(struct graph_cursor));
    return SQLITE_OK;
}

static int graph_close(sqlite3_vtab_cursor *cursor)
{
    free(((struct graph_cursor *)cursor)->wanted_types);
    free(cursor);
    return SQLITE_OK;
}

static int graph_eof(sqlite3_vtab_cursor *base)
{
    const struct graph_cursor *cursor = (struct graph_cursor *)base;
    return cursor->row >= cursor->end;
}

static int graph_connect(sqlite3 *db, void *columns, int count, const char *const *words, sqlite3_vtab **table,
                         char **error)
{
    (void)count, (void)words, (void)error;
    return sql_declare_table(db, columns, sizeof **table, table);
}

static const char *type_name(uint32_t type)
{
    return heap_type_display_name(&graph.types.types.items[type]);
}

static int objects_best_index(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table;
    return plan_lookup(plan, (struct lookup[]){{OBJECT_ID, 1},
                                               {OBJECT_ADDRESS, NOMINAL_ROWS / 40},
                                               {OBJECT_TYPE_ID, NOMINAL_ROWS / 20},
                                               {OBJECT_TYPE, NOMINAL_ROWS / 10},
                                               {NO_COLUMN, NOMINAL_ROWS}});
}

static int skip_unwanted_objects(struct graph_cursor *cursor)
{
    if (cursor->column == OBJECT_ADDRESS)
        while (cursor->row < cursor->end && graph.address[cursor->row] != cursor->wanted)
            cursor->row++;
    else if (cursor->column == OBJECT_TYPE || cursor->column == OBJECT_TYPE_ID)
        while (cursor->row < cursor->end && !cursor->wanted_types[graph.type[cursor->row]])
            cursor->row++;
    return SQLITE_OK;
}

static int objects_filter(sqlite3_vtab_cursor *base, int column, const char *unused, int count, sqlite3_value **values)
{
    (void)unused, (void)count;
    struct graph_cursor *cursor = (struct graph_cursor *)base;
    int status = start_lookup(cursor, column, values);
    if (status != SQLITE_OK || (column == OBJECT_ID && cursor->wanted >= graph.object_count))
        return status;
    cursor->row = column == OBJECT_ID ? (uint32_t)cursor->wanted : 0;
    cursor->end = column == OBJECT_ID ? cursor->row + 1 : graph.object_count;
    if (column == OBJECT_TYPE || column == OBJECT_TYPE_ID) {
        const char *name = column == OBJECT_TYPE ? (const char *)sqlite3_value_text(values[0]) : NULL;
        cursor->wanted_types = xreallocarray(cursor->wanted_types, graph.types.types.count, sizeof(bool));
        for (uint32_t type = 0; type < graph.types.types.count; type++)
            cursor->wanted_types[type] = name ? !strcmp(name, type_name(type)) : type == cursor->wanted;
    }
    return skip_unwanted_objects(cursor);
}

static int objects_next(sqlite3_vtab_cursor *base)
{
    struct graph_cursor *cursor = (struct graph_cursor *)base;
    cursor->row++;
    return skip_unwanted_objects(cursor);
}

static int objects_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    uint32_t object = ((struct graph_cursor *)base)->row;
    if (column == OBJECT_TYPE)
        sqlite3_result_text(context, type_name(graph.type[object]), -1, SQLITE_STATIC);
    else
        sqlite3_result_int64(context, (sqlite3_int64)(column == OBJECT_ID        ? object
                                                      : column == OBJECT_TYPE_ID ? graph.type[object]
                                                      : column == OBJECT_SIZE    ? graph_size(&graph, object)
                                                                                 : graph.address[object]));
    return SQLITE_OK;
}

static int objects_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = ((struct graph_cursor *)base)->row;
    return SQLITE_OK;
}

static void index_references_by_target(void)
{
    first_source = xcalloc((size_t)graph.object_count + 2, sizeof *first_source);
    sources = xcalloc(graph.edge_count, sizeof *sources);
    for (uint32_t edge = 0; edge < graph.edge_count; edge++)
        first_source[graph.edges[edge] + 2]++;
    for (uint32_t object = 0; object < graph.object_count; object++)
        first_source[object + 2] += first_source[object + 1];
    for (uint32_t object = 0; object < graph.object_count; object++)
        for (uint32_t edge = graph.first_edge[object]; edge < graph.first_edge[object + 1]; edge++)
            sources[first_source[graph.edges[edge] + 1]++] = object;
}

static int refs_best_index(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table;
    return plan_lookup(plan,
                       (struct lookup[]){{REFERENCE_SOURCE, 2}, {REFERENCE_TARGET, 3}, {NO_COLUMN, 2 * NOMINAL_ROWS}});
}

static int find_owner(struct graph_cursor *cursor)
{
    while (cursor->column == NO_COLUMN && cursor->row < cursor->end &&
           cursor->row >= graph.first_edge[cursor->owner + 1])
        cursor->owner++;
    return SQLITE_OK;
}

static int refs_filter(sqlite3_vtab_cursor *base, int column, const char *unused, int count, sqlite3_value **values)
{
    (void)unused, (void)count;
    struct graph_cursor *cursor = (struct graph_cursor *)base;
    int status = start_lookup(cursor, column, values);
    if (status != SQLITE_OK || cursor->wanted >= graph.object_count)
        return status;
    if (column == REFERENCE_TARGET && !sources)
        index_references_by_target();
    const uint32_t *first = column == REFERENCE_TARGET ? first_source : graph.first_edge;
    cursor->owner = (uint32_t)cursor->wanted;
    cursor->row = first[cursor->owner];
    cursor->end = column == NO_COLUMN ? graph.edge_count : first[cursor->owner + 1];
    return find_owner(cursor);
}

static int refs_next(sqlite3_vtab_cursor *base)
{
    struct graph_cursor *cursor = (struct graph_cursor *)base;
    cursor->row++;
    return find_owner(cursor);
}

static struct dependent reference_at(const struct graph_cursor *cursor)
{
    return cursor->column == REFERENCE_TARGET ? (struct dependent){sources[cursor->row], cursor->owner}
                                              : (struct dependent){cursor->owner, graph.edges[cursor->row]};
}

static const char *field_of(struct dependent reference)
{
    if (graph_has_dependent(&graph, reference))
        return "(weak table)";
    return names_of_reference(names, graph.type[reference.key], graph.type[reference.value]).text;
}

static int refs_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    struct dependent reference = reference_at((struct graph_cursor *)base);
    if (column == REFERENCE_FIELD)
        sqlite3_result_text(context, field_of(reference), -1, SQLITE_STATIC);
    else
        sqlite3_result_int64(context, column == REFERENCE_SOURCE ? reference.key : reference.value);
    return SQLITE_OK;
}

/* The edge's index, however it was found: SQLite joins the two halves of `source = 1 OR target = 2` by it. The nth of
 * a source's repeats among the sources is its nth edge to that target. */
static int refs_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct graph_cursor *cursor = (struct graph_cursor *)base;
    uint32_t edge = cursor->row;
    if (cursor->column == REFERENCE_TARGET) {
        uint32_t source = sources[cursor->row], repeats = 0;
        while (cursor->row - repeats > first_source[cursor->owner] && sources[cursor->row - repeats - 1] == source)
            repeats++;
        for (edge = graph.first_edge[source]; graph.edges[edge] != cursor->owner || repeats--;)
            edge++;
    }
    *rowid = edge;
    return SQLITE_OK;
}

static int root_cells(sqlite3_vtab *table, const char *name, int64_t part, struct cursor *cells)
{
    (void)name, (void)part;
    static struct buffer bytes;
    int status = load_graph(table);
    for (size_t i = 0; status == SQLITE_OK && i < graph.roots.count; i++) {
        const struct root *root = &graph.roots.items[i];
        put_integer_cell(&bytes, root->object);
        put_text_cell(&bytes, root_kind_name(root->kind));
        put_text_cell(&bytes, root->name);
    }
    *cells = cursor_over(bytes.items, bytes.count);
    return status;
}

#define GRAPH_MODULE(name)                                                                                             \
    {                                                                                                                  \
        .xConnect = graph_connect, .xBestIndex = name##_best_index, .xDisconnect = sql_free_table,                     \
        .xOpen = graph_open, .xClose = graph_close, .xFilter = name##_filter, .xNext = name##_next, .xEof = graph_eof, \
        .xColumn = name##_column, .xRowid = name##_rowid                                                               \
    }

void sql_add_graph_tables(sqlite3 *db)
{
    static const sqlite3_module objects = GRAPH_MODULE(objects), refs = GRAPH_MODULE(refs);
    sqlite3_create_module(db, "objects", &objects,
                          (char *)"id INTEGER, type TEXT, type_id INTEGER, size INTEGER, address INTEGER");
    sqlite3_create_module(db, "refs", &refs, (char *)"source INTEGER, target INTEGER, field TEXT");
    sql_add_summary_table(db, json_pack("{ss ss}", "name", "roots", "columns", "object INTEGER, kind TEXT, name TEXT"),
                          root_cells);
}
