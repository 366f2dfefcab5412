#include "daemon/worker/gc/summary.h"

#include <math.h>
#include <sys/param.h>

#include "daemon/worker/gc/collection_json.h"

/* .NET 10's sampler picks each allocated byte with a chance of one in this many. */
#define BYTES_A_SAMPLE 102400.0

static void on_collection(void *context, struct gc_collection *collection)
{
    struct gc_summary *summary = context;
    summary->lowest_number =
        summary->collections++ ? MIN(summary->lowest_number, collection->number) : collection->number;
    summary->highest_number = MAX(summary->highest_number, collection->number);
    gc_settings_add_collection(&summary->settings, collection);
    gc_evidence_add(&summary->evidence, collection);
    if (collection->generation <= GEN2)
        gc_count_add(&summary->by_generation[collection->generation], collection);
    if (collection->kind == KIND_BACKGROUND)
        gc_count_add(&summary->background, collection);
    if (collection->ours)
        gc_count_add(&summary->ours, collection);
    gc_add(&summary->allocated_bytes, collection->allocated_bytes);
    gc_add(&summary->promoted_bytes, gc_collection_promoted(collection));
    summary->allocated_in_ns += collection->allocated_in_ns;
    if (gc_collection_has_sizes(collection)) {
        gc_collection_release(summary->last);
        summary->last = gc_collection_retain(collection);
    }
    summary->collection(summary->context, collection);
}

static void on_pause(void *context, int64_t ns, bool ours)
{
    struct gc_summary *summary = context;
    if (!ours)
        ARRAY_PUSH(&summary->pauses_ns, ns);
}

void gc_summary_init(struct gc_summary *summary, void (*collection)(void *context, struct gc_collection *collection),
                     void *context)
{
    *summary = (struct gc_summary){.timeline.handler = {on_collection, on_pause, summary},
                                   .collection = collection,
                                   .context = context,
                                   .allocated_bytes = GC_UNKNOWN,
                                   .promoted_bytes = GC_UNKNOWN};
}

/* A tick stands for all the bytes since the last one, and a sample for as many objects as its chance implies. */
static void add_allocation(struct gc_summary *summary, const struct gc_event *event)
{
    uint64_t bytes = event->allocation.bytes != GC_UNKNOWN ? event->allocation.bytes : event->allocation.short_bytes;
    if (event->raw.kind == GC_ALLOCATION_SAMPLE) {
        double size = (double)MAX(MIN(event->allocation.object_bytes, (uint64_t)1 << 48), 1U);
        bytes = (uint64_t)(size / -expm1(-size / BYTES_A_SAMPLE));
    }
    struct tally_row *row = tally_row(&summary->allocations, event->type_name);
    row->events++;
    row->bytes += bytes;
    row->large_bytes += event->allocation.kind == ALLOCATION_LARGE ? bytes : 0;
}

static void begin_stream(struct gc_summary *summary, const struct gc_event *event)
{
    if (!summary->has_begun)
        summary->start_wall_ms = (int64_t)event->stream.wall_ms;
    else if (!summary->is_in_gap)
        ARRAY_PUSH(&summary->gaps, (struct gc_gap){summary->end_ns, event->raw.ns});
    else if (summary->gaps.count)
        summary->gaps.items[summary->gaps.count - 1].to_ns = event->raw.ns;
    summary->has_begun = true;
    summary->is_in_gap = event->stream.of_snapshot;
    summary->end_ns = event->raw.ns;
}

bool gc_summary_add(struct gc_summary *summary, const struct gc_raw_event *raw, struct gc_event *event)
{
    if (!gc_event_decode(raw, event)) {
        summary->unreadable_events++;
        return false;
    }
    if (raw->kind == GC_STREAM_BEGIN) {
        begin_stream(summary, event);
    } else if (raw->ns > summary->end_ns) {
        summary->watched_ns += raw->ns - summary->end_ns;
        summary->end_ns = raw->ns;
    }
    if (gc_is_allocation(raw->kind)) {
        add_allocation(summary, event);
    } else if (raw->kind == GC_PINNED_OBJECT) {
        struct tally_row *row = tally_row(&summary->pins, event->type_name);
        row->events++;
        row->bytes += event->pin.bytes;
    } else if (raw->kind == GC_SETTINGS) {
        summary->settings.rundown = *event;
    } else if (raw->kind == GC_EVENTS_LOST) {
        summary->lost_events += event->stream.count;
    } else if (raw->kind == GC_STREAM_END) {
        summary->is_cut |= event->stream.cut;
        if (summary->is_in_gap && summary->gaps.count)
            summary->gaps.items[summary->gaps.count - 1].to_ns = raw->ns;
    }
    gc_timeline_add(&summary->timeline, event);
    return true;
}

