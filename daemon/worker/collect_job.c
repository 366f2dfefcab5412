#include "daemon/worker/collect_job.h"

#include <poll.h>

#include "base/clock.h"
#include "daemon/worker/trace_input.h"

#define MOST_STREAMS 4
#define OBJECTS_A_REPORT 500000

REGISTRY(collect_observers, const struct collect_observer);

struct stream {
    enum stream_role role;
    struct trace_input input;
    struct collection_reader *reader;
};

/* What the daemon hears of whenever it changes. */
struct sighting {
    bool streaming, background_gc, kept;
    unsigned wasted_walks, pauses_ended;
    uint64_t objects;
    double heap_ended_ms;
};

struct collection_reader {
    struct heap_stream heap;
    struct pause_ledger trigger_pauses;
    struct stream streams[MOST_STREAMS];
    size_t stream_count;
    bool has_last_stream, heap_was_cut;
    uint64_t background_seen_ticks, full_ended_ticks;
    struct sighting seen, reported;
};

static void watch_collections(struct collection_reader *reader, const struct trace_event *event)
{
    struct gc_mark mark = read_gc_mark(event);
    if ((mark.background || mark.during_background) && event->ticks > reader->background_seen_ticks)
        reader->background_seen_ticks = event->ticks;
    if (mark.kind == GC_END && mark.full && event->ticks > reader->full_ended_ticks)
        reader->full_ended_ticks = event->ticks;
    reader->seen.background_gc = reader->background_seen_ticks > reader->full_ended_ticks;
    reader->seen.pauses_ended += mark.kind == GC_RESTART_END && reader->heap.walks_begun;
}

static bool on_event(void *context, const struct trace_event *event, struct error *error)
{
    struct stream *stream = context;
    struct collection_reader *reader = stream->reader;
    if (stream->role == STREAM_TRIGGER) {
        pause_ledger_watch(&reader->trigger_pauses, event);
        return true;
    }
    reader->seen.streaming |= stream->role == STREAM_HEAP;
    watch_collections(reader, event);
    if (!(stream->role == STREAM_HEAP ? heap_stream_event(&reader->heap, event, error)
                                      : read_type_event(event, &reader->heap.described, error)))
        return false;
    REGISTRY_EACH(observer, collect_observers)
        if ((*observer)->event)
            (*observer)->event(&reader->heap, event, stream->role);
    return true;
}

static struct pause_totals sum_pauses(struct collection_reader *reader)
{
    struct pause_totals totals = pause_ledger_sum(&reader->heap.pauses);
    if (reader->heap_was_cut)
        pause_ledger_sum_unseen(&reader->trigger_pauses, &totals);
    return totals;
}

static void report(struct collection_reader *reader)
{
    struct sighting seen = reader->reported = reader->seen;
    job_send(json_pack("{sb si sb sb sb si sI sf sf}", "heap_ended", seen.heap_ended_ms > 0 && !reader->heap_was_cut,
                       "walks", (int)reader->heap.walks_begun, "streaming", seen.streaming, "background_gc",
                       seen.background_gc, "kept", seen.kept, "wasted_walks", (int)seen.wasted_walks, "objects",
                       (json_int_t)reader->heap.walk.objects, "pause_ms", sum_pauses(reader).total_ms, "heap_ended_ms",
                       seen.heap_ended_ms),
             NULL, 0);
}

static void report_changes(struct collection_reader *reader)
{
    struct sighting *seen = &reader->seen, *reported = &reader->reported;
    seen->kept = reader->heap.state == WALK_KEPT;
    seen->wasted_walks = reader->heap.walks_wasted;
    seen->objects = reader->heap.walk.objects / OBJECTS_A_REPORT;
    if (seen->streaming != reported->streaming || seen->background_gc != reported->background_gc ||
        seen->kept != reported->kept || seen->wasted_walks != reported->wasted_walks ||
        seen->pauses_ended != reported->pauses_ended || seen->objects != reported->objects ||
        seen->heap_ended_ms != reported->heap_ended_ms)
        report(reader);
}

