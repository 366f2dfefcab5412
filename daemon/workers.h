/* Runs a job (daemon/worker/job.h) in a worker process. */
#pragma once

#include "base/io.h"
#include "daemon/offload.h"
#include "proto/control.h"

struct worker;

struct worker_handler {
    /* Optional: what the job sent with job_send, and with job_progress. Each is borrowed. */
    void (*event)(void *context, const json_t *event, struct cursor data);
    void (*progress)(void *context, const char *text);
    /* Called once, never from inside worker_start. The worker is gone afterwards. */
    task_done *done;
    void *context;
};

/* Takes over `arguments` and the descriptors, which may be NULL. `data` is copied. */
struct worker *worker_start(const char *job, json_t *arguments, struct cursor data, struct descriptors *descriptors,
                            struct worker_handler handler);
/* The same, with the image of a snapshot's graph as the first descriptor. The caller has checked the access. */
struct worker *worker_start_on_graph(int64_t snapshot, const char *job, json_t *arguments, struct cursor data,
                                     struct descriptors *descriptors, struct worker_handler handler);
/* Takes over `json` and `fd`, which may be -1. */
void worker_send(struct worker *worker, json_t *json, int fd);
/* Kills it. No handler is called again. Accepts NULL. */
void worker_cancel(struct worker *worker);

/* The most memory that a worker started now may take. */
int64_t worker_memory_allowance(void);
