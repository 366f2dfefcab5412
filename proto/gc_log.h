/* The form in which a recording is kept: its GC events alone, in time order. A stream from the runtime also holds the
 * target's command line, which may have secrets, so it is never stored.
 *
 * A log is a run of zstd frames (heap/chunk.h). Each holds whole records: u8 kind, u8 version, u8 pointer size, then as
 * varints the thread, the time's step from the record before it in that frame (zigzag) and the payload's size, then
 * the payload as the runtime sent it. */
#pragma once

#include "heap/chunk.h"
#include "proto/gc_events.h"

/* A writer packs a frame before it is longer than this. */
#define GC_LOG_FRAME_SIZE (1U << 20)

typedef void gc_event_sink(void *context, const struct gc_raw_event *event);

/* A zeroed one is empty. */
struct gc_log_writer {
    struct buffer records;
    int64_t last_ns;
    ZSTD_CCtx *compressor;
};

void gc_log_add(struct gc_log_writer *writer, const struct gc_raw_event *event);
/* Appends to `log` a frame of the records so far. */
void gc_log_pack(struct gc_log_writer *writer, struct buffer *log);
void gc_log_writer_free(struct gc_log_writer *writer);

bool gc_log_replay(struct cursor log, gc_event_sink *sink, void *context, struct error *error);
