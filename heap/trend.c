/* A leak raises the *floor*: the least that a holder has from a given time on. Whatever comes and goes stays above it.
 */
#include "heap/trend.h"

#include <math.h>
#include <sys/param.h>

#include "base/array.h"

/* A longer series is cut into WINDOWS, and each stands for its lowest point. */
#define MOST_POINTS 15
#define WINDOWS 8
#define FEWEST_RISES 3
#define GROWTH_OVER_DROP 5
#define MS_AN_HOUR 3.6e6

struct outline {
    size_t last; /* also the number of intervals */
    double time[MOST_POINTS], value[MOST_POINTS], floor[MOST_POINTS];
    double growth;
    double drop;                           /* the largest fall that the points may hide or show */
    size_t rises, last_rise, largest_rise; /* a rise is named by the point that it ends at */
    size_t last_gap, longest_gap;          /* in intervals, from one rise to the next */
    bool doubles, is_tail;
    bool is_long_tail; /* many snapshots, but not all: noise is no excuse for slowing, and a curve may look straight */
};

static double largest_drop(const int64_t *bytes, size_t count)
{
    int64_t peak = bytes[0], drop = 0;
    for (size_t i = 1; i < count; i++) {
        peak = MAX(peak, bytes[i]);
        drop = MAX(drop, peak - bytes[i]);
    }
    return (double)drop;
}

static double rise_to(const struct outline *outline, size_t point)
{
    return outline->floor[point] - outline->floor[point - 1];
}

static void find_rises(struct outline *outline)
{
    outline->largest_rise = 1;
    for (size_t point = 1; point <= outline->last; point++) {
        if (rise_to(outline, point) > rise_to(outline, outline->largest_rise))
            outline->largest_rise = point;
        if (rise_to(outline, point) <= outline->growth / 8 / (double)outline->last)
            continue;
        outline->last_gap = outline->rises++ ? point - outline->last_rise : 1;
        outline->longest_gap = MAX(outline->longest_gap, outline->last_gap);
        outline->last_rise = point;
        outline->doubles &= outline->floor[point] >= 1.8 * outline->floor[point - 1];
    }
    outline->doubles &= outline->rises >= 2;
}

static struct outline outline_from(const struct series *series, size_t first)
{
    size_t count = series->count - first, points = count <= MOST_POINTS ? count : WINDOWS;
    struct outline outline = {.last = points - 1,
                              .doubles = series->is_capacity,
                              .is_tail = first > 0,
                              .is_long_tail = first && points < count};
    int64_t lows[MOST_POINTS] = {0};
    for (size_t point = 0; point < points; point++) {
        size_t lowest = first + point * count / points;
        for (size_t at = lowest; at < first + (point + 1) * count / points; at++)
            if (series->bytes[at] < series->bytes[lowest])
                lowest = at;
        outline.time[point] = (double)(series->time_ms[lowest] - series->time_ms[first]);
        outline.floor[point] = outline.value[point] = (double)(lows[point] = series->bytes[lowest]);
    }
    for (size_t point = outline.last; point--;)
        outline.floor[point] = fmin(outline.floor[point], outline.floor[point + 1]);
    outline.growth = outline.floor[outline.last] - outline.floor[0];
    /* The lowest of n noisy values is off by about an nth of the noise. */
    outline.drop =
        fmax(largest_drop(lows, points), largest_drop(series->bytes + first, count) * (double)points / (double)count);
    find_rises(&outline);
    return outline;
}

/* Whether it has now stood still for longer than it used to. A snapshot taken just after another proves nothing. */
static bool has_stopped(const struct outline *outline)
{
    size_t still = outline->last - outline->last_rise;
    double end = outline->time[outline->last];
    return still >= (outline->doubles ? 2 * outline->last_gap : outline->longest_gap) &&
           end - outline->time[outline->last_rise] >= end / 8;
}

/* Growth may follow the clock, or the work done between snapshots, so it must have slowed by both measures. */
static bool is_slowing(const struct outline *outline)
{
    size_t last = outline->last, half = last / 2, from = last - half;
    /* The late part must last for more than a moment. */
    while (from && outline->time[last] - outline->time[from] < outline->time[last] / 8)
        from--;
    double early = outline->floor[half] - outline->floor[0], late = outline->floor[last] - outline->floor[from];
    double early_ms = outline->time[half] - outline->time[0], late_ms = outline->time[last] - outline->time[from];
    bool slows_every_time = true;
    for (size_t point = 2; point <= last; point++)
        slows_every_time &= rise_to(outline, point) < 0.95 * rise_to(outline, point - 1);
    double bar = slows_every_time && last >= FEWEST_RISES ? 0.85 : outline->is_long_tail ? 0.7 : 0.4;
    return !outline->doubles && late < bar * early && late * early_ms <= bar * early * late_ms;
}

