/* The inside of a worker: a fresh process that does one job in a sandbox, where it can open nothing. */
#pragma once

#include "base/registry.h"
#include "heap/chunk.h"
#include "heap/types.h"
#include "proto/control.h"

#define WORKER_OPTION "--worker"
#define WORKER_LINK_FD 3

struct job {
    const char *name;
    bool background; /* runs at the lowest priority */
    /* Returns the result, or NULL. `data` is the raw part of the request. The process ends afterwards. */
    json_t *(*run)(const json_t *arguments, struct cursor data, struct error *error);
};

#define REGISTER_JOB(job) REGISTER(jobs, job)

_Noreturn void job_main(void);

/* The next of the descriptors that the daemon has passed, or -1. */
int job_take_descriptor(void);
/* Maps the next descriptor, such as the image of a graph, for reading. */
bool job_map_descriptor(struct cursor *content, struct error *error);

/* Sends the daemon {"event": `event`} with raw bytes, and releases `event`. */
void job_send(json_t *event, const void *data, size_t size);
void job_progress(const char *format, ...) PRINTF_LIKE(1, 2);

/* Reads once from the link, waiting if nothing has come. */
void job_read_link(void);
/* The next whole message that has been read, or NULL JSON. Its data lasts until the next read. */
struct message job_next_message(void);
/* The same, but it waits for one. */
struct message job_await_message(void);

/* What daemon/ingest.h stores. job_send_chunk is a chunk_sink that needs no context. */
chunk_sink job_send_chunk;
void job_discard_chunks(void);
void job_send_types(const struct type_table *types);
