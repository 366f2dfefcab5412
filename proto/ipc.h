/* The messages of the runtime's diagnostics socket: one command and one reply on each connection. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#define IPC_HEADER_SIZE 20
#define IPC_ADVERTISE_SIZE 34
#define IPC_COOKIE_SIZE 16
#define IPC_UNKNOWN_COMMAND 0x80131385U
#define NEWEST_PROCESS_INFO 3

/* Of the provider Microsoft-Windows-DotNETRuntime. */
#define KEYWORD_GC 0x1U
#define KEYWORD_THREADS 0x800U
#define KEYWORD_TYPE 0x80000U
#define KEYWORD_HEAP_DUMP 0x100000U
#define KEYWORD_SURVIVAL 0x400000U
#define KEYWORD_COLLECT 0x800000U
#define KEYWORD_TYPE_NAMES 0x1000000U

enum session_source {
    SOURCE_RUNTIME,
    SOURCE_COUNTERS, /* the runtime's counters, once a second */
    SOURCE_NOTHING,
};

struct session_request {
    uint64_t keywords;
    uint32_t buffer_mib;
    bool verbose;
    enum session_source source;
    bool rundown; /* list the modules and GC settings when the session stops; before .NET 9, every method too */
    /* Ids of events not to send, which runtimes before .NET 10 send anyway. */
    const uint32_t *unwanted;
    uint32_t unwanted_count;
};

struct runtime_info {
    uint64_t pid; /* as the runtime sees it */
    uint8_t cookie[IPC_COOKIE_SIZE];
    char *assembly, *version; /* owned; "" where the reply has none */
};

/* Each appends one command. */
void ipc_put_start(struct buffer *output, const struct session_request *request, int runtime_major);
void ipc_put_stop(struct buffer *output, uint64_t session_id);
void ipc_put_resume(struct buffer *output);
/* `revision` is 1 (.NET 5), 2 (.NET 6) or 3 (.NET 8). */
void ipc_put_process_info(struct buffer *output, int revision);

/* How many more bytes belong to the reply that starts with `received`. What follows them is a session's stream. */
size_t ipc_reply_missing(struct cursor received);
/* Fails if the reply is malformed or a refusal. `refusal` is then its HRESULT, or 0. */
bool ipc_read_reply(struct cursor reply, struct cursor *payload, uint32_t *refusal, struct error *error);
/* The command line is skipped, as it may hold secrets. */
bool ipc_read_process_info(struct cursor payload, int revision, struct runtime_info *info, struct error *error);
/* What a runtime says first when it dials out. Fills the pid and the cookie. */
bool ipc_read_advertise(struct cursor bytes, struct runtime_info *info);
