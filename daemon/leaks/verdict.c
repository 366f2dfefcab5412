#include "daemon/leaks/verdict.h"

#include <math.h>
#include <sys/param.h>

#include "base/units.h"
#include "daemon/leaks/history.h"
#include "daemon/leaks/native_owners.h"
#include "heap/trend.h"
#include "store/lives.h"
#include "store/snapshots.h"

/* Less growth than this, or than a thousandth of the heap, is what the runtime's own pools and caches do. */
#define LEAST_GROWTH (256 * KIB)
/* Likewise for the code that the runtime compiles and the pages that the collector touches, or a tenth of it all. */
#define LEAST_NATIVE_GROWTH (16 * MIB)
/* A process that is still starting compiles and touches far more. */
#define LEAST_NATIVE_GROWTH_IN_START_UP (64 * MIB)
#define START_UP_MS (10 * 60 * 1000)
#define MOST_SUSPECTS 100
#define MOST_LARGEST 10

struct finding {
    const struct accumulation *accumulation;
    struct trend trend;
    int64_t bytes;
};

struct inquiry {
    struct store *reader;
    struct life life;
    int64_t *time_ms, *heap_bytes;
    struct history history;
    ARRAY(struct finding) findings;
    double bytes_per_hour; /* of all suspects */
    json_t *result;
};

static const struct moment *newest(const struct inquiry *inquiry)
{
    return &inquiry->life.items[inquiry->life.count - 1];
}

static struct trend managed_trend(const struct inquiry *inquiry, const int64_t *bytes, bool is_capacity)
{
    return trend_of(&(struct series){inquiry->life.count, inquiry->time_ms, bytes,
                                     MAX(LEAST_GROWTH, newest(inquiry)->bytes / 1000), is_capacity});
}

static json_t *series_json(const int64_t *values, size_t count)
{
    json_t *series = json_array();
    for (size_t at = 0; at < count; at++)
        json_array_append_new(series, json_integer(values[at]));
    return series;
}

/* Adds {series, bytes_per_hour, grown_bytes, intervals, intervals_grown, evidence}. */
static json_t *with_evidence(const struct inquiry *inquiry, json_t *object, const int64_t *bytes, struct trend trend)
{
    size_t last = inquiry->life.count - 1, grown = 0;
    for (size_t at = trend.first; at < last; at++)
        grown += bytes[at + 1] > bytes[at];
    json_object_set_new(object, "series", series_json(bytes, last + 1));
    json_object_set_new(object, "bytes_per_hour",
                        trend.bytes_per_hour > 0 ? json_integer(llround(trend.bytes_per_hour)) : json_null());
    json_set_int(object, "grown_bytes", bytes[last] - bytes[trend.first]);
    json_set_int(object, "intervals", (int64_t)(last - trend.first));
    json_set_int(object, "intervals_grown", (int64_t)grown);
    json_object_set_new(
        object, "evidence",
        json_sprintf("grew in %zu of %s%zu intervals, by %s in %s", grown, trend.first ? "the last " : "",
                     last - trend.first, format_size(bytes[last] - bytes[trend.first]).text,
                     format_duration((double)(inquiry->time_ms[last] - inquiry->time_ms[trend.first])).text));
    return object;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->trend.bytes_per_hour != b->trend.bytes_per_hour)
        return COMPARE(b->trend.bytes_per_hour, a->trend.bytes_per_hour);
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->accumulation, b->accumulation);
}

static void judge_accumulations(struct inquiry *inquiry)
{
    ARRAY_EACH(accumulation, &inquiry->history.growth.accumulations) {
        struct finding finding = {accumulation, .bytes = accumulation->bytes[inquiry->life.count - 1]};
        if (accumulation->anchor)
            finding.trend = managed_trend(inquiry, accumulation->bytes, !accumulation->multiplies);
        ARRAY_PUSH(&inquiry->findings, finding);
    }
    ARRAY_SORT(&inquiry->findings, compare_findings);
}

static void add_suspect(struct inquiry *inquiry, const struct accumulation *accumulation, struct trend trend)
{
    json_t *suspects = json_object_get(inquiry->result, "suspects");
    inquiry->bytes_per_hour += trend.bytes_per_hour;
    if (json_array_size(suspects) < MOST_SUSPECTS)
        json_array_append_new(
            suspects,
            with_evidence(inquiry, history_describe(inquiry->reader, &inquiry->history, accumulation, trend.first),
                          accumulation->bytes, trend));
}

/* A leak may be spread over holders of which none grows enough, or grows more than once. Or its shortest path may pass
 * from one holder to another and back, so that each rises and falls. Returns whether it found one. */
