#include "store/retention.h"

#include <math.h>
#include <sys/param.h>

#include "store/analyses.h"
#include "store/recordings.h"
#include "store/snapshots.h"

#define SQL_IS_PROTECTED "(s.pinned OR s.label IS NOT NULL)"
/* With their share of each page's and index's overhead. */
#define BYTES_A_TYPE_TOTAL "22"
#define BYTES_A_HOLDER "70"
#define BYTES_A_TYPE "60"

enum portion {
    GRAPH,
    SNAPSHOT,
    RECORDING
};

/* A snapshot or a recording. */
struct item {
    int64_t id, process, time_ms;
    int64_t used_ms; /* the time of its process's latest snapshot */
    bool is_recording, is_protected, has_graph, is_gone;
    /* While thinning: the neighbours from its process that still have what is being thinned. */
    struct item *earlier, *later;
    size_t *process_count;
};

struct pruning {
    struct store *store;
    int64_t limit_bytes, summary_share_bytes, used_bytes, now_ms, awaiting_analysis;
    ARRAY(struct item) items;
    json_t *removed;
};

static int64_t used_bytes(struct store *store)
{
    return (store_integer(store, "PRAGMA page_count") - store_integer(store, "PRAGMA freelist_count")) *
           store_integer(store, "PRAGMA page_size");
}

static bool is_over(const struct pruning *pruning, int64_t limit_bytes)
{
    return pruning->used_bytes > limit_bytes && !pruning->store->failed;
}

/* By process, and then by time. */
static void load_snapshots(struct pruning *pruning)
{
    struct store *store = pruning->store;
    int64_t newest = store_integer(store, "SELECT max(id) FROM snapshot WHERE published");
    for (sqlite3_stmt *row =
             store_query(store, "SELECT id, process, time_ms, max(time_ms) OVER (PARTITION BY process),"
                                " graph_bytes IS NOT NULL, " SQL_IS_PROTECTED ", " SQL_IS_UNTRIED
                                " FROM snapshot s WHERE published AND id > 0 ORDER BY process, time_ms, id");
         store_step(store, row);) {
        struct item item = {.id = sqlite3_column_int64(row, 0),
                            .process = sqlite3_column_int64(row, 1),
                            .time_ms = sqlite3_column_int64(row, 2),
                            .used_ms = sqlite3_column_int64(row, 3),
                            .has_graph = sqlite3_column_int(row, 4)};
        bool awaits_analysis = sqlite3_column_int(row, 6);
        item.is_protected = sqlite3_column_int(row, 5) || awaits_analysis || item.id == newest;
        pruning->awaiting_analysis += awaits_analysis;
        ARRAY_PUSH(&pruning->items, item);
    }
}

static void load_recordings(struct pruning *pruning)
{
    for (sqlite3_stmt *row =
             store_query(pruning->store, "SELECT id, time_ms + duration_ms FROM recording WHERE NOT running");
         store_step(pruning->store, row);)
        ARRAY_PUSH(&pruning->items, (struct item){.id = sqlite3_column_int64(row, 0),
                                                  .used_ms = sqlite3_column_int64(row, 1),
                                                  .is_recording = true});
}

static void remove_portion(struct pruning *pruning, struct item *item, enum portion portion)
{
    static const char *const names[] = {"graph", "snapshot", "recording"};
    static const char describe_snapshot[] = "SELECT ?2 AS what, s.id," SQL_TIME "AS time, name AS process, pid"
                                            " FROM snapshot s JOIN process p ON p.id = s.process WHERE s.id = ?1";
    static const char describe_recording[] =
        "SELECT ?2 AS what, id," SQL_TIME "AS time, name AS process, pid FROM recording WHERE id = ?1";
    struct store *store = pruning->store;
    json_t *row = store_row(store, portion == RECORDING ? describe_recording : describe_snapshot, SQL_INT(item->id),
                            SQL_TEXT(names[portion]));
    if (portion == GRAPH)
        snapshot_drop_chunks(store, item->id);
    else if (portion == SNAPSHOT)
        snapshot_delete(store, item->id);
    else
        recording_delete(store, item->id);
    item->has_graph = false;
    item->is_gone = portion != GRAPH;
    int64_t left_bytes = used_bytes(store);
    json_set_int(row, "bytes", pruning->used_bytes - left_bytes);
    json_array_append_new(pruning->removed, row);
    pruning->used_bytes = left_bytes;
}

/* The gap that its going would leave, against its age. */
static double loss_of(const struct item *item, int64_t now_ms)
{
    return (double)(item->later->time_ms - item->earlier->time_ms) / fmax((double)(now_ms - item->time_ms), 1);
}

/* A process's first and latest snapshots always stand in the chain, as its ends. */
static void chain_neighbours(struct pruning *pruning, enum portion portion, size_t *process_counts)
{
    struct item *items = pruning->items.items, *previous = NULL;
    for (size_t i = 0, count = pruning->items.count; i < count; i++) {
        struct item *item = &items[i];
        bool is_first = !previous || previous->process != item->process;
        bool is_latest = i + 1 == count || items[i + 1].process != item->process;
        item->earlier = item->later = NULL;
        if (!is_first && !is_latest && portion == GRAPH && !item->has_graph)
            continue;
        item->process_count = is_first ? &process_counts[i] : previous->process_count;
        ++*item->process_count;
        if (!is_first) {
            item->earlier = previous;
            previous->later = item;
        }
        previous = item;
    }
}

