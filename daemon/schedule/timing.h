/* When a rule next collects from a process, and why not sooner. Times are milliseconds since the boot. */
#pragma once

#include "daemon/collect/plan.h"
#include "daemon/config/config.h"

/* What earlier collections, by anyone, have cost the process. */
struct history {
    double attempted_ms;  /* when the last one ended; 0 if there was none */
    double owed_pause_ms; /* pause that the budget had not earned back by then */
    int failures;         /* of the rules' own, in a row */
    double luck;          /* from 0 to 1: the share of the jitter that the next one waits */
};

struct observation {
    double started_ms, watched_since_ms;
    int64_t rss_bytes, anonymous_bytes;
    struct headroom headroom;
    bool has_snapshot; /* the next three are of its newest */
    double snapshot_ms;
    int64_t snapshot_rss_bytes;
    struct precedent snapshot;
};

/* The most urgent comes last. */
enum trigger {
    TRIGGER_NONE,
    TRIGGER_INTERVAL,
    TRIGGER_BASELINE,
    TRIGGER_GROWTH,
    TRIGGER_NEAR_LIMIT,
};

enum hold {
    HOLD_NONE,
    HOLD_WARM_UP,
    HOLD_COOLDOWN,
    HOLD_PAUSE_BUDGET,
    HOLD_BACK_OFF,
};

struct timing {
    enum trigger trigger;
    enum hold hold;
    double due_ms; /* infinite with no trigger */
};

/* What the process's memory calls for now: nothing, growth or the limit. */
enum trigger memory_trigger(const struct rule *rule, const struct observation *seen);
/* `pressure` is the memory_trigger, which has held since `pressure_since_ms`. */
struct timing rule_timing(const struct rule *rule, const struct observation *seen, const struct history *history,
                          enum trigger pressure, double pressure_since_ms);
/* Notes a collection that ends now, having earned back what `pause_budget` allows since the last. */
void history_charge(struct history *history, double now_ms, double pause_ms, double pause_budget);

/* The resident memory at which a rule's `growth` is reached. */
int64_t growth_threshold(const struct rule *rule, const struct observation *seen);
/* Resident memory as a share of what it can grow to. */
double share_of_limit(const struct observation *seen);

/* NULL for none. */
const char *trigger_name(enum trigger trigger);
const char *hold_name(enum hold hold);
