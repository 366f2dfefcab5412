/* Records a process's garbage collections into the store, forcing none.
 *
 * An open session makes a snapshot dearer and can cost it its type names. So a recording closes its session before a
 * snapshot of its process begins, takes the snapshot's own GC events in its place, and opens a new one afterwards. */
#pragma once

#include "daemon/request.h"

/* Records the request's target, by its arguments "duration", "allocations", "detail", and those of the job
 * "gc-record". Sends the event {"recording"} once it has begun, then the job's rows, and finishes the request with
 * {"id", "rows_not_sent"}. If the client goes, the recording ends and is kept. */
void recorder_start(struct request *request);