/* Summaries are small and cannot be had again, so however large the graphs that must stay, they keep their share. */
static int64_t limit_for_summaries(const struct pruning *pruning)
{
    int64_t others = store_integer(pruning->store, "SELECT (SELECT total(length(bytes)) FROM chunk)"
                                                   " + (SELECT total(length(bytes)) FROM recording_chunk)");
    return MAX(pruning->limit_bytes, others + pruning->summary_share_bytes);
}

static void thin(struct pruning *pruning, enum portion portion, size_t fewest_left)
{
    size_t *process_counts = xcalloc(pruning->items.count + 1, sizeof *process_counts);
    chain_neighbours(pruning, portion, process_counts);
    int64_t limit_bytes = portion == SNAPSHOT ? limit_for_summaries(pruning) : pruning->limit_bytes;
    while (is_over(pruning, limit_bytes)) {
        struct item *cheapest = NULL;
        double least_loss = INFINITY;
        ARRAY_EACH(item, &pruning->items) {
            if (!item->earlier || !item->later || item->is_protected || *item->process_count <= fewest_left)
                continue;
            double loss = loss_of(item, pruning->now_ms);
            if (loss < least_loss) {
                least_loss = loss;
                cheapest = item;
            }
        }
        if (!cheapest)
            break;
        cheapest->earlier->later = cheapest->later;
        cheapest->later->earlier = cheapest->earlier;
        cheapest->earlier = NULL;
        --*cheapest->process_count;
        remove_portion(pruning, cheapest, portion);
    }
    free(process_counts);
}

/* Within a process, its first and its latest come last. */
static int compare_use(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    if (a->used_ms != b->used_ms)
        return COMPARE(a->used_ms, b->used_ms);
    int by_end = COMPARE(!a->earlier || !a->later, !b->earlier || !b->later);
    return by_end ? by_end : COMPARE(a->id, b->id);
}

static void remove_longest_unused(struct pruning *pruning)
{
    load_recordings(pruning);
    ARRAY_SORT(&pruning->items, compare_use);
    ARRAY_EACH(item, &pruning->items)
        if (is_over(pruning, pruning->limit_bytes) && !item->is_protected && (item->has_graph || item->is_recording))
            remove_portion(pruning, item, item->is_recording ? RECORDING : GRAPH);
    int64_t limit_bytes = limit_for_summaries(pruning);
    ARRAY_EACH(item, &pruning->items)
        if (is_over(pruning, limit_bytes) && !item->is_protected && !item->is_gone)
            remove_portion(pruning, item, SNAPSHOT);
}

json_t *retention_prune(struct store *store, int64_t limit_bytes, int64_t now_ms, bool is_dry_run)
{
    int64_t bytes_before = used_bytes(store);
    struct pruning pruning = {store, limit_bytes, limit_bytes / 4, bytes_before, now_ms, .removed = json_array()};
    if (is_over(&pruning, pruning.limit_bytes)) {
        store_run(store, "SAVEPOINT pruning");
        load_snapshots(&pruning);
        /* A file that is only being read costs nothing that is kept. */
        pruning.limit_bytes += store_integer(store, "SELECT sum(length(bytes)) FROM chunk WHERE snapshot < 0");
        thin(&pruning, GRAPH, 0);
        /* Graphs that will soon be free to go must not cost anything dearer. */
        pruning.limit_bytes += store_integer(
            store, "SELECT sum(length(bytes)) FROM chunk WHERE snapshot IN (SELECT id FROM snapshot s WHERE id > 0"
                   " AND (NOT published OR " SQL_IS_UNTRIED " AND NOT " SQL_IS_PROTECTED "))");
        thin(&pruning, SNAPSHOT, FEWEST_THINNED_SNAPSHOTS);
        if (is_over(&pruning, pruning.limit_bytes))
            remove_longest_unused(&pruning);
        if (is_dry_run)
            store_run(store, "ROLLBACK TO pruning");
        store_run(store, "RELEASE pruning");
    }
    ARRAY_FREE(&pruning.items);
    return json_pack("{sI sI sI sI so}", "limit_bytes", (json_int_t)limit_bytes, "bytes_before",
                     (json_int_t)bytes_before, "bytes_after", (json_int_t)pruning.used_bytes, "awaiting_analysis",
                     (json_int_t)pruning.awaiting_analysis, "removed", pruning.removed);
}

int64_t retention_protected_bytes(struct store *store)
{
    int64_t of_snapshots =
        store_integer(store, "SELECT sum(coalesce(graph_bytes, 0)"
                             " + (SELECT count(*) FROM type_total WHERE snapshot = s.id) * " BYTES_A_TYPE_TOTAL
                             " + (SELECT count(*) FROM holder WHERE snapshot = s.id) * " BYTES_A_HOLDER
                             " + coalesce((SELECT length(routes) FROM analysis WHERE snapshot = s.id), 0))"
                             " FROM snapshot s WHERE " SQL_IS_PROTECTED);
    return of_snapshots +
           store_integer(store, "SELECT sum(length(runtime_name) + length(name) + " BYTES_A_TYPE ") FROM type"
                                " WHERE process IN (SELECT process FROM snapshot s WHERE " SQL_IS_PROTECTED ")");
}
