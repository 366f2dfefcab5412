#include <math.h>

#include "base/units.h"
#include "daemon/schedule/timing.h"
#include "tests/unit/support.h"

#define MINUTE 60000
#define HOUR 3600000

static const struct rule hourly = {
    .every_ms = HOUR, .warm_up_ms = MINUTE, .cooldown_ms = 10 * MINUTE, .jitter_ms = MINUTE, .pause_budget = 0.005};

static void assert_timing(struct timing timing, enum trigger trigger, enum hold hold, int64_t due_ms)
{
    assert_int_equal(timing.trigger, trigger);
    assert_int_equal(timing.hold, hold);
    assert_int_equal(llround(timing.due_ms), due_ms);
}

static void each_hold_is_named(void **state)
{
    (void)state;
    struct observation seen = {.started_ms = 1000, .watched_since_ms = 2000};
    struct history history = {0};
    assert_timing(rule_timing(&hourly, &seen, &history, 0, 0), TRIGGER_BASELINE, HOLD_WARM_UP, 1000 + MINUTE);
    seen.has_snapshot = true;
    seen.snapshot_ms = history.attempted_ms = HOUR;
    assert_timing(rule_timing(&hourly, &seen, &history, 0, 0), TRIGGER_INTERVAL, HOLD_NONE, 2 * HOUR);
    assert_timing(rule_timing(&hourly, &seen, &history, TRIGGER_GROWTH, HOUR + 1), TRIGGER_GROWTH, HOLD_COOLDOWN,
                  HOUR + 10 * MINUTE);
    history.owed_pause_ms = 36000;
    assert_timing(rule_timing(&hourly, &seen, &history, 0, 0), TRIGGER_INTERVAL, HOLD_PAUSE_BUDGET, 3 * HOUR);
    history.failures = 4;
    assert_timing(rule_timing(&hourly, &seen, &history, 0, 0), TRIGGER_INTERVAL, HOLD_BACK_OFF, HOUR + 160 * MINUTE);
    history.failures = 5000;
    assert_timing(rule_timing(&hourly, &seen, &history, 0, 0), TRIGGER_INTERVAL, HOLD_BACK_OFF, 7 * HOUR);
}

static void jitter_also_spreads_what_is_overdue_but_hardly_delays_an_emergency(void **state)
{
    (void)state;
    struct observation seen = {.watched_since_ms = 9 * HOUR, .has_snapshot = true, .snapshot_ms = HOUR};
    struct history history = {.luck = 0.5};
    assert_timing(rule_timing(&hourly, &seen, &history, 0, 0), TRIGGER_INTERVAL, HOLD_NONE, 9 * HOUR + MINUTE / 2);
    assert_timing(rule_timing(&hourly, &seen, &history, TRIGGER_NEAR_LIMIT, 9 * HOUR), TRIGGER_NEAR_LIMIT, HOLD_NONE,
                  9 * HOUR + 2500);
}

/* Users collect too, whenever they like. By each of the rule's own collections, all of it has been earned back. */
static void pauses_never_pass_the_budget(void **state)
{
    (void)state;
    const struct rule eager = {.every_ms = 1000, .cooldown_ms = 1000, .jitter_ms = 100, .pause_budget = 0.005};
    struct observation seen = {.has_snapshot = true};
    struct history history = {0};
    double now_ms = 1, paused_ms = 0;
    for (int round = 0; round < 10000; round++) {
        if (random_below(3)) {
            now_ms = fmax(now_ms, rule_timing(&eager, &seen, &history, 0, 0).due_ms);
            assert_true(paused_ms <= now_ms * eager.pause_budget + 1e-3);
        }
        double pause_ms = (double)random_below(3000);
        seen.snapshot_ms = now_ms;
        now_ms += pause_ms;
        paused_ms += pause_ms;
        history.luck = (double)random_below(100) / 100;
        history_charge(&history, now_ms, pause_ms, eager.pause_budget);
    }
    assert_true(paused_ms > 0.95 * now_ms * eager.pause_budget);
}

static void growth_counts_from_the_last_snapshot(void **state)
{
    (void)state;
    const struct rule rule = {.growth = 0.25, .pause_budget = 1};
    struct observation seen = {.rss_bytes = 124 * MIB, .has_snapshot = true, .snapshot_rss_bytes = 100 * MIB};
    assert_int_equal(memory_trigger(&rule, &seen), TRIGGER_NONE);
    assert_true(isinf(rule_timing(&rule, &seen, &(struct history){0}, 0, 0).due_ms));
    seen.rss_bytes = 125 * MIB;
    assert_int_equal(memory_trigger(&rule, &seen), TRIGGER_GROWTH);
}

/* Whatever the limit, a growing process is caught by its share, and while a collection would still be allowed. */
static void near_the_limit_there_is_still_room(void **state)
{
    (void)state;
    const struct rule rule = {.near_limit = 0.8};
    for (int64_t limit = 128 * MIB; limit <= 16 * GIB; limit *= 2) {
        struct observation seen = {0};
        do {
            seen.rss_bytes = seen.anonymous_bytes += MIB;
            seen.headroom = (struct headroom){limit - seen.rss_bytes, limit, false};
        } while (!memory_trigger(&rule, &seen));
        assert_in_range(seen.rss_bytes, limit >= 8 * GIB ? limit * 8 / 10 : limit / 5, limit * 8 / 10 + MIB);
        struct circumstances given = {.runtime_major = 10,
                                      .anonymous_bytes = seen.anonymous_bytes,
                                      .headroom = seen.headroom,
                                      .worker_allowance_bytes = INT64_MAX,
                                      .free_disk_bytes = INT64_MAX,
                                      .max_pause_ms = INFINITY};
        struct error refusal;
        assert_succeeds(plan_collection(&given, &(struct plan){0}, &refusal), refusal);
        seen.has_snapshot = true;
        seen.snapshot_rss_bytes = seen.rss_bytes;
        assert_int_equal(memory_trigger(&rule, &seen), TRIGGER_NONE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_hold_is_named),
        cmocka_unit_test(jitter_also_spreads_what_is_overdue_but_hardly_delays_an_emergency),
        cmocka_unit_test(pauses_never_pass_the_budget),
        cmocka_unit_test(growth_counts_from_the_last_snapshot),
        cmocka_unit_test(near_the_limit_there_is_still_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
