/* What /proc says of a process. `folder` is an open /proc/PID, which never comes to mean another process.
 * All but process_read_vitals may wait on the process's locks or on a file system, so call them off the loop. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"
#include "daemon/target/headroom.h"

/* What changes from moment to moment. */
struct vitals {
    bool has_exited, is_stopped;
    int64_t rss_bytes;
    int64_t anonymous_bytes; /* resident or swapped: the heap, its garbage and native allocations */
};

/* The strings are owned, and NULL where unknown. */
struct process {
    pid_t pid;       /* 0 for one that is outside our pid namespace */
    pid_t inner_pid; /* as it sees itself */
    pid_t leader;    /* differs from `pid` if that is a thread's */
    uid_t uid;       /* effective, as is `gid` */
    gid_t gid;
    unsigned threads;
    uint64_t start_ticks;
    int64_t started_ms;
    char *name;    /* the entry assembly */
    char *command; /* the executable's name */
    char *user, *unit, *container;
    char *runtime; /* its version */
    struct vitals vitals;
    struct headroom headroom;
};

/* Fills the numbers and the vitals. False if the process has gone. */
bool process_read(int folder, pid_t pid, struct process *process);
/* Fills the names, the unit and the container. */
void process_read_names(int folder, struct process *process);
void process_look_up_user(struct process *process);
struct vitals process_read_vitals(int folder);
struct headroom process_read_headroom(const struct process *process);
void process_free(struct process *process);

/* Whether it has CoreCLR loaded as a library. Fills `runtime` if the library's folder gives the version. */
bool process_maps_runtime(int folder, struct process *process);
/* Whether its threads have the runtime's names, which anyone may read. Before .NET 6 they may have none. */
bool process_has_runtime_threads(int folder);
/* The variable's value, or NULL. */
char *process_getenv(int folder, const char *name);

/* Opens a path as the process would, but never outside its root, whatever links it has planted. -1 sets errno. */
int process_open_path(int folder, const char *path, int flags);

const char *host_boot_id(void);