static void take_streams(struct collection_reader *reader)
{
    for (struct message message; reader->stream_count < MOST_STREAMS && (message = job_next_message()).json;) {
        struct stream *stream = &reader->streams[reader->stream_count++];
        stream->role = (enum stream_role)json_int_at(message.json, "role");
        stream->reader = reader;
        stream->input = trace_input_open(job_take_descriptor(), (struct trace_handler){on_event, .context = stream});
        reader->has_last_stream |= json_bool_at(message.json, "last");
        json_decref(message.json);
    }
}

static bool read_stream(struct stream *stream, struct error *error)
{
    if (!trace_input_read(&stream->input, error))
        return false;
    if (stream->role == STREAM_HEAP && stream->input.fd < 0) {
        stream->reader->seen.heap_ended_ms = monotonic_ms();
        stream->reader->heap_was_cut = !nettrace_ended(stream->input.reader);
    }
    return true;
}

static bool read_all_streams(struct collection_reader *reader, struct error *error)
{
    for (;;) {
        take_streams(reader);
        struct pollfd waits[MOST_STREAMS + 1];
        size_t count = reader->stream_count, open = 0;
        for (size_t i = 0; i < count; i++) {
            waits[i] = (struct pollfd){.fd = reader->streams[i].input.fd, .events = POLLIN};
            open += waits[i].fd >= 0 && (reader->streams[i].role != STREAM_TRIGGER || reader->heap_was_cut);
        }
        if (!open && reader->has_last_stream)
            return true;
        waits[count] = (struct pollfd){.fd = WORKER_LINK_FD, .events = POLLIN};
        if (poll(waits, count + 1, -1) < 0)
            return fail(error, "cannot wait for events: %m");
        for (size_t i = 0; i < count; i++)
            if (waits[i].revents && !read_stream(&reader->streams[i], error))
                return false;
        if (waits[count].revents)
            job_read_link();
        report_changes(reader);
    }
}

static bool prove_whole(struct collection_reader *reader, struct error *error)
{
    uint64_t lost_events = 0;
    for (size_t i = 0; i < reader->stream_count; i++) {
        const struct stream *stream = &reader->streams[i];
        if (stream->role != STREAM_HEAP && stream->role != STREAM_RUNDOWN)
            continue;
        if (!nettrace_ended(stream->input.reader))
            return fail(error, "the stream of events broke off");
        lost_events += nettrace_lost_events(stream->input.reader);
    }
    if (lost_events)
        job_send(json_pack("{sb}", "overflowed", true), NULL, 0);
    return heap_stream_finish(&reader->heap, lost_events, error);
}

static json_t *run_collect(const json_t *options, struct cursor data, struct error *error)
{
    (void)data;
    static struct collection_reader reader = {.heap.discard = job_discard_chunks};
    reader.heap.sink = json_bool_at(options, "types_only") ? NULL : job_send_chunk;
    REGISTRY_EACH(observer, collect_observers)
        if ((*observer)->begin)
            (*observer)->begin(options);
    bool read = read_all_streams(&reader, error);
    report(&reader);
    if (!read || !prove_whole(&reader, error))
        return NULL;
    const struct walk *walk = &reader.heap.walk;
    job_send_types(&walk->types);
    json_t *facts = json_pack("{sI sI sI si sf}", "objects", (json_int_t)walk->objects, "references",
                              (json_int_t)walk->references, "bytes", (json_int_t)walk->bytes, "walks",
                              (int)reader.heap.walks_begun, "walk_ms", sum_pauses(&reader).kept_walk_ms);
    REGISTRY_EACH(observer, collect_observers)
        if ((*observer)->finish)
            (*observer)->finish(&reader.heap, options, facts);
    return facts;
}

static const struct job collect_job = {.name = "collect", .run = run_collect};
REGISTER_JOB(collect_job);
