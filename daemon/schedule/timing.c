#include "daemon/schedule/timing.h"

#include <math.h>

#include "daemon/target/target.h"

/* Near the limit, a snapshot that is within this much of the present memory is evidence enough. */
#define NEAR_LIMIT_REGROWTH 0.05
/* The last safe moment is when a collection would be refused with this share of the present headroom. */
#define HEADROOM_MARGIN 0.75
#define MOST_JITTER_NEAR_LIMIT_MS 5000.0
/* A runtime takes this long to start. */
#define SHORTEST_WARM_UP_MS 500.0
#define SHORTEST_BACK_OFF_MS 30000.0
#define LONGEST_BACK_OFF_MS (6 * 3600000.0)

int64_t growth_threshold(const struct rule *rule, const struct observation *seen)
{
    return (int64_t)fmin(ceil((double)seen->snapshot_rss_bytes * (1 + rule->growth)), 0x1p62);
}

double share_of_limit(const struct observation *seen)
{
    return (double)seen->rss_bytes / fmax((double)seen->rss_bytes + (double)seen->headroom.free_bytes, 1);
}

static bool is_last_safe_moment(const struct observation *seen)
{
    struct circumstances soon = {.runtime_major = NEWEST_KNOWN_RUNTIME,
                                 .anonymous_bytes = seen->anonymous_bytes,
                                 .headroom = seen->headroom,
                                 .precedents = {seen->snapshot},
                                 .precedent_count = seen->has_snapshot,
                                 .worker_allowance_bytes = INT64_MAX,
                                 .free_disk_bytes = INT64_MAX,
                                 .max_pause_ms = INFINITY};
    soon.headroom.free_bytes = (int64_t)((double)seen->headroom.free_bytes * HEADROOM_MARGIN);
    struct plan plan;
    struct error refusal;
    return !plan_collection(&soon, &plan, &refusal);
}

enum trigger memory_trigger(const struct rule *rule, const struct observation *seen)
{
    bool is_news =
        !seen->has_snapshot || (double)seen->rss_bytes >= (double)seen->snapshot_rss_bytes * (1 + NEAR_LIMIT_REGROWTH);
    if (rule->near_limit > 0 && is_news && (share_of_limit(seen) >= rule->near_limit || is_last_safe_moment(seen)))
        return TRIGGER_NEAR_LIMIT;
    if (rule->growth > 0 && seen->has_snapshot && seen->rss_bytes >= growth_threshold(rule, seen))
        return TRIGGER_GROWTH;
    return TRIGGER_NONE;
}

static void hold_until(struct timing *timing, enum hold hold, double end_ms)
{
    if (end_ms <= timing->due_ms)
        return;
    timing->hold = hold;
    timing->due_ms = end_ms;
}

static double back_off_ms(const struct rule *rule, int failures)
{
    return fmin(fmax((double)rule->cooldown_ms, SHORTEST_BACK_OFF_MS) * exp2(failures), LONGEST_BACK_OFF_MS);
}

struct timing rule_timing(const struct rule *rule, const struct observation *seen, const struct history *history,
                          enum trigger pressure, double pressure_since_ms)
{
    struct timing timing = {TRIGGER_NONE, HOLD_NONE, INFINITY};
    if (!seen->has_snapshot && (rule->every_ms || rule->growth > 0))
        timing = (struct timing){TRIGGER_BASELINE, HOLD_NONE, 0};
    else if (rule->every_ms)
        timing = (struct timing){TRIGGER_INTERVAL, HOLD_NONE, seen->snapshot_ms + (double)rule->every_ms};
    if (pressure)
        timing = (struct timing){pressure, HOLD_NONE, fmin(timing.due_ms, pressure_since_ms)};
    /* Replicas that fell due while their daemons were down get their jitter too. */
    timing.due_ms = fmax(timing.due_ms, seen->watched_since_ms);

    hold_until(&timing, HOLD_WARM_UP, seen->started_ms + fmax((double)rule->warm_up_ms, SHORTEST_WARM_UP_MS));
    if (history->attempted_ms > 0) {
        hold_until(&timing, HOLD_COOLDOWN, history->attempted_ms + (double)rule->cooldown_ms);
        hold_until(&timing, HOLD_PAUSE_BUDGET, history->attempted_ms + history->owed_pause_ms / rule->pause_budget);
        if (history->failures)
            hold_until(&timing, HOLD_BACK_OFF, history->attempted_ms + back_off_ms(rule, history->failures));
    }
    /* An interval counts from a snapshot's start and a cooldown from its end, which is no hold worth the name. */
    if (timing.trigger == TRIGGER_INTERVAL && timing.hold == HOLD_COOLDOWN && rule->cooldown_ms <= rule->every_ms)
        timing.hold = HOLD_NONE;
    double most_jitter_ms = pressure == TRIGGER_NEAR_LIMIT ? MOST_JITTER_NEAR_LIMIT_MS : INFINITY;
    timing.due_ms += history->luck * fmin((double)rule->jitter_ms, most_jitter_ms);
    return timing;
}

void history_charge(struct history *history, double now_ms, double pause_ms, double pause_budget)
{
    double earned_ms = (now_ms - history->attempted_ms) * pause_budget;
    history->owed_pause_ms = fmax(history->owed_pause_ms - earned_ms, 0) + pause_ms;
    history->attempted_ms = now_ms;
}

const char *trigger_name(enum trigger trigger)
{
    static const char *const names[] = {NULL, "interval", "baseline", "growth", "near-limit"};
    return names[trigger];
}

const char *hold_name(enum hold hold)
{
    static const char *const names[] = {NULL, "warm-up", "cooldown", "pause-budget", "back-off"};
    return names[hold];
}
