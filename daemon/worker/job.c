#include "daemon/worker/job.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/io.h"
#include "base/units.h"
#include "daemon/worker/sandbox.h"

REGISTRY(jobs, const struct job);

static struct buffer input, output, exhaustion_message;
static size_t input_used;
static struct descriptors descriptors;

static void send_message(json_t *json, const void *data, size_t size)
{
    output.count = 0;
    control_encode(&output, json, data, size);
    if (!write_all(WORKER_LINK_FD, output.items, output.count))
        _exit(OUTCOME_FAILED);
}

void job_send(json_t *event, const void *data, size_t size)
{
    send_message(json_pack("{so}", "event", event), data, size);
}

void job_progress(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    send_message(json_pack("{so}", "progress", json_text(text)), NULL, 0);
}

void job_send_chunk(void *context, enum chunk_kind kind, const uint8_t *bytes, size_t size)
{
    (void)context;
    job_send(json_pack("{si}", "chunk", (int)kind), bytes, size);
}

void job_discard_chunks(void)
{
    job_send(json_pack("{sb}", "discard", true), NULL, 0);
}

void job_send_types(const struct type_table *types)
{
    struct buffer bytes = {0};
    type_table_encode(types, &bytes);
    job_send_chunk(NULL, CHUNK_TYPES, bytes.items, bytes.count);
    ARRAY_FREE(&bytes);
}

void job_read_link(void)
{
    ARRAY_RESERVE(&input, 64 * KIB);
    ssize_t got =
        receive_with_descriptors(WORKER_LINK_FD, input.items + input.count, input.capacity - input.count, &descriptors);
    if (got <= 0)
        _exit(OUTCOME_FAILED);
    input.count += (size_t)got;
}

struct message job_next_message(void)
{
    struct message message = {0};
    struct error error;
    if (input_used == input.count)
        return message;
    struct cursor unread = cursor_over(input.items + input_used, input.count - input_used);
    if (!control_decode(&unread, LONGEST_MESSAGE, &message, &error))
        _exit(OUTCOME_FAILED);
    input_used = input.count - unread.left;
    return message;
}

struct message job_await_message(void)
{
    struct message message;
    while (!(message = job_next_message()).json)
        job_read_link();
    return message;
}

int job_take_descriptor(void)
{
    return descriptors_take(&descriptors);
}

bool job_map_descriptor(struct cursor *content, struct error *error)
{
    int fd = job_take_descriptor();
    off_t size = lseek(fd, 0, SEEK_END);
    void *bytes = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    close_fd(&fd);
    if (size < 0 || bytes == MAP_FAILED)
        return fail(error, "cannot map the input: %m");
    *content = cursor_over(bytes, (size_t)size);
    return true;
}

static void report_exhaustion(void)
{
    write_all(WORKER_LINK_FD, exhaustion_message.items, exhaustion_message.count);
}

static json_t *run(struct message request, struct error *error)
{
    int64_t memory_limit = json_int_at(request.json, "memory_limit");
    error_set(error, OUTCOME_FAILED,
              "the worker gave up at %s, its share of the free memory; free some, or run gcdumpd outside the "
              "service's memory limit",
              format_size(memory_limit).text);
    control_encode(&exhaustion_message, control_error(error), NULL, 0);
    memory_on_exhaustion(report_exhaustion);

    const char *name = json_string_or(request.json, "command", "");
    REGISTRY_EACH(job, jobs) {
        if (strcmp((*job)->name, name) != 0)
            continue;
        if ((*job)->background)
            setpriority(PRIO_PROCESS, 0, PRIO_MAX);
        /* A runtime sends many small pieces. Waking for each would take the processor from it, and its events would
         * pile up in the target's memory. */
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
        if (!sandbox_enter(memory_limit, error))
            return NULL;
        return (*job)->run(json_object_get(request.json, "arguments"), request.data, error);
    }
    error_set(error, OUTCOME_FAILED, "there is no job named %s", name);
    return NULL;
}

void job_main(void)
{
    prctl(PR_SET_NAME, "gcdumpd-worker");
    struct message request = job_await_message();
    struct error error;
    json_t *result = run(request, &error);
    send_message(result ? control_result(result) : control_error(&error), NULL, 0);
    _exit(OUTCOME_DONE);
}
