/* Sees in /proc, as it happens, whether a runtime's background collector is at work. Events say so only 100 ms later,
 * which on a busy target is most of the time between two such collections. */
#pragma once

#include "daemon/target/threads.h"

struct background_gc_watch {
    int process_folder;
    struct threads threads;
    int64_t run_ns;
    double moved_at_ms;
};

/* Borrows the folder /proc/PID, which is -1 for a process that we cannot see. */
struct background_gc_watch background_gc_watch_begin(int process_folder, int runtime_major);
/* For how long the collector's threads have been seen not to run: infinite if there are none. Call it often. */
double background_gc_quiet_ms(struct background_gc_watch *watch);
void background_gc_watch_end(struct background_gc_watch *watch);