static int compare_ns(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* By nearest rank, so that each is a pause that happened. */
static json_t *percentile_json(const struct gc_summary *summary, size_t percent)
{
    size_t count = summary->pauses_ns.count;
    return count ? gc_ms_json(summary->pauses_ns.items[(count * percent + 99) / 100 - 1]) : json_null();
}

static json_t *count_json(struct gc_count count)
{
    return json_pack("{sI so}", "collections", (json_int_t)count.collections, "pause_ms", gc_ms_json(count.pause_ns));
}

static json_t *totals_json(struct gc_summary *summary)
{
    ARRAY_SORT(&summary->pauses_ns, compare_ns);
    double paused_ns = 0, allocating_s = (double)summary->allocated_in_ns / 1e9;
    ARRAY_EACH(ns, &summary->pauses_ns)
        paused_ns += (double)*ns;
    uint64_t numbered = summary->collections ? summary->highest_number - summary->lowest_number + 1 : 0;
    bool has_rate = allocating_s > 0 && summary->allocated_bytes != GC_UNKNOWN;
    /* clang-format off */
    return json_pack("{sI so sI so so so so so sI sf so so so so sf so so so so sI sI sI sb}",
        "start_ms", (json_int_t)summary->start_wall_ms,
        "duration_ms", gc_ms_json(summary->end_ns),
        "collections", (json_int_t)summary->collections,
        "gen0", count_json(summary->by_generation[GEN0]),
        "gen1", count_json(summary->by_generation[GEN1]),
        "gen2", count_json(summary->by_generation[GEN2]),
        "background", count_json(summary->background),
        "ours", count_json(summary->ours),
        "pauses", (json_int_t)summary->pauses_ns.count,
        "pause_ms", round(paused_ns / 1e3) / 1e3,
        "pause_p50_ms", percentile_json(summary, 50),
        "pause_p90_ms", percentile_json(summary, 90),
        "pause_p99_ms", percentile_json(summary, 99),
        "pause_max_ms", percentile_json(summary, 100),
        "paused_percent", summary->watched_ns ? round(1e4 * paused_ns / (double)summary->watched_ns) / 100 : 0,
        "allocated_bytes", gc_figure_json(summary->allocated_bytes),
        "allocated_in_ms", gc_ms_json(summary->allocated_in_ns),
        "allocated_bytes_per_second",
            has_rate ? json_integer(llround((double)summary->allocated_bytes / allocating_s)) : json_null(),
        "promoted_bytes", gc_figure_json(summary->promoted_bytes),
        "unrecorded_collections", (json_int_t)(numbered - MIN(numbered, summary->collections)),
        "lost_events", (json_int_t)summary->lost_events,
        "unreadable_events", (json_int_t)summary->unreadable_events,
        "cut", summary->is_cut);
    /* clang-format on */
}

static json_t *allocations_json(struct tally *tally)
{
    json_t *rows = json_array();
    tally_sort(tally);
    ARRAY_EACH(row, &tally->rows)
        json_array_append_new(rows, json_pack("{so sI sI sI sb}", "name", json_text(row->name), "bytes",
                                              (json_int_t)row->bytes, "large_bytes", (json_int_t)row->large_bytes,
                                              "samples", (json_int_t)row->events, "sampled", true));
    return rows;
}

static json_t *pins_json(struct tally *tally)
{
    json_t *rows = tally->rows.count ? json_array() : json_null();
    tally_sort(tally);
    ARRAY_EACH(row, &tally->rows)
        json_array_append_new(rows, json_pack("{so sI sI}", "name", json_text(row->name), "pins",
                                              (json_int_t)row->events, "bytes", (json_int_t)row->bytes));
    return rows;
}

json_t *gc_summary_finish(struct gc_summary *summary)
{
    gc_timeline_end_stream(&summary->timeline);
    json_t *totals = totals_json(summary), *gaps = json_array();
    ARRAY_EACH(gap, &summary->gaps)
        json_array_append_new(
            gaps, json_pack("{so so}", "from_ms", gc_ms_json(gap->from_ns), "to_ms", gc_ms_json(gap->to_ns)));
    /* clang-format off */
    return json_pack("{so so so so so so so}",
        "settings", gc_settings_json(&summary->settings),
        "summary", totals,
        "generations", summary->last ? gc_collection_generations_json(summary->last) : json_array(),
        "findings", gc_findings_json(&summary->evidence, summary->last, json_number_at(totals, "paused_percent")),
        "gaps", gaps,
        "allocations", allocations_json(&summary->allocations),
        "pinned_types", pins_json(&summary->pins));
    /* clang-format on */
}

void gc_summary_free(struct gc_summary *summary)
{
    gc_timeline_free(&summary->timeline);
    gc_collection_release(summary->last);
    ARRAY_FREE(&summary->pauses_ns);
    ARRAY_FREE(&summary->gaps);
    tally_free(&summary->allocations);
    tally_free(&summary->pins);
}