static bool suspect_the_rest(struct inquiry *inquiry, bool with_sawteeth)
{
    const struct growth *growth = &inquiry->history.growth;
    struct accumulation rest = {.bytes = xcalloc(inquiry->life.count, sizeof *rest.bytes)};
    bool *included = xcalloc(growth->accumulations.count, sizeof *included);
    ARRAY_EACH(finding, &inquiry->findings) {
        enum trend_shape shape = finding->trend.shape;
        if (shape != TREND_FLAT && shape != TREND_STEP && (shape != TREND_SAWTOOTH || !with_sawteeth))
            continue;
        included[finding->accumulation - growth->accumulations.items] = true;
        rest.retained += finding->accumulation->retained;
        for (size_t at = 0; at < inquiry->life.count; at++)
            rest.bytes[at] += finding->accumulation->bytes[at];
    }
    /* Warming up looks the same, and is the likelier cause of a small gain. */
    struct trend trend = trend_of(&(struct series){inquiry->life.count, inquiry->time_ms, rest.bytes,
                                                   MAX(8 * LEAST_GROWTH, newest(inquiry)->bytes / 50), false});
    if (trend.shape == TREND_GROWING) {
        add_suspect(inquiry, &rest, trend);
        json_t *suspect = json_array_get(json_object_get(inquiry->result, "suspects"), 0);
        json_object_set_new(suspect, "types", history_types(&inquiry->history, included, trend.first));
        json_set_text(suspect, "hint", "No one holder explains the growth. gcdump-cli diff lists those that grew.");
    }
    free(included);
    free(rest.bytes);
    return trend.shape == TREND_GROWING;
}

static bool is_in_start_up(const struct moment *moment)
{
    return moment->age_ms >= 0 && moment->age_ms < START_UP_MS;
}

static const char *shape_name(const struct inquiry *inquiry, enum trend_shape shape)
{
    switch (shape) {
    case TREND_AT_FIRST:
        return is_in_start_up(inquiry->life.items) ? "start-up" : "levelled";
    case TREND_LEVELLED:
        return "levelled";
    case TREND_SLOWING:
        return "slowing";
    case TREND_STEP:
        return "step";
    case TREND_SAWTOOTH:
        return "sawtooth";
    default:
        return NULL;
    }
}

static void report_findings(struct inquiry *inquiry)
{
    ARRAY_EACH(finding, &inquiry->findings) {
        const char *shape = shape_name(inquiry, finding->trend.shape);
        if (finding->trend.shape == TREND_GROWING)
            add_suspect(inquiry, finding->accumulation, finding->trend);
        if (!shape)
            continue;
        char *name = history_name(&inquiry->history, finding->accumulation);
        json_array_append_new(json_object_get(inquiry->result, "set_apart"),
                              json_pack("{so ss sI so}", "holder", json_text(name), "shape", shape, "held_bytes",
                                        (json_int_t)finding->bytes, "series",
                                        series_json(finding->accumulation->bytes, inquiry->life.count)));
        free(name);
    }
    if (!json_array_size(json_object_get(inquiry->result, "suspects")) && !suspect_the_rest(inquiry, false))
        suspect_the_rest(inquiry, true);
}

static void report_largest(struct inquiry *inquiry)
{
    json_t *largest = json_object_get(inquiry->result, "largest");
    ARRAY_EACH(finding, &inquiry->findings)
        if (finding->accumulation->anchor && json_array_size(largest) < MOST_LARGEST)
            json_array_append_new(largest,
                                  history_describe(inquiry->reader, &inquiry->history, finding->accumulation, 0));
}

static json_t *multiplying_owners(const struct inquiry *inquiry, size_t first)
{
    const struct moment *moments = inquiry->life.items;
    size_t last = inquiry->life.count - 1;
    return native_owners_multiplying(inquiry->reader, moments[first].snapshot, moments[(first + last) / 2].snapshot,
                                     moments[last].snapshot);
}

static json_t *native_hint(const struct inquiry *inquiry, size_t first, int64_t gain)
{
    json_t *owners = multiplying_owners(inquiry, first);
    if (owners)
        return owners;
    int64_t committed_gain =
        store_integer(inquiry->reader,
                      "SELECT b.committed_bytes_before - a.committed_bytes_before FROM ledger a, ledger b"
                      " WHERE a.snapshot = ? AND b.snapshot = ?",
                      SQL_INT(inquiry->life.items[first].snapshot), SQL_INT(newest(inquiry)->snapshot));
    if (committed_gain > gain / 2)
        return json_sprintf("The collector has committed %s more. Look for fragmentation or a large budget with "
                            "gcdump-cli gc.",
                            format_size(committed_gain).text);
    return json_string(
        "Look for native allocations that are never freed, and for wrappers that are never disposed of.");
}

static json_t *warm_up_note(int64_t gain)
{
    return json_sprintf("Memory outside the managed objects grew by %s, which is usual in a process's first minutes.",
                        format_size(gain).text);
}

