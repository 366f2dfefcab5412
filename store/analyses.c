#include "store/analyses.h"

#include <inttypes.h>

void analysis_save(struct store *store, int64_t snapshot, const json_t *result, struct cursor routes,
                   struct cursor retained)
{
    if (!store_integer(store,
                       "REPLACE INTO analysis (snapshot, routes, duration_ms, load_context_path)"
                       " SELECT id, ?2, :duration_ms, :load_context_path FROM snapshot WHERE id = ?1 RETURNING 1",
                       SQL_INT(snapshot), SQL_BLOB(routes.next, routes.left), SQL_NAMED(result)))
        return;
    size_t id;
    const json_t *holder;
    json_array_foreach(json_object_get(result, "holders"), id, holder)
        store_run(store,
                  "REPLACE INTO holder VALUES (?1, ?2, :parent, :key, :kind,"
                  " (SELECT type FROM type_total WHERE snapshot = ?1 AND slot = :type), :field, :root, :weak_value,"
                  " :route, :count, :own_bytes, :retained_bytes, :sharers, :other_sharers)",
                  SQL_INT(snapshot), SQL_INT(id), SQL_NAMED(holder));
    for (int64_t slot = 0; retained.left >= sizeof(uint64_t); slot++)
        store_run(store, "UPDATE type_total SET retained_bytes = ?3 WHERE snapshot = ?1 AND slot = ?2",
                  SQL_INT(snapshot), SQL_INT(slot), SQL_INT(cursor_u64(&retained)));
}

void analysis_save_failure(struct store *store, int64_t snapshot, const char *cause)
{
    store_run(store,
              "INSERT INTO analysis (snapshot, failure) SELECT id, ?2 FROM snapshot WHERE id = ?1"
              " ON CONFLICT DO UPDATE SET failure = ?2 WHERE failure IS NOT NULL",
              SQL_INT(snapshot), SQL_TEXT(cause));
}

bool analysis_exists(struct store *store, int64_t snapshot, struct error *why)
{
    json_t *row = store_row(store,
                            "SELECT a.snapshot, a.failure, s.graph_bytes, s.file FROM snapshot s"
                            " LEFT JOIN analysis a ON a.snapshot = s.id WHERE s.id = ?",
                            SQL_INT(snapshot));
    bool exists = json_has(row, "snapshot") && !json_has(row, "failure");
    char *name = snapshot < 0 ? xstrdup(json_string_or(row, "file", "")) : xasprintf("snapshot %" PRId64, snapshot);
    if (json_has(row, "failure"))
        error_set(why, OUTCOME_FAILED, "cannot analyse %s: %s", name, json_string_at(row, "failure"));
    else if (!row)
        error_set(why, OUTCOME_FAILED, "%s was removed", name);
    else if (json_has(row, "graph_bytes"))
        error_set(why, OUTCOME_FAILED, "the analysis of %s could not be stored; the daemon's log has the cause", name);
    else
        error_set(why, OUTCOME_FAILED, "%s has no graph to analyse, as it was taken with --types-only or pruned", name);
    free(name);
    json_decref(row);
    return exists;
}

bool analysis_require(struct store *store, int64_t snapshot)
{
    struct error why;
    if (!analysis_exists(store, snapshot, &why))
        store_fail(store, "%s", why.message);
    return !store->failed;
}

bool analysis_routes(struct store *store, int64_t snapshot, bool labels, struct routes *routes)
{
    *routes = (struct routes){0};
    for (sqlite3_stmt *row = store_query(store, "SELECT routes FROM analysis WHERE snapshot = ? AND failure IS NULL",
                                         SQL_INT(snapshot));
         store_step(store, row);) {
        const void *bytes = sqlite3_column_blob(row, 0);
        if (!routes_decode(cursor_over(bytes, (size_t)sqlite3_column_bytes(row, 0)), labels, routes))
            store_fail(store, "the stored analysis of snapshot %" PRId64 " is damaged", snapshot);
    }
    return routes->count && !store->failed;
}

json_t *analysis_holders(struct store *store, int64_t snapshot)
{
    return store_rows(store,
                      "SELECT h.id, h.parent, (SELECT name FROM holders WHERE snapshot = ?1 AND id = h.id) AS name,"
                      " h.kind, coalesce(t.source_name, t.name) AS type, m.file AS module, h.field, h.root,"
                      " h.weak_value AS \"weak_value:bool\", h.count, h.own_bytes, h.retained_bytes,"
                      " coalesce(h.sharers, '[]') AS \"shared_by:json\", h.other_sharers"
                      " FROM holder h LEFT JOIN type t ON t.id = h.type LEFT JOIN module m ON m.id = t.module"
                      " WHERE h.snapshot = ?1 ORDER BY h.id",
                      SQL_INT(snapshot));
}

/* Releases the row, which may be NULL. */
static json_t *take_member(json_t *row, const char *name)
{
    json_t *member = json_has(row, name) ? json_incref(json_object_get(row, name)) : NULL;
    json_decref(row);
    return member;
}

json_t *analysis_sharers(struct store *store, int64_t snapshot, uint32_t route)
{
    return take_member(store_row(store,
                                 "SELECT sharers AS \"sharers:json\" FROM holder WHERE snapshot = ? AND route = ?"
                                 " ORDER BY id LIMIT 1",
                                 SQL_INT(snapshot), SQL_INT(route)),
                       "sharers");
}

json_t *analysis_load_context_path(struct store *store, int64_t snapshot)
{
    return take_member(
        store_row(store, "SELECT load_context_path AS path FROM analysis WHERE snapshot = ?", SQL_INT(snapshot)),
        "path");
}
