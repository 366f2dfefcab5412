#include "proto/gc_marks.h"

struct gc_mark read_gc_mark(const struct trace_event *source)
{
    struct gc_raw_event raw = gc_raw_event_of(source, 0);
    struct gc_event event;
    if (raw.kind == GC_SUSPEND_BEGIN || raw.kind == GC_RESTART_END)
        return (struct gc_mark){raw.kind};
    if ((raw.kind != GC_START && raw.kind != GC_END) || !gc_event_decode(&raw, &event))
        return (struct gc_mark){0};
    if (raw.kind == GC_END)
        return (struct gc_mark){GC_END, .full = event.end.generation == GEN2};
    return (struct gc_mark){
        GC_START, .full = event.start.generation == GEN2, .induced = event.start.reason == REASON_INDUCED,
        .background = event.start.kind == KIND_BACKGROUND, .during_background = event.start.kind == KIND_FOREGROUND};
}
