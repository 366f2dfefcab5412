/* The events that frame a garbage collection and its pause: all that picking a heap walk needs. */
#pragma once

#include "proto/nettrace.h"

enum gc_mark_kind {
    MARK_NONE = 0,
    MARK_START = 1,
    MARK_END = 2,
    MARK_RESUMED = 3,
    MARK_SUSPENDING = 9,
};

struct gc_mark {
    enum gc_mark_kind kind;
    bool full;              /* a start or an end of generation 2 */
    bool induced;           /* a start that someone asked for */
    bool background;        /* the start of a background collection */
    bool during_background; /* the start of a collection inside a background one */
};

static inline struct gc_mark read_gc_mark(const struct trace_event *event)
{
    struct cursor payload = event->payload;
    if (event->provider != PROVIDER_RUNTIME)
        return (struct gc_mark){0};
    if (event->id == MARK_RESUMED || event->id == MARK_SUSPENDING)
        return (struct gc_mark){.kind = event->id};
    if (event->id != MARK_START && event->id != MARK_END)
        return (struct gc_mark){0};
    cursor_u32(&payload); /* number */
    struct gc_mark mark = {.kind = event->id, .full = cursor_u32(&payload) == 2};
    if (mark.kind == MARK_START) {
        mark.induced = cursor_u32(&payload) == 1;
        uint32_t type = cursor_u32(&payload);
        mark.background = type == 1;
        mark.during_background = type == 2;
    }
    return mark;
}
