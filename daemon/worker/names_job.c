/* The job behind the command "names". */
#include <inttypes.h>

#include "base/text.h"
#include "daemon/worker/job.h"
#include "heap/names.h"

static json_t *type_name(const struct graph *graph, uint32_t type)
{
    return json_text(heap_type_display_name(&graph->types.types.items[type]));
}

static bool is_static(const struct root *root)
{
    return root->kind == ROOT_STATIC && root->name;
}

/* As the runtime gave them. */
static json_t *list_statics(const struct graph *graph)
{
    json_t *rows = json_array();
    ARRAY_EACH(root, &graph->roots)
        if (is_static(root))
            json_array_append_new(rows, json_pack("{so sn so}", "field", json_text(root->name), "name", "slot",
                                                  json_sprintf("0x%" PRIx64, root->id)));
    return rows;
}

/* Also true of the names that some imported files bring. A dot inside a compiler's brackets belongs to the field. */
static bool has_class(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && (*name != '<' || !strchr(dot, '>') || strchr(dot, '<'));
}

static void add_source_names(const struct graph *graph, json_t *rows)
{
    size_t index = 0;
    ARRAY_EACH(root, &graph->roots) {
        if (!is_static(root))
            continue;
        json_t *row = json_array_get(rows, index++);
        if (has_class(root->name))
            json_set_text(row, "name", root->name);
        json_object_set_new(row, "type", type_name(graph, graph->type[root->object]));
    }
}

struct link {
    uint32_t holder, target;
    uint64_t count;
};

struct links {
    struct link *items;
    size_t count, capacity;
};

static int compare_links(const void *left, const void *right)
{
    const struct link *a = left, *b = right;
    return a->count != b->count     ? COMPARE(b->count, a->count)
           : a->holder != b->holder ? COMPARE(a->holder, b->holder)
                                    : COMPARE(a->target, b->target);
}

static void count_links(const struct graph *graph, const bool *is_wanted, struct links *links)
{
    struct index_map by_pair = {0};
    size_t next_dependent = 0;
    for (uint32_t object = 0; object < graph->object_count; object++) {
        uint32_t holder = graph->type[object], end = graph->first_edge[object + 1];
        for (; next_dependent < graph->dependents.count && graph->dependents.items[next_dependent].key == object;
             next_dependent++)
            end--;
        for (uint32_t edge = graph->first_edge[object]; is_wanted[holder] && edge < end; edge++) {
            uint32_t target = graph->type[graph->edges[edge]];
            uint64_t pair = (uint64_t)holder << 32 | target;
            uint32_t index = index_map_get(&by_pair, pair);
            if (index == NO_INDEX) {
                index_map_put(&by_pair, pair, index = (uint32_t)links->count);
                ARRAY_PUSH(links, (struct link){holder, target, 0});
            }
            links->items[index].count++;
        }
    }
    index_map_free(&by_pair);
}

static json_t *list_references(const struct graph *graph, struct names *names, const char *pattern)
{
    bool *is_wanted = xcalloc(graph->types.types.count, sizeof *is_wanted);
    for (size_t index = 0; index < graph->types.types.count; index++) {
        const struct heap_type *type = &graph->types.types.items[index];
        is_wanted[index] = text_matches(pattern, heap_type_display_name(type)) || text_matches(pattern, type->name);
    }
    struct links links = {0};
    count_links(graph, is_wanted, &links);
    ARRAY_SORT(&links, compare_links);
    json_t *rows = json_array();
    ARRAY_EACH(link, &links) {
        struct field_names found = names_of_reference(names, link->holder, link->target);
        json_t *fields = json_array();
        for (uint32_t i = 0; i < found.count; i++)
            json_array_append_new(fields, json_text(found.items[i]));
        json_array_append_new(rows,
                              json_pack("{so so so sI}", "holder", type_name(graph, link->holder), "fields", fields,
                                        "type", type_name(graph, link->target), "count", (json_int_t)link->count));
    }
    ARRAY_FREE(&links);
    free(is_wanted);
    return rows;
}

static json_t *run_names(const json_t *arguments, struct cursor data, struct error *error)
{
    static struct graph graph;
    const char *pattern = json_string_at(arguments, "type");
    if (!job_map_descriptor(&data, error) || !graph_load(data, pattern ? GRAPH_EDGES : 0, &graph, error))
        return NULL;
    json_t *statics = list_statics(&graph);
    struct names *names = names_apply(data, &graph);
    add_source_names(&graph, statics);
    json_t *result = json_pack("{so so*}", "statics", statics, "references",
                               pattern ? list_references(&graph, names, pattern) : NULL);
    names_free(names);
    return result;
}

static const struct job names_job = {.name = "names", .run = run_names};
REGISTER_JOB(names_job);
