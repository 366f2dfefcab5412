/* A streaming decoder of NetTrace, in framings 4, 5 and 6. It copies no event and keeps no stream. */
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

/* No block may be longer. The runtime writes about 100 KiB. */
#define NETTRACE_LONGEST_BLOCK (16U << 20)

enum trace_provider {
    PROVIDER_OTHER,
    PROVIDER_RUNTIME, /* Microsoft-Windows-DotNETRuntime */
    PROVIDER_RUNDOWN, /* Microsoft-Windows-DotNETRuntimeRundown */
};

struct trace_header {
    unsigned pointer_size;
    uint32_t pid, processors;
    int64_t start_wall_ms; /* since 1970, at `start_ticks` */
    uint64_t start_ticks, ticks_per_second;
};

/* Valid during the handler's call. Events are in time order only within one capture thread. */
struct trace_event {
    const struct trace_header *trace;
    enum trace_provider provider;
    const char *provider_name, *name; /* the runtime's own events have no name */
    uint32_t id, version;
    uint32_t pid; /* the header's, but in a framing 6 trace of several processes */
    uint64_t thread, capture_thread, ticks;
    uint64_t lost_events; /* all that have come to light, up to this event */
    bool sorted;          /* no later event is older */
    struct cursor payload;
};

struct trace_handler {
    /* Returning false ends the decoding with that error. */
    bool (*event)(void *context, const struct trace_event *event, struct error *error);
    /* Optional. No later event is older than `ticks`. */
    void (*sequence_point)(void *context, uint64_t ticks);
    void *context;
};

struct nettrace;

struct nettrace *nettrace_new(struct trace_handler handler) ALLOCATES;
void nettrace_free(struct nettrace *reader);

/* Decodes the whole blocks at the front of `bytes` and moves past them. Offer the rest again, with more after it. */
bool nettrace_feed(struct nettrace *reader, struct cursor *bytes, struct error *error);

/* Whether the end marker has come. A stream that stops without it was cut. */
bool nettrace_ended(const struct nettrace *reader);
/* What the sequence numbers show to have been dropped. A loss may show as late as the last sequence point. */
uint64_t nettrace_lost_events(const struct nettrace *reader);
/* NULL until it has come. */
const struct trace_header *nettrace_header(const struct nettrace *reader);

/* Milliseconds since the trace began. */
static inline double trace_ms(const struct trace_header *trace, uint64_t ticks)
{
    return (double)(int64_t)(ticks - trace->start_ticks) * 1e3 / (double)trace->ticks_per_second;
}
