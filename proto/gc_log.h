/* The form in which a recording is kept: its GC events alone, in time order. A stream from the runtime also holds the
 * target's command line, which may have secrets, so it is never stored.
 *
 * A log is a run of zstd frames (heap/chunk.h). Each holds whole records: u8 kind, u8 version, u8 pointer size, then as
 * varints the thread, the time's step from the record before it in that frame (zigzag) and the payload's size, then
 * the payload as the runtime sent it. */
#pragma once

#include "heap/chunk.h"
#include "proto/gc_events.h"

typedef void gc_event_sink(void *context, const struct gc_raw_event *event);

/* A zeroed one is empty. */
struct gc_log_writer {
    struct buffer frames;  /* the log so far, which its owner may empty */
    struct buffer records; /* not yet packed */
    int64_t last_ns;
    ZSTD_CCtx *compressor;
};

/* Its context is the writer. */
gc_event_sink gc_log_add;
/* Appends to `frames` the records so far, if there are any. */
void gc_log_pack(struct gc_log_writer *writer);
void gc_log_writer_free(struct gc_log_writer *writer);

bool gc_log_replay(struct cursor log, gc_event_sink *sink, void *context, struct error *error);

/* The form in which a short log travels inside JSON. */
json_t *gc_log_to_json(struct cursor log);
void gc_log_from_json(const json_t *json, struct buffer *log);
