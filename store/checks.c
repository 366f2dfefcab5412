#include "store/checks.h"

static void append_rows(json_t *problems, json_t *rows)
{
    json_array_extend(problems, rows);
    json_decref(rows);
}

void check_file(const char *path, json_t *problems)
{
    struct store *store = store_open_unguarded(path);
    append_rows(problems, store_rows(store, "SELECT NULL AS snapshot, integrity_check AS problem"
                                            " FROM pragma_integrity_check(20) WHERE problem != 'ok'"));
    append_rows(problems,
                store_rows(store, "SELECT DISTINCT NULL AS snapshot, 'rows of ' || \"table\" || ' belong to no '"
                                  " || parent AS problem FROM pragma_foreign_key_check"));
    if (store->failed)
        json_array_append_new(problems, json_pack("{sn so}", "snapshot", "problem", json_text(store->error.message)));
    store_close(store);
}

void check_totals(struct store *store, json_t *problems)
{
    append_rows(problems,
                store_rows(store, "SELECT id AS snapshot, 'its types do not add up to its totals' AS problem"
                                  " FROM snapshot s WHERE id > 0 AND (objects, bytes) IS NOT"
                                  " (SELECT coalesce(sum(count), 0), coalesce(sum(bytes), 0) FROM type_total total"
                                  "  JOIN type t ON t.id = total.type WHERE snapshot = s.id)"
                                  " UNION ALL SELECT id, 'a part of its graph is missing' FROM snapshot s"
                                  " WHERE id > 0 AND graph_bytes > (SELECT coalesce(sum(length(bytes)), 0) FROM chunk"
                                  "  WHERE snapshot = s.id)"));
}
