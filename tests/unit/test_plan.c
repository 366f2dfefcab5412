/* Predictions, recipes and refusals. */
#include "tests/unit/support.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "daemon/collect/plan.h"

static struct plan plan;
static struct error refusal;

static struct circumstances roomy(int runtime_major, int64_t anonymous_bytes)
{
    return (struct circumstances){.runtime_major = runtime_major,
                                  .anonymous_bytes = anonymous_bytes,
                                  .headroom.free_bytes = 64 * GIB,
                                  .worker_allowance_bytes = 64 * GIB,
                                  .free_disk_bytes = 64 * GIB,
                                  .max_pause_ms = DEFAULT_MAX_PAUSE_MS};
}

/* Ten million objects of 40 bytes, in 500 MB. */
static void add_precedent(struct circumstances *given, double walk_ms)
{
    given->precedents[given->precedent_count++] = (struct precedent){.objects = 10000000,
                                                                     .references = 15000000,
                                                                     .bytes = 400000000,
                                                                     .anonymous_bytes = 500000000,
                                                                     .walks = 1,
                                                                     .walk_ms = walk_ms,
                                                                     .pause_ms = walk_ms};
}

static void expect_pause(struct circumstances given, double pause_ms)
{
    assert_succeeds(plan_collection(&given, &plan, &refusal), refusal);
    if (fabs(plan.pause_ms - pause_ms) > 1)
        fail_msg("%.1f ms were predicted, and not %.1f", plan.pause_ms, pause_ms);
}

static void expect_refusal(struct circumstances given, const char *figure, const char *way_forward)
{
    require(!plan_collection(&given, &plan, &refusal) && refusal.outcome == OUTCOME_REFUSED);
    assert_contains(refusal.message, figure);
    assert_contains(refusal.message, way_forward);
}

static enum recipe recipe_for(struct circumstances given)
{
    assert_succeeds(plan_collection(&given, &plan, &refusal), refusal);
    return plan.recipe;
}

static void the_pause_follows_earlier_snapshots_and_the_growth_since(void **state)
{
    (void)state;
    struct circumstances given = roomy(10, 500000000);
    add_precedent(&given, 700);
    expect_pause(given, 700);
    given.anonymous_bytes = 900000000;
    expect_pause(given, 1400);
    given.anonymous_bytes = 450000000;
    expect_pause(given, 700);
    given.anonymous_bytes = 250000000;
    expect_pause(given, 350);
    given.anonymous_bytes = 0;
    expect_pause(given, 700);
    add_precedent(&given, 900);
    expect_pause(given, 800);
    add_precedent(&given, 5000);
    expect_pause(given, 900);
}

static void before_dotnet_10_the_second_pause_counts_too(void **state)
{
    (void)state;
    struct circumstances given = roomy(10, GIB);
    recipe_for(given);
    given.runtime_major = 8;
    expect_pause(given, 2 * plan.pause_ms);
    given.anonymous_bytes = 500000000;
    add_precedent(&given, 700);
    given.precedents[0].pause_ms = 1200;
    expect_pause(given, 1200);
}

static void one_session_is_used_only_where_it_is_safe(void **state)
{
    (void)state;
    assert_int_equal(recipe_for(roomy(3, GIB)), RECIPE_SINGLE);
    assert_int_equal(recipe_for(roomy(10, 50 * MIB)), RECIPE_STREAMED);
    assert_int_equal(recipe_for(roomy(8, GIB)), RECIPE_STREAMED);
    assert_int_equal(recipe_for(roomy(8, 0)), RECIPE_STREAMED);
    require(plan.is_blind);
    struct circumstances small = roomy(8, 50 * MIB), busy = small, tight = small, native = roomy(10, 400 * MIB);
    busy.is_busy = native.walks_every_collection = true;
    tight.headroom.free_bytes = 180 * MIB;
    assert_int_equal(recipe_for(small), RECIPE_SINGLE);
    assert_int_equal(recipe_for(busy), RECIPE_STREAMED);
    assert_int_equal(recipe_for(tight), RECIPE_STREAMED);
    assert_int_equal(recipe_for(native), RECIPE_SINGLE);
    require(plan.extra_bytes > 400 * MIB);
}

static void each_refusal_has_its_figures_and_a_way_forward(void **state)
{
    (void)state;
    struct circumstances usual = roomy(10, 500000000);
    add_precedent(&usual, 4000);
    struct circumstances slow = usual, tight = usual, cramped = usual, full = usual, native = usual;
    slow.max_pause_ms = 3000;
    expect_refusal(slow, format_duration(4000).text, "--max-pause 6s");
    tight.headroom = (struct headroom){.free_bytes = 200 * MIB, .limit_bytes = GIB};
    expect_refusal(tight, format_size(200 * MIB).text, "raise its memory limit");
    cramped.worker_allowance_bytes = 100 * MIB;
    expect_refusal(cramped, format_size(100 * MIB).text, "--types-only");
    full.free_disk_bytes = 20 * MIB;
    expect_refusal(full, format_size(20 * MIB).text, "--types-only");
    native.walks_every_collection = native.is_busy = true;
    expect_refusal(native, format_size(GIB).text, "--force");

    cramped.types_only = full.types_only = slow.force = tight.force = true;
    expect_pause(cramped, 4000);
    expect_pause(full, 4000);
    expect_pause(slow, 4000);
    expect_pause(tight, 4000);
}

static int64_t random_size(void)
{
    return (int64_t)random_below((uint64_t)1 << random_below(38));
}

static void no_plan_passes_a_budget(void **state)
{
    (void)state;
    unsigned allowed = 0;
    for (int round = 0; round < 100000; round++) {
        struct circumstances given = roomy(3 + (int)random_below(9), random_size());
        given.headroom = (struct headroom){random_size(), random_size(), random_below(2)};
        given.is_busy = random_below(2);
        given.is_limit_unknown = !random_below(8);
        given.walks_every_collection = !random_below(8);
        given.force = random_below(2);
        for (uint64_t left = random_below(MOST_PRECEDENTS + 1); left; left--) {
            int64_t objects = random_size() / 32;
            double walk_ms = (double)random_below(5000);
            given.precedents[given.precedent_count++] = (struct precedent){(enum recipe)random_below(2),
                                                                           objects,
                                                                           random_size() / 16,
                                                                           24 * objects + random_size(),
                                                                           random_size(),
                                                                           (int)random_below(4),
                                                                           walk_ms,
                                                                           walk_ms + (double)random_below(5000)};
        }
        if (!plan_collection(&given, &plan, &refusal))
            continue;
        allowed++;
        require(plan.buffer_mib && plan.buffer_mib * MIB < given.headroom.free_bytes / 2);
        require(plan.pause_ms >= 0 && plan.extra_bytes >= 0 && isfinite(plan.pause_ms));
        require(given.force || (plan.pause_ms <= given.max_pause_ms && plan.extra_bytes <= plan.buffer_mib * MIB));
    }
    require(allowed > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pause_follows_earlier_snapshots_and_the_growth_since),
        cmocka_unit_test(before_dotnet_10_the_second_pause_counts_too),
        cmocka_unit_test(one_session_is_used_only_where_it_is_safe),
        cmocka_unit_test(each_refusal_has_its_figures_and_a_way_forward),
        cmocka_unit_test(no_plan_passes_a_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
