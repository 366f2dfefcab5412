#include "daemon/target/background_gc.h"

#include <math.h>

#include "base/clock.h"

struct background_gc_watch background_gc_watch_begin(int process_folder, int runtime_major)
{
    return (struct background_gc_watch){
        .process_folder = process_folder,
        .threads = threads_named(process_folder, runtime_major == 5 ? ".NET Background\n" : ".NET BGC\n", ALL_THREADS),
        .moved_at_ms = monotonic_ms()};
}

double background_gc_quiet_ms(struct background_gc_watch *watch)
{
    int64_t run_ns = threads_run_ns(watch->process_folder, &watch->threads);
    if (run_ns != watch->run_ns)
        watch->moved_at_ms = monotonic_ms();
    watch->run_ns = run_ns;
    return watch->threads.count ? monotonic_ms() - watch->moved_at_ms : INFINITY;
}

void background_gc_watch_end(struct background_gc_watch *watch)
{
    ARRAY_FREE(&watch->threads);
}
