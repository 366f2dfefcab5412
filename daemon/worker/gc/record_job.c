/* The job "gc-record", which reads the streams of a recording.
 *
 * The daemon sends in turn {"stream"} with a descriptor, {"snapshot"} with that snapshot's "gc_events", and at last
 * {"end"}. The job sends {"store": [collection]} with frames of the log every second, {"stream_ended"}, and the rows
 * (daemon/worker/gc/rows.h) that the argument "live" names: "events" or "collections", in full if "verbose". */
#include <poll.h>

#include "base/clock.h"
#include "daemon/worker/gc/collection_json.h"
#include "daemon/worker/gc/rows.h"
#include "daemon/worker/gc/timeline.h"
#include "daemon/worker/job.h"
#include "daemon/worker/trace_input.h"
#include "proto/gc_stream.h"

#define STORE_INTERVAL_MS 1000
/* The runtime sends all that it has, and then sleeps for 100 ms. After this long, nothing older is still to come. */
#define SILENCE_MS 500

struct recorder {
    struct gc_stream stream;
    struct gc_timeline timeline;
    struct gc_log_writer log;
    json_t *collections; /* not yet sent to the store */
    struct rows live;
    bool shows_events, is_verbose;
    int64_t snapshot_ns;
    double stored_ms;
};

static void on_collection(void *context, struct gc_collection *collection)
{
    struct recorder *recorder = context;
    json_t *brief = gc_collection_brief_json(collection);
    if (recorder->live.name && !recorder->shows_events)
        rows_add(&recorder->live, recorder->is_verbose ? gc_collection_json(collection) : json_incref(brief));
    json_array_append_new(recorder->collections, brief);
}

static void on_event(void *context, const struct gc_raw_event *raw)
{
    struct recorder *recorder = context;
    struct gc_event event;
    gc_log_add(&recorder->log, raw);
    if (!gc_event_decode(raw, &event))
        return;
    if (recorder->shows_events)
        rows_add(&recorder->live, gc_event_json(&event));
    gc_timeline_add(&recorder->timeline, &event);
}

static void on_snapshot_event(void *context, const struct gc_raw_event *raw)
{
    struct recorder *recorder = context;
    struct gc_raw_event shifted = *raw;
    shifted.ns += recorder->snapshot_ns;
    on_event(recorder, &shifted);
}

static void send_to_store(struct recorder *recorder)
{
    gc_log_pack(&recorder->log);
    if (recorder->log.frames.count)
        job_send(json_pack("{sO}", "store", recorder->collections), recorder->log.frames.items,
                 recorder->log.frames.count);
    json_array_clear(recorder->collections);
    recorder->log.frames.count = 0;
    recorder->stored_ms = monotonic_ms();
}

static bool read_stream(struct recorder *recorder, struct error *error)
{
    struct trace_input input = trace_input_open(job_take_descriptor(), gc_stream_handler(&recorder->stream));
    bool is_sound = true;
    while (is_sound && input.fd >= 0) {
        if (poll(&(struct pollfd){.fd = input.fd, .events = POLLIN}, 1, SILENCE_MS))
            is_sound = trace_input_read(&input, error);
        else if (!input.window.count)
            gc_stream_flush(&recorder->stream);
        rows_send(&recorder->live);
        if (monotonic_ms() - recorder->stored_ms >= STORE_INTERVAL_MS)
            send_to_store(recorder);
    }
    gc_stream_close(&recorder->stream, input.reader);
    trace_input_close(&input);
    job_send(json_pack("{sb}", "stream_ended", true), NULL, 0);
    return is_sound;
}

static bool add_snapshot(struct recorder *recorder, const json_t *events, struct error *error)
{
    if (!recorder->stream.clock.ticks_per_second)
        return true;
    struct buffer log = {0};
    gc_log_from_json(json_object_get(events, "log"), &log);
    recorder->snapshot_ns = gc_stream_ns(&recorder->stream, (uint64_t)json_int_at(events, "start_ticks"));
    bool is_sound = gc_log_replay(cursor_over(log.items, log.count), on_snapshot_event, recorder, error);
    ARRAY_FREE(&log);
    return is_sound;
}

static json_t *run_record(const json_t *arguments, struct cursor data, struct error *error)
{
    (void)data;
    static struct recorder recorder = {.stream = {.sink = on_event, .context = &recorder},
                                       .timeline.handler = {on_collection, .context = &recorder}};
    recorder.collections = json_array();
    recorder.live.name = json_string_at(arguments, "live");
    recorder.shows_events = recorder.live.name && !strcmp(recorder.live.name, "events");
    recorder.is_verbose = json_bool_at(arguments, "verbose");
    for (;;) {
        json_t *message = job_await_message().json;
        if (json_bool_at(message, "end"))
            return message;
        bool is_sound = json_has(message, "snapshot")
                            ? add_snapshot(&recorder, json_object_get(message, "snapshot"), error)
                            : read_stream(&recorder, error);
        json_decref(message);
        rows_send(&recorder.live);
        send_to_store(&recorder);
        if (!is_sound)
            return NULL;
    }
}

static const struct job record_job = {.name = "gc-record", .run = run_record};
REGISTER_JOB(record_job);