/* Returns the rate at which memory outside the live objects grows, if managed growth does not explain it. */
static double report_native(struct inquiry *inquiry)
{
    size_t count = inquiry->life.count;
    int64_t *outside = xcalloc(count, sizeof *outside);
    bool is_known = true;
    for (size_t at = 0; at < count; at++) {
        is_known &= inquiry->life.items[at].anonymous_bytes > 0;
        outside[at] = MAX(inquiry->life.items[at].anonymous_bytes - inquiry->heap_bytes[at], 0);
    }
    struct trend trend = trend_of(&(struct series){
        count, inquiry->time_ms, outside, MAX(LEAST_NATIVE_GROWTH, newest(inquiry)->anonymous_bytes / 10), false});
    /* The collector keeps room in proportion to the heap. */
    int64_t managed_gain = inquiry->heap_bytes[count - 1] - inquiry->heap_bytes[trend.first];
    int64_t gain = outside[count - 1] - outside[trend.first];
    bool grows = is_known && trend.shape == TREND_GROWING && gain > 4 * managed_gain;
    json_t *to_watch = NULL;
    bool is_leak = grows && !(is_in_start_up(newest(inquiry)) && gain < LEAST_NATIVE_GROWTH_IN_START_UP);
    if (is_leak)
        json_object_set_new(inquiry->result, "native",
                            with_evidence(inquiry,
                                          json_pack("{sI so}", "bytes", (json_int_t)outside[count - 1], "hint",
                                                    native_hint(inquiry, trend.first, gain)),
                                          outside, trend));
    else if (!(to_watch = multiplying_owners(inquiry, 0)) && grows)
        to_watch = warm_up_note(gain);
    json_object_set_new(inquiry->result, "to_watch", to_watch ?: json_null());
    free(outside);
    return is_leak ? trend.bytes_per_hour : 0;
}

static void report_time_left(struct inquiry *inquiry, double bytes_per_hour)
{
    const struct moment *now = newest(inquiry);
    if (now->limit_bytes && now->resident_bytes && bytes_per_hour > 0)
        json_set_int(inquiry->result, "seconds_to_limit",
                     llround(3600 * (double)MAX(now->limit_bytes - now->resident_bytes, 0) / bytes_per_hour));
}

static void judge(struct inquiry *inquiry)
{
    judge_accumulations(inquiry);
    if (inquiry->life.count < FEWEST_SNAPSHOTS) {
        report_largest(inquiry);
        return;
    }
    report_findings(inquiry);
    report_time_left(inquiry, inquiry->bytes_per_hour + report_native(inquiry));
    json_set_text(inquiry->result, "verdict",
                  json_array_size(json_object_get(inquiry->result, "suspects")) ? "leak"
                  : json_has(inquiry->result, "native")                         ? "native"
                                                                                : "none");
}

static void inquire(struct inquiry *inquiry)
{
    size_t count = inquiry->life.count;
    int64_t *snapshots = xcalloc(3 * count, sizeof *snapshots);
    inquiry->time_ms = snapshots + count;
    inquiry->heap_bytes = snapshots + 2 * count;
    for (size_t at = 0; at < count; at++) {
        snapshots[at] = inquiry->life.items[at].snapshot;
        inquiry->time_ms[at] = inquiry->life.items[at].time_ms;
        inquiry->heap_bytes[at] = inquiry->life.items[at].bytes;
    }
    json_object_set_new(inquiry->result, "from", snapshot_json(inquiry->reader, snapshots[0]));
    json_set_int(inquiry->result, "span_ms", inquiry->time_ms[count - 1] - inquiry->time_ms[0]);
    json_object_set_new(inquiry->result, "heap_series", series_json(inquiry->heap_bytes, count));

    size_t skipped = count < FEWEST_SNAPSHOTS ? count - 1 : 0; /* the largest are those of the newest alone */
    if (history_load(inquiry->reader, snapshots + skipped, count - skipped, !newest(inquiry)->is_imported,
                     &inquiry->history)) {
        inquiry->life.items[0] = inquiry->life.items[skipped];
        inquiry->life.count -= skipped;
        judge(inquiry);
        history_free(&inquiry->history);
    }
    ARRAY_FREE(&inquiry->findings);
    free(snapshots);
}

json_t *verdict_of_life(struct store *reader, int64_t snapshot, int64_t since_ms)
{
    struct inquiry inquiry = {.reader = reader};
    life_load(reader, snapshot, since_ms, &inquiry.life);
    size_t usable = inquiry.life.count;
    inquiry.life.count = 0;
    for (size_t at = 0; at < usable; at++)
        if (inquiry.life.items[at].is_analysed)
            inquiry.life.items[inquiry.life.count++] = inquiry.life.items[at];
    inquiry.result =
        json_pack("{ss sI sI sn so? sn sn sn s[] s[] s[]}", "verdict", "too-few-snapshots", "snapshots",
                  (json_int_t)inquiry.life.count, "unanalysed", (json_int_t)(usable - inquiry.life.count), "from", "to",
                  snapshot_json(reader, inquiry.life.count ? newest(&inquiry)->snapshot : snapshot), "seconds_to_limit",
                  "native", "to_watch", "suspects", "set_apart", "largest");
    if (inquiry.life.count)
        inquire(&inquiry);
    ARRAY_FREE(&inquiry.life);
    if (!reader->failed)
        return inquiry.result;
    json_decref(inquiry.result);
    return NULL;
}
