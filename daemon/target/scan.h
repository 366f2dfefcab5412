/* Searches /proc for the .NET processes that a query matches and a caller may use. It talks to none of them.
 * A query is a JSON object whose members must all match: "pid", "name" (the entry assembly or the command, in any
 * letter case), "unit", "container" (the start of its id) and "user" (a name or a uid). */
#pragma once

#include "daemon/target/inspect.h"
#include "daemon/target/port.h"
#include "store/store.h"

struct scan {
    /* Given. */
    struct caller caller;
    json_t *query;
    struct dialers dialers; /* taken for targets where there is no socket; their `port` is left for the loop to set */
    bool only_dialers;

    /* Found. */
    struct targets targets;
    unsigned needing_rights, without_socket; /* .NET processes that match */
    enum finding nearest_miss;               /* FOUND if nothing else matched */
    struct error why;                        /* the nearest miss's title and cause */
};

/* A blocking_task (daemon/offload.h) whose context is the scan. */
bool scan_run(void *scan, struct error *error);
void scan_free(struct scan *scan);

bool process_matches(struct process *process, const json_t *query);
/* Makes a target of whoever is at the other end of a socket, with what /proc shows of it if anything. Blocks. */
struct target *target_of_peer(struct ucred peer);
