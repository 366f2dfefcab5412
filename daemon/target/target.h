/* A .NET process that we can talk to, pinned so that a reused pid never stands in for it. It is counted by
 * reference, and once found it belongs to the loop. */
#pragma once

#include "base/array.h"
#include "base/json.h"
#include "daemon/target/process.h"
#include "proto/ipc.h"

#define NEWEST_KNOWN_RUNTIME 10

struct target {
    unsigned references;
    struct process process;
    int folder, pidfd; /* /proc/PID and its pidfd; -1 for a process that we cannot see */
    int socket_file;   /* O_PATH; -1 for a runtime that dials `port` */
    struct port *port;
    uint8_t cookie[IPC_COOKIE_SIZE]; /* zeros until known */
    int runtime_major;               /* 0 until target_identify has succeeded */
};

struct targets {
    struct target **items;
    size_t count, capacity;
};

struct target *target_new(void) ALLOCATES;
struct target *target_retain(struct target *target);
/* Accepts NULL. */
void target_release(struct target *target);
void targets_free(struct targets *targets);

bool targets_are_same(const struct target *a, const struct target *b);
/* The pid to show: its own, if we cannot see it. */
pid_t target_pid(const struct target *target);

struct target_title {
    char text[300];
};
/* "Shop.Api (pid 4711)" */
struct target_title target_title(const struct target *target);
/* Its row for the table `process`. */
json_t *target_record(const struct target *target);

/* Returns a non-blocking connection whose peer is this process. With errno EAGAIN, try again soon. */
int target_connect(const struct target *target, struct error *error);
/* Fails, with the cause, if it has exited or is stopped. Otherwise updates its vitals. */
bool target_check_running(struct target *target, struct error *error);
