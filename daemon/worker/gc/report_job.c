/* The job "gc-report", which explains the collections in its descriptor: a .nettrace if it has the argument "file",
 * else the log of a recording.
 *
 * It sends rows (daemon/worker/gc/rows.h) of "collections", by number, and with the argument "events" of those, and
 * waits for a message after each batch. With "top" it keeps only that many collections, those of the longest pauses.
 * They are in full unless "brief". It answers with gc_summary_finish. */
#include <unistd.h>

#include "daemon/worker/gc/collection_json.h"
#include "daemon/worker/gc/rows.h"
#include "daemon/worker/gc/summary.h"
#include "daemon/worker/job.h"
#include "daemon/worker/trace_input.h"
#include "proto/file_kind.h"
#include "proto/gc_stream.h"

#define BATCH_SIZE (256 * KIB)
/* A background collection whose end was lost must not hold back all that follow. */
#define MOST_HELD 4096

struct report {
    struct gc_summary summary;
    struct rows collections, events;
    bool shows_events, shows_allocations, is_brief, has_top;
    size_t top;
    int64_t longest_dropped_ns;
    ARRAY(struct gc_collection *) held;
};

static void send_batch(struct rows *rows)
{
    if (rows_send(rows))
        json_decref(job_await_message().json);
}

static void add_row(struct rows *rows, json_t *row)
{
    rows_add(rows, row);
    if (rows->lines.count >= BATCH_SIZE)
        send_batch(rows);
}

static int by_start(const void *left, const void *right)
{
    const struct gc_collection *a = *(struct gc_collection *const *)left, *b = *(struct gc_collection *const *)right;
    return COMPARE(a->number, b->number);
}

static int by_longest_pause(const void *left, const void *right)
{
    const struct gc_collection *a = *(struct gc_collection *const *)left, *b = *(struct gc_collection *const *)right;
    return a->pause_ns != b->pause_ns ? COMPARE(b->pause_ns, a->pause_ns) : by_start(left, right);
}

static void keep_longest(struct report *report)
{
    ARRAY_SORT(&report->held, by_longest_pause);
    while (report->held.count > report->top) {
        report->longest_dropped_ns = report->held.items[--report->held.count]->pause_ns;
        gc_collection_release(report->held.items[report->held.count]);
    }
}

static void release_held(struct report *report)
{
    ARRAY_SORT(&report->held, by_start);
    ARRAY_EACH(held, &report->held) {
        add_row(&report->collections, (report->is_brief ? gc_collection_brief_json : gc_collection_json)(*held));
        gc_collection_release(*held);
    }
    report->held.count = 0;
}

/* A background collection finishes after those inside it, whose numbers are higher. */
static void on_collection(void *context, struct gc_collection *collection)
{
    struct report *report = context;
    if (collection->pause_ns < report->longest_dropped_ns)
        return;
    ARRAY_PUSH(&report->held, gc_collection_retain(collection));
    if (report->has_top && report->held.count / 2 > report->top)
        keep_longest(report);
    else if (!report->has_top && (!report->summary.timeline.background || report->held.count == MOST_HELD))
        release_held(report);
}

static void on_event(void *context, const struct gc_raw_event *raw)
{
    struct report *report = context;
    struct gc_event event;
    if (gc_is_allocation(raw->kind) && !report->shows_allocations && !report->shows_events)
        return;
    if (gc_summary_add(&report->summary, raw, &event) && report->shows_events)
        add_row(&report->events, gc_event_json(&event));
}

static bool check_kind(struct trace_input *input, struct error *error)
{
    struct buffer *start = &input->window;
    ARRAY_RESERVE(start, FILE_KIND_PREFIX);
    for (ssize_t got = 1; got && start->count < FILE_KIND_PREFIX; start->count += (size_t)got)
        if ((got = read(input->fd, start->items + start->count, FILE_KIND_PREFIX - start->count)) < 0)
            return fail(error, "%m");
    enum file_kind kind = file_kind_of(cursor_over(start->items, start->count), error);
    if (kind == FILE_GCDUMP)
        return fail(error, "it is a .gcdump, which holds objects and no collections; `gcdump-cli report` shows it");
    return kind == FILE_NETTRACE;
}

static bool read_trace(struct gc_stream *stream, struct error *error)
{
    struct trace_input input = trace_input_open(job_take_descriptor(), gc_stream_handler(stream));
    bool is_sound = check_kind(&input, error);
    while (is_sound && input.fd >= 0)
        is_sound = trace_input_read(&input, error);
    if (is_sound && !nettrace_header(input.reader))
        is_sound = fail(error, "it is a .nettrace that was cut off after a few bytes; copy it again");
    if (is_sound)
        gc_stream_close(stream, input.reader);
    trace_input_close(&input);
    return is_sound;
}

static json_t *run_report(const json_t *arguments, struct cursor data, struct error *error)
{
    (void)data;
    static struct report report = {.collections.name = "collections", .events.name = "events"};
    static struct gc_stream stream = {.sink = on_event, .context = &report};
    gc_summary_init(&report.summary, on_collection, &report);
    report.shows_events = json_bool_at(arguments, "events");
    report.shows_allocations = json_bool_at(arguments, "allocations");
    report.is_brief = json_bool_at(arguments, "brief");
    report.has_top = json_has(arguments, "top");
    report.top = (size_t)json_int_at(arguments, "top");
    stream.allocations_unordered = !report.shows_events;
    stream.pid = (uint32_t)json_int_at(arguments, "pid");

    struct cursor log;
    if (json_has(arguments, "file") ? !read_trace(&stream, error)
                                    : !job_map_descriptor(&log, error) || !gc_log_replay(log, on_event, &report, error))
        return NULL;
    json_t *result = gc_summary_finish(&report.summary);
    if (report.has_top)
        keep_longest(&report);
    if (report.has_top && report.summary.collections > report.held.count)
        json_object_set_new(
            result, "omitted",
            json_pack("{sI}", "collections", (json_int_t)(report.summary.collections - report.held.count)));
    send_batch(&report.events);
    release_held(&report);
    send_batch(&report.collections);
    if (!report.shows_allocations)
        json_object_set_new(result, "allocations", json_null());
    if (json_has(arguments, "file"))
        json_object_set_new(result, "trace",
                            json_pack("{sO sI sI}", "file", json_object_get(arguments, "file"), "pid",
                                      (json_int_t)(stream.pid ? stream.pid : stream.clock.pid),
                                      "events_of_other_processes", (json_int_t)stream.events_of_other_processes));
    return result;
}

static const struct job report_job = {.name = "gc-report", .background = true, .run = run_report};
REGISTER_JOB(report_job);
