#include "daemon/worker/heap_file.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/io.h"
#include "base/units.h"
#include "daemon/worker/collect_job.h"
#include "daemon/worker/trace_input.h"
#include "proto/file_kind.h"
#include "proto/gcdump_import.h"

#define LONGEST_GCDUMP ((size_t)UINT32_MAX)
#define OBJECTS_A_REPORT 1000000

REGISTRY(collect_observers, const struct collect_observer);

static bool read_up_to(int fd, struct buffer *bytes, size_t limit, struct error *error)
{
    for (ssize_t got = 1; got && bytes->count < limit; bytes->count += (size_t)got) {
        size_t wanted = MIN(limit - bytes->count, (size_t)MIB);
        ARRAY_RESERVE(bytes, wanted);
        if ((got = read(fd, bytes->items + bytes->count, wanted)) < 0)
            return fail(error, "%m");
    }
    return true;
}

/* Maps a file, or reads the rest of a pipe after `start`. */
static bool whole_content(int fd, struct buffer *start, struct cursor *content, struct error *error)
{
    off_t size = lseek(fd, 0, SEEK_END);
    if (size < 0) {
        bool read = read_up_to(fd, start, LONGEST_GCDUMP, error);
        *content = cursor_over(start->items, start->count);
        return read;
    }
    *content = cursor_over(mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0), (size_t)size);
    return content->next != MAP_FAILED || fail(error, "cannot map it: %m");
}

static json_t *totals_as_facts(uint64_t objects, uint64_t references, uint64_t bytes)
{
    return json_pack("{sI sI sI}", "objects", (json_int_t)objects, "references", (json_int_t)references, "bytes",
                     (json_int_t)bytes);
}

static void note_text(json_t *facts, const char *key, const char *text)
{
    if (text && *text)
        json_set_text(facts, key, text);
}

static void note_number(json_t *facts, const char *key, int64_t number)
{
    if (number > 0)
        json_set_int(facts, key, number);
}

static json_t *gcdump_facts(const struct gcdump_file *file, const struct gcdump_totals *totals)
{
    json_t *facts = totals_as_facts(totals->objects, totals->references, totals->bytes);
    note_text(facts, "incomplete", totals->incomplete);
    note_text(facts, "process", file->process);
    note_text(facts, "host", file->machine);
    note_text(facts, "runtime", file->runtime);
    note_number(facts, "pid", file->pid);
    note_number(facts, "rss_bytes", file->working_set);
    if (file->ticks > GCDUMP_TICKS_AT_1970 && file->ticks <= GCDUMP_LAST_TICK)
        note_number(facts, "time_ms", (file->ticks - GCDUMP_TICKS_AT_1970) / GCDUMP_TICKS_A_MS);
    return facts;
}

static json_t *read_gcdump(int fd, struct buffer *start, struct heap_file_sink sink, struct type_table *types,
                           struct error *error)
{
    struct cursor content;
    struct gcdump_file file = {0};
    struct gcdump_totals totals;
    json_t *facts = NULL;
    if (whole_content(fd, start, &content, error) && gcdump_file_parse(content, &file, error) &&
        gcdump_import(&file, sink.chunk, sink.context, types, &totals, error))
        facts = gcdump_facts(&file, &totals);
    gcdump_file_free(&file);
    close_fd(&fd);
    return facts;
}

struct trace_file {
    struct heap_stream heap;
    uint64_t objects_reported;
};

static bool on_event(void *context, const struct trace_event *event, struct error *error)
{
    struct trace_file *trace = context;
    if (!heap_stream_event(&trace->heap, event, error))
        return false;
    REGISTRY_EACH(observer, collect_observers)
        if ((*observer)->event)
            (*observer)->event(&trace->heap, event, STREAM_HEAP);
    if (trace->heap.walk.objects >= trace->objects_reported + OBJECTS_A_REPORT)
        job_progress("Reading the heap walk: %s objects",
                     format_count((int64_t)(trace->objects_reported = trace->heap.walk.objects)).text);
    return true;
}

static bool read_events(struct trace_input *input, struct trace_file *trace, struct error *error)
{
    while (input->fd >= 0)
        if (!trace_input_read(input, error))
            return false;
    if (!nettrace_ended(input->reader))
        return fail(error, "it is a .nettrace that was cut off%s; copy it again, or let the recording tool finish",
                    trace->heap.state == WALK_KEPT ? " after its heap walk, where lost events would show" : "");
    if (!trace->heap.walks_begun)
        return fail(error, "it is a .nettrace with no heap walk; `gcdump-cli gc` shows its garbage collections, and "
                           "`dotnet-trace collect --providers Microsoft-Windows-DotNETRuntime:0x1980001:5` records "
                           "a walk");
    return heap_stream_finish(&trace->heap, nettrace_lost_events(input->reader), error) ||
           fail(error, "it is a .nettrace with no whole heap walk: %s; record it again with a larger --buffersize",
                error->message);
}

static json_t *read_nettrace(int fd, struct buffer *start, struct heap_file_sink sink, struct type_table *types,
                             struct error *error)
{
    struct trace_file trace = {.heap = {.sink = sink.chunk, .discard = sink.discard, .context = sink.context}};
    struct trace_input input = trace_input_open(fd, (struct trace_handler){on_event, .context = &trace});
    buffer_put(&input.window, start->items, start->count);
    json_t *facts = NULL;
    if (read_events(&input, &trace, error)) {
        struct walk *walk = &trace.heap.walk;
        const struct trace_header *header = nettrace_header(input.reader);
        facts = totals_as_facts(walk->objects, walk->references, walk->bytes);
        note_number(facts, "pid", header->pid);
        note_number(facts, "time_ms", header->start_wall_ms + (int64_t)trace_ms(header, trace.heap.walk_ticks));
        REGISTRY_EACH(observer, collect_observers)
            if ((*observer)->finish)
                (*observer)->finish(&trace.heap, NULL, facts);
        *types = walk->types;
        walk->types = (struct type_table){0};
    }
    trace_input_close(&input);
    heap_stream_free(&trace.heap);
    return facts;
}

json_t *heap_file_read(int fd, struct heap_file_sink sink, struct type_table *types, struct error *error)
{
    struct buffer start = {0};
    enum file_kind kind = read_up_to(fd, &start, FILE_KIND_PREFIX, error)
                              ? file_kind_of(cursor_over(start.items, start.count), error)
                              : FILE_OTHER;
    json_t *facts = NULL;
    if (kind == FILE_OTHER)
        close_fd(&fd);
    else
        facts = (kind == FILE_GCDUMP ? read_gcdump : read_nettrace)(fd, &start, sink, types, error);
    ARRAY_FREE(&start);
    return facts;
}
