/* The stored analysis of a snapshot: its holders, its routes, and its types' retained bytes. */
#pragma once

#include "heap/routes.h"
#include "store/store.h"

/* `result` has "duration_ms", "load_context_path" and "holders", whose members are named as the columns of that table,
 * with a slot for the type. `retained` has 8 bytes for each slot. Neither function minds if the snapshot has gone. */
void analysis_save(struct store *store, int64_t snapshot, const json_t *result, struct cursor routes,
                   struct cursor retained);
void analysis_save_failure(struct store *store, int64_t snapshot, const char *cause);

/* SQL conditions on `snapshot s`. One whose analysis failed still awaits one, but is not untried. */
#define SQL_IS_ANALYSED " EXISTS (SELECT 1 FROM analysis WHERE snapshot = s.id AND failure IS NULL) "
#define SQL_AWAITS_ANALYSIS " (s.graph_bytes IS NOT NULL AND NOT" SQL_IS_ANALYSED ") "
#define SQL_IS_UNTRIED " (s.graph_bytes IS NOT NULL AND NOT EXISTS (SELECT 1 FROM analysis WHERE snapshot = s.id)) "

/* Whether the snapshot has an analysis. If not, `why` tells the user the cause. */
bool analysis_exists(struct store *store, int64_t snapshot, struct error *why);
/* The same, but it fails the store. */
bool analysis_require(struct store *store, int64_t snapshot);

/* As routes_decode. Returns false if there are none. */
bool analysis_routes(struct store *store, int64_t snapshot, bool labels, struct routes *routes);

/* The holders, each after its parent, so that an id is an index:
 * [{id, parent, name, kind, type, module, field, root, weak_value, count, own_bytes, retained_bytes, shared_by,
 * other_sharers}]. The name is a static's, a type's or a group's. */
json_t *analysis_holders(struct store *store, int64_t snapshot);
/* Those who share the largest holder on a route, as [{name, references}], or NULL. */
json_t *analysis_sharers(struct store *store, int64_t snapshot, uint32_t route);
/* That column, or NULL. */
json_t *analysis_load_context_path(struct store *store, int64_t snapshot);
