/* Finds targets, on the loop. */
#pragma once

#include "daemon/request.h"
#include "daemon/target/scan.h"

/* The scan is borrowed: take its targets by moving or retaining them. `error` is NULL after a success. */
typedef void scan_done(void *context, struct scan *scan, const struct error *error);

/* Scans /proc and the runtimes that have dialled `port`, asking nothing of any runtime. `query` is copied. */
void targets_scan(struct caller caller, const json_t *query, struct port *port, scan_done *done, void *context);
/* Scans for everything, and then asks each runtime whose name or version /proc does not show. */
void targets_list(struct caller caller, scan_done *done, void *context);

typedef void targets_found(struct request *request, const struct error *error);

/* Fills `request->targets` from its argument "target": a query (daemon/target/scan.h), or {"port": path}
 * with a descriptor of that socket. Fails unless exactly one matches, or several and it has "all_matching". */
void targets_find_for(struct request *request, targets_found *found);
