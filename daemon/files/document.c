#include "daemon/files/document.h"

#include "daemon/leaks/verdict.h"
#include "store/analyses.h"
#include "store/ledger.h"
#include "store/snapshots.h"
#include "store/types.h"

#define MOST_POINTS 2000
/* More than a page has room for. */
#define MOST_TELLING_TYPES 6000

/* The snapshots `s` of the life of snapshot ?1, up to that one, and from the time ?2. */
#define FROM_SERIES                                                                                                    \
    " FROM snapshot s JOIN snapshot this ON this.process = s.process WHERE this.id = ?1"                               \
    " AND (s.time_ms, s.id) <= (this.time_ms, this.id) AND (s.time_ms >= ?2 OR s.id = ?1) "

/* A long series keeps every nth point, and the last. */
static json_t *read_series(struct store *reader, int64_t id, int64_t since_ms)
{
    return store_rows(reader,
                      "SELECT time_ms, bytes, rss_bytes, limit_bytes FROM (SELECT s.*, count(*) OVER () AS points,"
                      " row_number() OVER (ORDER BY s.time_ms DESC, s.id DESC) - 1 AS age" FROM_SERIES ")"
                      " WHERE age % (points / ?3 + 1) = 0 ORDER BY age DESC",
                      SQL_INT(id), SQL_INT(since_ms), SQL_INT(MOST_POINTS));
}

/* The first whole snapshot of the series, one with holders if there is one, or 0. */
static int64_t find_baseline(struct store *reader, int64_t id, int64_t since_ms)
{
    return store_integer(reader,
                         "SELECT s.id" FROM_SERIES "AND s.id != ?1 AND s.incomplete IS NULL AND this.incomplete IS NULL"
                         " ORDER BY NOT EXISTS (SELECT 1 FROM holder WHERE snapshot = s.id), s.time_ms, s.id LIMIT 1",
                         SQL_INT(id), SQL_INT(since_ms));
}

/* A type matters by what it takes, what it retains, or how much it changed. `baseline` may be 0. */
static void add_telling_types(struct store *reader, int64_t id, int64_t baseline, json_t *document)
{
    json_t *types = store_rows(
        reader,
        "WITH merged AS MATERIALIZED (SELECT name, module, sum(count * (snapshot = ?1)) AS count,"
        " sum(bytes * (snapshot = ?1)) AS bytes, sum(iif(snapshot = ?1, retained_bytes, NULL)) AS retained_bytes,"
        " sum(iif(snapshot = ?1, count, -count)) * iif(?2, 1, NULL) AS count_delta,"
        " sum(iif(snapshot = ?1, bytes, -bytes)) * iif(?2, 1, NULL) AS bytes_delta"
        " FROM types WHERE snapshot IN (?1, ?2) GROUP BY name, module)"
        " SELECT *, (SELECT count(*) FROM merged) AS all_types FROM merged"
        " ORDER BY max(bytes, coalesce(retained_bytes, 0), coalesce(abs(bytes_delta), 0)) DESC LIMIT ?3",
        SQL_INT(id), SQL_INT(baseline), SQL_INT(MOST_TELLING_TYPES));
    json_set_int(document, "omitted_types",
                 json_int_at(json_array_get(types, 0), "all_types") - (int64_t)json_array_size(types));
    size_t position;
    json_t *type;
    json_array_foreach(types, position, type)
        json_object_del(type, "all_types");
    json_object_set_new(document, "types", types);
}

/* A holder that the baseline does not list was at most as large as the smallest that it does, if it left any out.
 * Holders that share their key cannot be told apart, and get no change. */
static void add_holder_changes(struct store *reader, int64_t id, int64_t baseline, json_t *holders)
{
    int64_t unlisted =
        store_integer(reader,
                      "SELECT iif(max(kind = 'others'), min(iif(kind = 'others', NULL, retained_bytes)), 0)"
                      " FROM holder WHERE snapshot = ?",
                      SQL_INT(baseline));
    for (sqlite3_stmt *row = store_query(reader,
                                         "SELECT max(iif(snapshot = ?1, id, NULL)),"
                                         " sum(iif(snapshot = ?1, retained_bytes, -retained_bytes)), count(*) = 1"
                                         " FROM holder WHERE snapshot IN (?1, ?2) AND kind != 'others' GROUP BY key"
                                         " HAVING sum(snapshot = ?1) = 1 AND count(*) <= 2",
                                         SQL_INT(id), SQL_INT(baseline));
         store_step(reader, row);) {
        json_t *holder = json_array_get(holders, (size_t)sqlite3_column_int64(row, 0));
        bool is_least = sqlite3_column_int(row, 2) && unlisted;
        int64_t delta = sqlite3_column_int64(row, 1) - (is_least ? unlisted : 0);
        if (!is_least || delta > 0)
            json_set_int(holder, "retained_delta", delta);
        if (is_least)
            json_object_set_new(holder, "delta_is_least", json_true());
    }
}

static void add_history(struct store *reader, int64_t id, int64_t since_ms, json_t *document)
{
    struct error ignored;
    int64_t baseline = find_baseline(reader, id, since_ms);
    json_object_set_new(document, "series", read_series(reader, id, since_ms));
    json_object_set_new(document, "ledger", ledger_json(reader, id));
    if (analysis_exists(reader, id, &ignored))
        json_object_set_new(document, "verdict", verdict_of_life(reader, id, since_ms));
    add_telling_types(reader, id, baseline, document);
    if (!baseline)
        return;
    json_object_set_new(document, "baseline", snapshot_json(reader, baseline));
    if (analysis_exists(reader, baseline, &ignored))
        add_holder_changes(reader, id, baseline, json_object_get(document, "holders"));
}

json_t *document_read(struct store *reader, int64_t id, unsigned parts, int64_t since_ms)
{
    json_t *snapshot = snapshot_json(reader, id), *document = json_pack("{so?}", "snapshot", snapshot);
    snapshot_require(reader, id);
    json_set_int(snapshot, "time_ms", store_integer(reader, "SELECT time_ms FROM snapshot WHERE id = ?", SQL_INT(id)));
    if (parts == DOCUMENT_HOLDERS)
        analysis_require(reader, id);
    if (parts & DOCUMENT_HOLDERS)
        json_object_set_new(document, "holders", analysis_holders(reader, id));
    if (parts & DOCUMENT_TYPES)
        json_object_set_new(document, "types", types_report(reader, id, NULL, BY_BYTES, INT64_MAX));
    if (parts & DOCUMENT_HISTORY)
        add_history(reader, id, since_ms, document);
    return document;
}
