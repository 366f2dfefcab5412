/* Adds two things to a snapshot's facts, from the GC events that its stream carries anyway: "ledger" (store/ledger.h),
 * and "gc_events", {start_ticks, log}, which fills the gap in a recording that stood aside for the snapshot. */
#include "daemon/worker/collect_job.h"
#include "daemon/worker/gc/census.h"
#include "daemon/worker/gc/collection_json.h"
#include "daemon/worker/gc/settings.h"
#include "daemon/worker/gc/timeline.h"
#include "proto/gc_stream.h"

/* A snapshot's own stream has a few kilobytes. An imported trace may have any amount. */
#define LONGEST_LOG_FOR_RECORDING (1U << 20)

static struct gc_log_writer log_writer;
static struct gc_stream stream = {.sink = gc_log_add, .context = &log_writer, .of_snapshot = true};
static struct gc_settings settings;
static struct census census;
static bool takes_census;
static uint64_t census_walk_ticks;

static void begin(const json_t *options)
{
    takes_census = json_bool_at(options, "generations");
}

static void count_nodes(const struct heap_stream *heap, const struct trace_event *event)
{
    struct bulk bulk;
    struct error ignored;
    if (heap->state != WALK_OPEN || heap->walk_thread != event->capture_thread || heap->walk.has_gap ||
        !read_bulk(event, &bulk, &ignored))
        return;
    if (census_walk_ticks != heap->walk_ticks)
        census_free(&census);
    census_walk_ticks = heap->walk_ticks;
    for (uint32_t i = 0; i < bulk.count; i++) {
        struct bulk_node node = bulk_node(&bulk, i);
        census_add_object(&census, node.address, node.size, index_map_get(&heap->walk.types.types_by_id, node.type_id));
    }
}

static void observe(const struct heap_stream *heap, const struct trace_event *event, enum stream_role role)
{
    struct gc_event decoded;
    struct error ignored;
    if (event->provider == PROVIDER_RUNDOWN && gc_event_from_trace(event, &decoded))
        settings.rundown = decoded;
    if (role != STREAM_HEAP)
        return;
    if (takes_census && event->provider == PROVIDER_RUNTIME && event->id == EVENT_BULK_NODE)
        count_nodes(heap, event);
    gc_stream_handler(&stream).event(&stream, event, &ignored);
}

struct search {
    int64_t walk_ns;
    bool walk_has_ended;
    struct gc_timeline timeline;
    struct gc_collection *walked;
};

static void consider_collection(void *context, struct gc_collection *collection)
{
    struct search *search = context;
    gc_settings_add_collection(&settings, collection);
    if (!search->walked && collection->kind != KIND_BACKGROUND && collection->has_ended &&
        collection->start_ns <= search->walk_ns && search->walk_ns <= collection->end_ns)
        search->walked = gc_collection_retain(collection);
}

/* The ranges between the walk and the end of its collection are those that fit its objects. */
static void consider_event(void *context, const struct gc_raw_event *raw)
{
    struct search *search = context;
    struct gc_event event;
    if (!gc_event_decode(raw, &event))
        return;
    gc_timeline_add(&search->timeline, &event);
    if (raw->ns < search->walk_ns || search->walk_has_ended)
        return;
    search->walk_has_ended = raw->kind == GC_END;
    if (raw->kind == GC_GENERATION_RANGE && takes_census && event.range.generation < MOST_GENERATIONS)
        ARRAY_PUSH(&census.ranges, (struct generation_range){event.range.generation, event.range.address,
                                                             event.range.used_bytes, event.range.reserved_bytes});
}

static void add_census(const struct heap_stream *heap, json_t *ledger)
{
    json_t *totals = census_totals_json(&census, (uint32_t)heap->walk.types.types.count, MOST_GENERATIONS);
    if (json_int_at(json_array_get(totals, json_array_size(totals) - 1), "generation") == MOST_GENERATIONS)
        json_array_append_new(json_object_get(ledger, "generations"),
                              json_pack("{si ss}", "generation", MOST_GENERATIONS, "name", "frozen"));
    json_t *ranges = json_array();
    ARRAY_EACH(range, &census.ranges)
        json_array_append_new(ranges, json_pack("{sI sI sI sI}", "generation", (json_int_t)range->generation, "address",
                                                (json_int_t)range->address, "used_bytes", (json_int_t)range->used_bytes,
                                                "reserved_bytes", (json_int_t)range->reserved_bytes));
    json_object_set_new(ledger, "totals", totals);
    json_object_set_new(ledger, "ranges", ranges);
}

static json_t *ledger_of(const struct gc_collection *collection)
{
    json_t *generations = json_array();
    for (size_t i = 0, count = gc_collection_generation_count(collection); i < count; i++) {
        struct gc_generation generation = gc_collection_generation(collection, i);
        json_array_append_new(generations, json_pack("{sI so so so}", "generation", (json_int_t)i, "name",
                                                     gc_word_json(WORDS_GENERATION, i), "bytes",
                                                     gc_figure_json(generation.bytes[AFTER]), "free_bytes",
                                                     gc_figure_json(generation.free_bytes[AFTER])));
    }
    struct gc_generation total = gc_collection_total(collection);
    /* clang-format off */
    return json_pack("{sI so so so so so so so so so so so}",
        "collection", (json_int_t)collection->number,
        "heap_bytes_before", gc_figure_json(total.bytes[BEFORE]),
        "heap_bytes", gc_figure_json(total.bytes[AFTER]),
        "free_bytes", gc_figure_json(total.free_bytes[AFTER]),
        "committed_bytes_before", gc_figure_json(collection->committed_bytes[BEFORE]),
        "committed_bytes", gc_figure_json(collection->committed_bytes[AFTER]),
        "pinned_objects", gc_figure_json(collection->stats.stats.pinned_objects),
        "handles", gc_figure_json(collection->stats.stats.handles),
        "sync_blocks", gc_figure_json(collection->stats.stats.sync_blocks),
        "finalizable_objects", gc_figure_json(collection->stats.stats.finalizable_objects),
        "settings", gc_settings_json(&settings),
        "generations", generations);
    /* clang-format on */
}

static void finish(const struct heap_stream *heap, const json_t *options, json_t *facts)
{
    (void)options;
    gc_stream_close(&stream, NULL);
    gc_log_pack(&log_writer);
    struct cursor log = cursor_over(log_writer.frames.items, log_writer.frames.count);
    struct search search = {.walk_ns = gc_stream_ns(&stream, heap->walk_ticks),
                            .timeline.handler = {consider_collection, .context = &search}};
    struct error ignored;
    gc_log_replay(log, consider_event, &search, &ignored);
    if (search.walked) {
        json_t *ledger = ledger_of(search.walked);
        if (census.ranges.count)
            add_census(heap, ledger);
        json_object_set_new(facts, "ledger", ledger);
    }
    if (log.left <= LONGEST_LOG_FOR_RECORDING)
        json_object_set_new(
            facts, "gc_events",
            json_pack("{sI so}", "start_ticks", (json_int_t)stream.clock.start_ticks, "log", gc_log_to_json(log)));
    gc_collection_release(search.walked);
    gc_timeline_free(&search.timeline);
}

static const struct collect_observer ledger_observer = {.begin = begin, .event = observe, .finish = finish};
REGISTER_COLLECT_OBSERVER(ledger_observer);
