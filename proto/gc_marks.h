/* The events that frame a garbage collection and its pause: all that picking a heap walk needs. */
#pragma once

#include "proto/gc_events.h"

struct gc_mark {
    enum gc_event_kind kind; /* GC_START, GC_END, GC_SUSPEND_BEGIN, GC_RESTART_END, or else 0 */
    bool full;               /* a start or an end of generation 2 */
    bool induced;            /* a start that someone asked for */
    bool background;         /* the start of a background collection */
    bool during_background;  /* the start of a collection inside a background one */
};

struct gc_mark read_gc_mark(const struct trace_event *source);
