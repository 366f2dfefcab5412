/* What the NetTrace framings share. Private to nettrace*.c. */
#pragma once

#include "base/array.h"
#include "base/index_map.h"
#include "proto/nettrace.h"

struct event_metadata {
    enum trace_provider provider;
    char *provider_name, *name;
    uint32_t id, version;
};

struct trace_thread {
    uint32_t sequence; /* the last one seen */
    uint32_t pid;      /* 0 unless framing 6 gives it */
    uint64_t os_id;    /* in framing 6, where threads go by an index */
};

struct nettrace {
    struct trace_handler handler;
    unsigned framing; /* 0 until the preamble has come, then 4 or 6 */
    bool has_header, ended;
    struct trace_header header;
    uint64_t offset; /* of the next block, from the start of the stream */
    uint64_t lost_events;
    ARRAY(struct event_metadata) metadata;
    ARRAY(struct trace_thread) threads;
    struct index_map metadata_by_id, threads_by_id;
    struct index_map versions_by_label_list;
};

struct record {
    uint32_t metadata_id, sequence, label_list, payload_size;
    uint64_t thread, capture_thread, ticks;
    bool sorted;
    struct cursor payload;
};

typedef bool record_handler(struct nettrace *reader, const struct record *record, struct error *error);

/* Each decodes one block and moves past it, or leaves `bytes` overrun if it has not all come. */
bool nettrace_v4_block(struct nettrace *reader, struct cursor *bytes, struct error *error);
bool nettrace_v6_block(struct nettrace *reader, struct cursor *bytes, struct error *error);

bool nettrace_damaged(const struct nettrace *reader, const char *what, struct error *error);
/* Reads the clock and pointer size with which both framings' trace block opens. */
bool nettrace_read_header(struct nettrace *reader, struct cursor *content, struct error *error);
bool nettrace_read_records(struct nettrace *reader, struct cursor content, record_handler *handle, struct error *error);
record_handler nettrace_dispatch;
/* Takes over the strings. */
void nettrace_define(struct nettrace *reader, uint32_t metadata_id, struct event_metadata metadata);
struct trace_thread *nettrace_thread(struct nettrace *reader, uint64_t id);
/* Notes that a thread has used its numbers up to `sequence`. */
void nettrace_reach_sequence(struct nettrace *reader, uint64_t thread_id, uint32_t sequence);
