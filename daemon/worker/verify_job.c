/* The job "verify" decodes a stored graph, which checks its checksums, and compares it with its stored totals.
 * One that is "incomplete" may be a sample, whose stored counts were scaled up as its objects' sizes were. */
#include "daemon/worker/job.h"
#include "heap/graph.h"

static json_t *run_verify(const json_t *arguments, struct cursor data, struct error *error)
{
    (void)data;
    static struct graph graph;
    struct cursor image;
    if (!job_map_descriptor(&image, error) || !graph_load(image, GRAPH_SIZES | GRAPH_EDGES, &graph, error))
        return NULL;
    for (uint32_t object = 0; object < graph.object_count; object++) {
        struct heap_type *type = &graph.types.types.items[graph.type[object]];
        type->count--;
        type->bytes -= graph_size(&graph, object);
    }
    ARRAY_EACH(type, &graph.types.types)
        if (type->bytes || (json_has(arguments, "incomplete") ? (int64_t)type->count < 0 : type->count != 0)) {
            error_set(error, OUTCOME_FAILED, "the graph and the stored total of %s differ", type->name);
            return NULL;
        }
    return json_pack("{sI}", "objects", (json_int_t)graph.object_count);
}

static const struct job verify_job = {.name = "verify", .background = true, .run = run_verify};
REGISTER_JOB(verify_job);
