/* Work that may block, moved off the loop to threads: one that writes the store, a few that read it, and a few for
 * everything else. A task may not touch what the loop changes meanwhile. */
#pragma once

#include "store/store.h"

/* Runs in one transaction, which is undone if it fails the store. Returns a result, or NULL. */
typedef json_t *store_task(struct store *store, void *context);
typedef bool blocking_task(void *context, struct error *error);
/* Runs on the loop. `error` is NULL after a success, and `result` is borrowed. */
typedef void task_done(void *context, json_t *result, const struct error *error);

/* Sees only what `caller` may. */
void store_read(struct caller caller, store_task *task, task_done *done, void *context);
/* Writes happen in order, and are durable when `done` is called. With no `done`, a failure is logged. */
void store_write(store_task *task, task_done *done, void *context);
/* Queues store_tidy behind the writes so far. */
void store_write_tidy(task_done *done, void *context);
void run_blocking(blocking_task *task, task_done *done, void *context);

/* Opens the store in the server's folder, and removes what was left unfinished. */
bool offload_open(struct error *error);
/* Closes the store, unless a task is still running. */
void offload_close(void);
