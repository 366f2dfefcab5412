#include "tests/unit/support.h"

#include <math.h>

#include "base/units.h"
#include "heap/trend.h"

#define LONGEST 500
#define HOUR_MS 3600000

/* `mebibytes` are an hour apart, unless `hours` says when. */
static struct trend trend(const double *mebibytes, const double *hours, size_t count, bool is_capacity)
{
    int64_t time_ms[LONGEST], bytes[LONGEST];
    for (size_t at = 0; at < count; at++) {
        time_ms[at] = llround((hours ? hours[at] : (double)at) * HOUR_MS);
        bytes[at] = llround(mebibytes[at] * MIB);
    }
    return trend_of(&(struct series){count, time_ms, bytes, MIB / 4, is_capacity});
}

#define LIST(...)                                                                                                      \
    (const double[])                                                                                                   \
    {                                                                                                                  \
        __VA_ARGS__                                                                                                    \
    }
#define TREND(is_capacity, ...) trend(LIST(__VA_ARGS__), NULL, COUNT_OF((LIST(__VA_ARGS__))), is_capacity)
#define assert_shape(expected, ...) assert_int_equal(TREND(false, __VA_ARGS__).shape, expected)

static void assert_rate(struct trend found, double mebibytes_an_hour, double tolerance)
{
    assert_int_equal(found.shape, TREND_GROWING);
    assert_float_equal(found.bytes_per_hour / MIB, mebibytes_an_hour, tolerance);
}

static void short_series_have_their_shapes(void **state)
{
    (void)state;
    assert_shape(TREND_GROWING, 1, 2, 3);
    assert_shape(TREND_GROWING, 1, 2, 2, 3, 3, 4, 4);
    assert_shape(TREND_GROWING, 1, 3, 5, 4, 6, 8);
    assert_shape(TREND_GROWING, 1, 2, 4, 8, 16, 32);
    assert_shape(TREND_FLAT, 1, 9);
    assert_shape(TREND_FLAT, 5, 5.01, 5.02, 5.03, 5.04, 5.05);
    assert_shape(TREND_FLAT, 9, 7, 5, 3, 2, 1);
    assert_shape(TREND_LEVELLED, 2, 4, 6, 6, 6, 6);
    assert_shape(TREND_LEVELLED, 2, 4, 6, 8, 10, 10);
    assert_shape(TREND_SLOWING, 0, 8, 13, 16, 18, 19.2);
    assert_shape(TREND_AT_FIRST, 1, 20, 20, 20, 20, 20);
    assert_shape(TREND_STEP, 1, 1, 1, 20, 20, 20);
    assert_shape(TREND_STEP, 1, 1, 1, 1, 1, 20);
    assert_shape(TREND_SAWTOOTH, 1, 2, 3, 1, 2, 3);
    assert_shape(TREND_SAWTOOTH, 5, 1, 2, 3, 4, 5);
    assert_shape(TREND_SAWTOOTH, 1, 2, 3, 4, 5, 1);
}

static void the_rate_is_that_of_the_leak_alone(void **state)
{
    (void)state;
    assert_rate(TREND(false, 1, 3, 5, 7, 9, 11), 2, 1e-6);
    assert_rate(TREND(false, 1, 50, 51, 52, 53, 54), 1, 1e-6);
    assert_rate(TREND(false, 4, 4, 4, 4, 7, 10, 13), 3, 1e-6);
    assert_rate(trend(LIST(0, 1, 5, 6, 20, 20.01), LIST(0, 1, 5, 6, 20, 20.01), 6, false), 1, 1e-6);
    struct trend timeless = trend(LIST(1, 2, 3, 4), LIST(0, 0, 0, 0), 4, false);
    assert_rate(timeless, 0, 1e-6);
}

