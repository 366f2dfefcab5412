/* Measures, from one stream's events, the suspensions of the target that a collection caused. Events may come in any
 * order, as threads take turns in a stream. A zeroed ledger is empty. */
#pragma once

#include "base/array.h"
#include "proto/gc_marks.h"

enum pause_mark_kind {
    PAUSE_BEGINS,
    PAUSE_HAS_FORCED_GC,
    PAUSE_HAS_WALK,
    PAUSE_HAS_KEPT_WALK,
    PAUSE_ENDS
};

struct pause_mark {
    uint64_t ticks;
    enum pause_mark_kind kind;
};

struct pause_ledger {
    ARRAY(struct pause_mark) marks;
    uint64_t ticks_per_second;
};

struct pause_totals {
    double total_ms;     /* of every suspension with a walk or a forced collection in it */
    double kept_walk_ms; /* of the one whose walk was kept */
    double shortest_walk_ms;
    uint64_t counted_until; /* in ticks */
};

void pause_ledger_note(struct pause_ledger *ledger, const struct trace_event *event, enum pause_mark_kind kind);
/* Notes the event if it begins or ends a suspension, or starts a forced collection. */
void pause_ledger_watch(struct pause_ledger *ledger, const struct trace_event *event);

struct pause_totals pause_ledger_sum(struct pause_ledger *ledger);
/* Continues `totals` from the ledger of a stream that shows collections but not walks, for the time after the
 * stream that showed them was cut. A walk is then known by its length. */
void pause_ledger_sum_unseen(struct pause_ledger *ledger, struct pause_totals *totals);
