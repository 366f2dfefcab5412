/* The jobs that read and write users' files.
 *
 *  import   a file in, chunks and facts out for daemon/ingest.h. {"types_only"}
 *  gcdump   a graph's image in, a .gcdump out. The arguments are the snapshot, with "time_ms".
 *  convert  a file in, a .gcdump out, with no store between them. {"file"}, and {"time_ms"} if it has none.
 *  render   a document (proto/report/document.h) as raw bytes in, a file of {"format"} out.
 *
 * The last three answer {"bytes", "incomplete"}. */
#include "base/io.h"
#include "daemon/worker/heap_file.h"
#include "daemon/worker/job.h"
#include "heap/names.h"
#include "proto/gcdump_export.h"
#include "proto/report/document.h"

#define ALL_COLUMNS (GRAPH_SIZES | GRAPH_EDGES | GRAPH_ADDRESSES)

static json_t *run_import(const json_t *arguments, struct cursor data, struct error *error)
{
    (void)data;
    static struct type_table types;
    struct heap_file_sink sink = {json_bool_at(arguments, "types_only") ? NULL : job_send_chunk, job_discard_chunks,
                                  NULL};
    json_t *facts = heap_file_read(job_take_descriptor(), sink, &types, error);
    if (facts)
        job_send_types(&types);
    return facts;
}

struct output {
    int fd;
    int64_t size;
};

static bool write_output(void *context, const void *bytes, size_t size)
{
    struct output *output = context;
    output->size += (int64_t)size;
    return write_all(output->fd, bytes, size);
}

static json_t *written(const struct output *output, const json_t *snapshot)
{
    return json_pack("{sI ss?}", "bytes", (json_int_t)output->size, "incomplete",
                     json_string_at(snapshot, "incomplete"));
}

static json_t *write_gcdump(struct cursor image, const json_t *snapshot, struct error *error)
{
    static struct graph graph;
    struct output output = {.fd = job_take_descriptor()};
    struct gcdump_origin origin = {.machine = json_string_at(snapshot, "host"),
                                   .process = json_string_at(snapshot, "process"),
                                   .runtime = json_string_at(snapshot, "runtime"),
                                   .incomplete = json_string_at(snapshot, "incomplete"),
                                   .time_ms = json_int_at(snapshot, "time_ms"),
                                   .pid = json_int_at(snapshot, "pid"),
                                   .resident_bytes = json_int_at(snapshot, "rss_bytes")};
    job_progress("Writing the .gcdump");
    if (!graph_load(image, ALL_COLUMNS, &graph, error))
        return NULL;
    names_free(names_apply(image, &graph));
    return gcdump_export(&graph, &origin, write_output, &output, error) ? written(&output, snapshot) : NULL;
}

static json_t *run_gcdump(const json_t *snapshot, struct cursor data, struct error *error)
{
    (void)data;
    struct cursor image;
    return job_map_descriptor(&image, error) ? write_gcdump(image, snapshot, error) : NULL;
}

static struct buffer converted_image;

static void discard_converted_image(void)
{
    converted_image.count = 0;
}

static json_t *run_convert(const json_t *arguments, struct cursor data, struct error *error)
{
    (void)data;
    static struct type_table types;
    static struct buffer encoded_types;
    struct heap_file_sink sink = {image_append, discard_converted_image, &converted_image};
    json_t *facts = heap_file_read(job_take_descriptor(), sink, &types, error);
    if (!facts) {
        error_set(error, error->outcome, "cannot read %s: %s", json_string_or(arguments, "file", ""), error->message);
        return NULL;
    }
    json_object_update_missing(facts, (json_t *)arguments);
    type_table_encode(&types, &encoded_types);
    image_append(&converted_image, CHUNK_TYPES, encoded_types.items, encoded_types.count);
    return write_gcdump(cursor_over(converted_image.items, converted_image.count), facts, error);
}

static json_t *run_render(const json_t *arguments, struct cursor data, struct error *error)
{
    static struct buffer bytes;
    struct output output = {.fd = job_take_descriptor()};
    const struct document_format *format = document_format_named(json_string_or(arguments, "format", ""));
    json_t *document = must(json_loadb((const char *)data.next, data.left, 0, NULL));
    format->write(document, &bytes);
    if (!write_output(&output, bytes.items, bytes.count)) {
        error_set(error, OUTCOME_FAILED, "%m");
        return NULL;
    }
    return written(&output, json_object_get(document, "snapshot"));
}

static const struct job import_job = {.name = "import", .run = run_import};
static const struct job gcdump_job = {.name = "gcdump", .run = run_gcdump};
static const struct job convert_job = {.name = "convert", .run = run_convert};
static const struct job render_job = {.name = "render", .run = run_render};
REGISTER_JOB(import_job);
REGISTER_JOB(gcdump_job);
REGISTER_JOB(convert_job);
REGISTER_JOB(render_job);
