#include "tests/unit/sketch.h"

#include "base/hash.h"

uint32_t sketch_object(struct sketch *sketch, const char *type, uint32_t size)
{
    struct type_table *table = &sketch->graph.types;
    uint32_t index = type_table_intern(table, hash_text(0, type));
    if (!table->types.items[index].count++)
        type_table_describe(table, index, &(struct heap_type){.runtime_name = (char *)type, .name = (char *)type},
                            NO_INDEX);
    table->types.items[index].bytes += size;
    ARRAY_PUSH(&sketch->types, index);
    ARRAY_PUSH(&sketch->sizes, size);
    return sketch->graph.object_count++;
}

void sketch_refer(struct sketch *sketch, uint32_t from, uint32_t to)
{
    ARRAY_PUSH(&sketch->references, (struct arc){from, to});
}

void sketch_root(struct sketch *sketch, uint32_t object, enum root_kind kind, const char *name)
{
    ARRAY_PUSH(&sketch->graph.roots, (struct root){object, kind, 0, name ? xstrdup(name) : NULL});
}

uint32_t sketch_child(struct sketch *sketch, uint32_t parent, const char *type, uint32_t size)
{
    uint32_t child = sketch_object(sketch, type, size);
    sketch_refer(sketch, parent, child);
    return child;
}

uint32_t sketch_static(struct sketch *sketch, const char *name, const char *type, uint32_t size)
{
    uint32_t object = sketch_object(sketch, type, size);
    sketch_root(sketch, object, ROOT_STATIC, name);
    return object;
}

struct graph *sketch_finish(struct sketch *sketch)
{
    struct graph *graph = &sketch->graph;
    graph->type = sketch->types.items;
    graph->size = sketch->sizes.items;
    graph->edge_count = (uint32_t)sketch->references.count;
    graph->edges = xcalloc(graph->edge_count, sizeof *graph->edges);
    graph->first_edge = xcalloc((size_t)graph->object_count + 1, sizeof *graph->first_edge);
    ARRAY_EACH(reference, &sketch->references)
        graph->first_edge[reference->from]++;
    for (uint32_t object = 0; object < graph->object_count; object++)
        graph->first_edge[object + 1] += graph->first_edge[object];
    for (size_t at = graph->edge_count; at--;)
        graph->edges[--graph->first_edge[sketch->references.items[at].from]] = sketch->references.items[at].to;
    ARRAY_FREE(&sketch->references);
    return graph;
}