static void a_snapshot_just_after_another_hides_no_leak(void **state)
{
    (void)state;
    assert_rate(trend(LIST(1, 1.01, 2, 3), LIST(0, 0.01, 1, 2), 4, false), 1, 1e-6);
    assert_rate(trend(LIST(1, 2, 3, 3), LIST(0, 1, 2, 2), 4, false), 1, 1e-6);
    assert_int_equal(trend(LIST(1, 1, 3, 3), LIST(0, 0.01, 1, 1.01), 4, false).shape, TREND_STEP);
    assert_shape(TREND_STEP, 1, 1, 2, 3);
    assert_int_equal(trend(LIST(0, 8, 13, 16, 18, 18, 18, 18), LIST(0, 1, 2, 3, 4, 4, 4, 4), 8, false).shape,
                     TREND_SLOWING);
}

static void an_array_leaks_by_doubling(void **state)
{
    (void)state;
    assert_int_equal(TREND(true, 1, 2, 4, 4, 8, 8).shape, TREND_GROWING);
    assert_int_equal(TREND(true, 1, 2, 4, 4, 8, 8, 8, 8).shape, TREND_GROWING);
    assert_int_equal(TREND(true, 1, 2, 4, 4, 4, 4).shape, TREND_LEVELLED);
}

static double noise(double most)
{
    return most * (double)random_below(1000) / 1000;
}

static void long_series_are_judged_through_noise(void **state)
{
    (void)state;
    double values[LONGEST];
    for (int round = 0; round < 200; round++) {
        size_t count = 100 + random_below(LONGEST - 100), period = 3 + random_below(count / 3);
        for (size_t at = 0; at < count; at++)
            values[at] = (double)at + noise(20);
        assert_rate(trend(values, NULL, count, false), 1, 0.2);
        for (size_t at = 0; at < count; at++)
            values[at] = 100 + fmax((double)at - 0.8 * (double)count, 0) + noise(1);
        assert_rate(trend(values, NULL, count, false), 1, 0.2);
        for (size_t at = 0; at < count; at++)
            values[at] = (double)(at % period) + noise(1);
        assert_int_equal(trend(values, NULL, count, false).shape, TREND_SAWTOOTH);
        for (size_t at = 0; at < count; at++)
            values[at] = fmin((double)at, 0.6 * (double)count) + noise(2);
        assert_int_equal(trend(values, NULL, count, false).shape, TREND_LEVELLED);
        for (size_t at = 0; at < count; at++)
            values[at] = 500 * (1 - exp(-3.0 * (double)at / (double)count)) + noise(1);
        assert_int_equal(trend(values, NULL, count, false).shape, TREND_SLOWING);
    }
}

/* Six random values are in order once in 720 times, so some false alarms cannot be avoided. */
static void noise_is_seldom_a_leak_and_an_uneven_leak_is_seldom_missed(void **state)
{
    (void)state;
    enum {
        ROUNDS = 10000
    };
    int false_alarms = 0, misses = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double values[6], leaked[6];
        for (size_t at = 0; at < 6; at++) {
            values[at] = noise(100);
            leaked[at] = (at ? leaked[at - 1] : 0) + 5 + noise(10);
        }
        false_alarms += trend(values, NULL, 6, false).shape == TREND_GROWING;
        misses += trend(leaked, NULL, 6, false).shape != TREND_GROWING;
    }
    print_message("in %d series of six: %d false alarms, %d misses\n", ROUNDS, false_alarms, misses);
    assert_in_range(false_alarms, 0, ROUNDS / 50);
    assert_in_range(misses, 0, ROUNDS / 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_series_have_their_shapes),
        cmocka_unit_test(the_rate_is_that_of_the_leak_alone),
        cmocka_unit_test(a_snapshot_just_after_another_hides_no_leak),
        cmocka_unit_test(an_array_leaks_by_doubling),
        cmocka_unit_test(long_series_are_judged_through_noise),
        cmocka_unit_test(noise_is_seldom_a_leak_and_an_uneven_leak_is_seldom_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
