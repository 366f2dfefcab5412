/* The job "gauge" reads a stream of the runtime's counters up to the first working set: {"resident_bytes"}. */
#include <poll.h>

#include "base/text.h"
#include "daemon/worker/job.h"
#include "daemon/worker/trace_input.h"

#define MOST_MEGABYTES 1e9

/* A counter starts with its name, its title and its mean. */
static bool on_event(void *context, const struct trace_event *event, struct error *error)
{
    (void)error;
    if (strcmp(event->name, "EventCounters") != 0)
        return true;
    struct cursor payload = event->payload;
    char *name = text_from_utf16(cursor_utf16z(&payload));
    cursor_utf16z(&payload);
    uint64_t bits = cursor_u64(&payload);
    double megabytes;
    memcpy(&megabytes, &bits, sizeof megabytes);
    if (!strcmp(name, "working-set") && megabytes > 0 && megabytes < MOST_MEGABYTES)
        *(int64_t *)context = (int64_t)(megabytes * 1e6);
    free(name);
    return true;
}

static json_t *run_gauge(const json_t *arguments, struct cursor data, struct error *error)
{
    (void)arguments, (void)data;
    static int64_t bytes;
    struct trace_input input =
        trace_input_open(job_take_descriptor(), (struct trace_handler){on_event, .context = &bytes});
    error_set(error, OUTCOME_FAILED, "the runtime sent no working set");
    while (!bytes && input.fd >= 0 && poll(&(struct pollfd){.fd = input.fd, .events = POLLIN}, 1, -1) > 0 &&
           trace_input_read(&input, error))
        continue;
    trace_input_close(&input);
    return bytes ? json_pack("{sI}", "resident_bytes", (json_int_t)bytes) : NULL;
}

static const struct job gauge_job = {.name = "gauge", .run = run_gauge};
REGISTER_JOB(gauge_job);
