#include "daemon/worker/pauses.h"

#include <math.h>

void pause_ledger_note(struct pause_ledger *ledger, const struct trace_event *event, enum pause_mark_kind kind)
{
    ledger->ticks_per_second = event->trace->ticks_per_second;
    ARRAY_PUSH(&ledger->marks, (struct pause_mark){event->ticks, kind});
}

void pause_ledger_watch(struct pause_ledger *ledger, const struct trace_event *event)
{
    struct gc_mark mark = read_gc_mark(event);
    if (mark.kind == GC_SUSPEND_BEGIN)
        pause_ledger_note(ledger, event, PAUSE_BEGINS);
    else if (mark.kind == GC_RESTART_END)
        pause_ledger_note(ledger, event, PAUSE_ENDS);
    else if (mark.induced && mark.full && !mark.background)
        pause_ledger_note(ledger, event, PAUSE_HAS_FORCED_GC);
}

static int compare_marks(const void *left, const void *right)
{
    const struct pause_mark *a = left, *b = right;
    return a->ticks != b->ticks ? COMPARE(a->ticks, b->ticks) : COMPARE(a->kind, b->kind);
}

/* Adds the suspensions after `counted_until` that hold a mark or last `telling_ms`. A thread announces a suspension
 * before its turn has come, so one that is announced twice counts from the first time, and the next from its end. */
static void add_pauses(struct pause_ledger *ledger, double telling_ms, struct pause_totals *totals)
{
    ARRAY_SORT(&ledger->marks, compare_marks);
    uint64_t began = 0;
    unsigned holds = 0;
    ARRAY_EACH(mark, &ledger->marks) {
        if (!began || (mark->kind == PAUSE_BEGINS && !holds))
            began = mark->ticks;
        if (mark->kind != PAUSE_ENDS) {
            holds |= 1U << mark->kind;
            continue;
        }
        double ms = (double)(mark->ticks - began) * 1e3 / (double)ledger->ticks_per_second;
        if (began >= totals->counted_until && (holds & ~(1U << PAUSE_BEGINS) || (holds && ms >= telling_ms))) {
            totals->total_ms += ms;
            totals->counted_until = mark->ticks;
        }
        if (holds & 1U << PAUSE_HAS_WALK)
            totals->shortest_walk_ms = fmin(totals->shortest_walk_ms, ms);
        if (holds & 1U << PAUSE_HAS_KEPT_WALK)
            totals->kept_walk_ms = ms;
        began = mark->ticks;
        holds = 0;
    }
}

struct pause_totals pause_ledger_sum(struct pause_ledger *ledger)
{
    struct pause_totals totals = {.shortest_walk_ms = INFINITY};
    add_pauses(ledger, INFINITY, &totals);
    return totals;
}

void pause_ledger_sum_unseen(struct pause_ledger *ledger, struct pause_totals *totals)
{
    add_pauses(ledger, totals->shortest_walk_ms / 2, totals);
}
