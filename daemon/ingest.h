/* Stores what a worker sends as one snapshot: chunks as they come, under a pending row, and then the one commit that
 * publishes it. Chunks wait in memory while the store is slow, so the worker never does. */
#pragma once

#include "daemon/offload.h"
#include "daemon/target/target.h"

struct ingest;

/* Takes over `process`, whose members are named as the columns of that table. Writes nothing yet. */
struct ingest *ingest_new(json_t *process, bool transient);
/* Takes a worker's event if it is from job_send_chunk, job_discard_chunks or job_send_types. */
bool ingest_take(struct ingest *ingest, const json_t *event, struct cursor data);
void ingest_discard_chunks(struct ingest *ingest);

/* Each ends the ingest. Publishing takes over `facts` (store/snapshots.h), gives `done` the snapshot as the commands
 * show it, and then tells the services. `target` is NULL for a file. */
void ingest_publish(struct ingest *ingest, json_t *facts, struct target *target, task_done *done, void *context);
/* Accepts NULL. */
void ingest_abandon(struct ingest *ingest);
