#include "store/lives.h"

#include "store/analyses.h"
#include "store/naming.h"
#include "store/snapshots.h"

#define MOST_MOMENTS 512

#define FROM_SNAPSHOTS " FROM snapshot s JOIN process p ON p.id = s.process"
#define LIFE " CASE WHEN s.file IS NULL OR s.id < 0 THEN s.process ELSE json_array(p.uid, p.name, p.pid, p.host) END "
#define IS_USABLE " (s.incomplete IS NULL AND (s.graph_bytes IS NOT NULL OR" SQL_IS_ANALYSED ")) "

struct life_choice life_choose(struct store *store, const json_t *filter, int64_t enough)
{
    struct life_choice choice = {.newest = snapshot_named(store, NULL, filter)};
    /* `id` comes from the row that has the maximum. */
    json_t *row =
        store_row(store,
                  "SELECT id, life != (SELECT" LIFE FROM_SNAPSHOTS " WHERE s.id = ?1) AS is_other FROM"
                  " (SELECT ?2, s.id, max(s.time_ms) AS time_ms, count(*) AS count," LIFE "AS life" FROM_SNAPSHOTS
                  "  WHERE s.id > 0 AND" IS_USABLE "AND s.time_ms >= coalesce(:since_ms, 0) AND" SQL_PROCESS_FILTER
                  "  GROUP BY life) ORDER BY count >= ?2 DESC, time_ms DESC, id DESC LIMIT 1",
                  SQL_INT(choice.newest), SQL_INT(enough), SQL_NAMED(filter));
    choice.chosen = row ? json_int_at(row, "id") : choice.newest;
    choice.is_other_life = json_int_at(row, "is_other");
    json_decref(row);
    return choice;
}

json_t *life_replicas(struct store *store, int64_t last, const json_t *filter)
{
    json_t *pids = json_array();
    for (sqlite3_stmt *row = store_query(
             store,
             "WITH own AS (SELECT process, min(time_ms) AS from_ms, max(time_ms) AS to_ms FROM snapshot"
             " WHERE process = (SELECT process FROM snapshot WHERE id = ?1))"
             " SELECT p.pid" FROM_SNAPSHOTS ", own WHERE s.process != own.process AND p.started_ms <= own.to_ms"
             " AND s.time_ms >= max(own.from_ms, coalesce(:since_ms, 0)) AND" SQL_PROCESS_FILTER
             "GROUP BY s.process ORDER BY p.pid",
             SQL_INT(last), SQL_NAMED(filter));
         store_step(store, row);)
        json_array_append_new(pids, json_integer(sqlite3_column_int64(row, 0)));
    return pids;
}

void life_load(struct store *store, int64_t last, int64_t since_ms, struct life *life)
{
    *life = (struct life){0};
    for (sqlite3_stmt *row = store_query(
             store,
             "SELECT s.id, s.time_ms, s.bytes, s.rss_bytes, s.anonymous_bytes, s.limit_bytes,"
             " coalesce(s.time_ms - p.started_ms, -1)," SQL_IS_ANALYSED ", s.file IS NOT NULL" FROM_SNAPSHOTS
             " WHERE" LIFE "= (SELECT" LIFE FROM_SNAPSHOTS " WHERE s.id = ?1) AND" IS_USABLE
             "AND s.time_ms BETWEEN ?2 AND (SELECT time_ms FROM snapshot WHERE id = ?1) ORDER BY s.time_ms, s.id",
             SQL_INT(last), SQL_INT(since_ms));
         store_step(store, row);)
        ARRAY_PUSH(life, (struct moment){
                             sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                             sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5),
                             sqlite3_column_int64(row, 6), sqlite3_column_int(row, 7), sqlite3_column_int(row, 8)});
    if (life->count <= MOST_MOMENTS)
        return;
    for (size_t kept = 0; kept < MOST_MOMENTS; kept++)
        life->items[kept] = life->items[kept * (life->count - 1) / (MOST_MOMENTS - 1)];
    life->count = MOST_MOMENTS;
}