/* A snapshot taken just after another adds an interval in which nothing had time to grow. */
static size_t rises_needed(const struct outline *outline)
{
    double brief_ms = outline->time[outline->last] / 4 / (double)outline->last;
    size_t intervals = 0;
    for (size_t point = 1; point <= outline->last; point++)
        intervals += outline->time[point] - outline->time[point - 1] >= brief_ms;
    return !outline->is_tail && intervals < FEWEST_RISES ? FEWEST_SNAPSHOTS - 1 : FEWEST_RISES;
}

static enum trend_shape shape_of(const struct outline *outline, double least_growth)
{
    if (outline->growth < least_growth)
        return TREND_FLAT;
    if (outline->growth < GROWTH_OVER_DROP * outline->drop)
        return TREND_SAWTOOTH;
    if (!outline->doubles && rise_to(outline, outline->largest_rise) > 0.8 * outline->growth)
        return outline->largest_rise == 1 ? TREND_AT_FIRST : TREND_STEP;
    if (has_stopped(outline))
        return TREND_LEVELLED;
    if (is_slowing(outline))
        return TREND_SLOWING;
    return outline->doubles || outline->rises >= rises_needed(outline) ? TREND_GROWING : TREND_STEP;
}

static int compare_doubles(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* The median slope between any two points (Theil and Sen), which a jump at the start does not move. */
static double bytes_per_hour(const struct outline *outline)
{
    double slopes[MOST_POINTS * MOST_POINTS / 2];
    size_t count = 0;
    for (size_t to = 1; to <= outline->last; to++)
        for (size_t from = 0; from < to; from++)
            if (outline->time[to] > outline->time[from])
                slopes[count++] =
                    (outline->value[to] - outline->value[from]) / (outline->time[to] - outline->time[from]);
    if (!count)
        return 0;
    qsort(slopes, count, sizeof *slopes, compare_doubles);
    double median = (slopes[(count - 1) / 2] + slopes[count / 2]) / 2;
    return MS_AN_HOUR * (median > 0 ? median : outline->growth / outline->time[outline->last]);
}

/* The end of any curve looks straight, and so does the last tooth of a saw. So a tail counts only if it outgrows every
 * fall, and either is most of the series or grows much faster than what came just before it. */
static bool tail_counts(const struct series *series, size_t first, const struct outline *tail)
{
    size_t length = series->count - 1 - first, before = MAX(length, first / 4);
    if (tail->growth < GROWTH_OVER_DROP * largest_drop(series->bytes, series->count))
        return false;
    return length >= first || tail->growth / (double)length >=
                                  2 * (double)(series->bytes[first] - series->bytes[first - before]) / (double)before;
}

static bool rises_and_falls(const struct series *series)
{
    int64_t low = series->bytes[0], rise = 0;
    for (size_t i = 1; i < series->count; i++) {
        low = MIN(low, series->bytes[i]);
        rise = MAX(rise, series->bytes[i] - low);
    }
    return rise >= series->least_growth && largest_drop(series->bytes, series->count) >= (double)series->least_growth;
}

/* Moves past a long flat beginning, which would lower the rate. */
static size_t start_of_growth(const struct series *series, size_t first, const struct outline *outline)
{
    size_t start = first;
    double noise = fmax(outline->growth / 1000, largest_drop(series->bytes + first, series->count - first));
    for (size_t at = first; at + FEWEST_RISES < series->count; at++)
        if ((double)series->bytes[at] <= outline->floor[0] + noise)
            start = at;
    return outline->doubles || start - first < (series->count - first) / 4 ? first : start;
}

struct trend trend_of(const struct series *series)
{
    if (series->count < FEWEST_SNAPSHOTS)
        return (struct trend){.shape = TREND_FLAT};
    enum trend_shape whole = TREND_FLAT;
    for (size_t first = 0; !first || first + FEWEST_RISES < series->count;
         first += MAX(1, (series->count - first) / 4)) {
        struct outline outline = outline_from(series, first);
        enum trend_shape shape = shape_of(&outline, (double)series->least_growth);
        if (shape == TREND_GROWING && (!first || tail_counts(series, first, &outline))) {
            first = start_of_growth(series, first, &outline);
            outline = outline_from(series, first);
            return (struct trend){TREND_GROWING, first, bytes_per_hour(&outline)};
        }
        if (!first)
            whole = largest_drop(series->bytes, series->count) > outline.growth ? TREND_SAWTOOTH : shape;
    }
    if (whole == TREND_FLAT || whole == TREND_SAWTOOTH)
        whole = rises_and_falls(series) ? TREND_SAWTOOTH : TREND_FLAT;
    return (struct trend){.shape = whole};
}
