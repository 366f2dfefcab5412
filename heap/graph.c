#include "heap/graph.h"

static int compare_huge(const void *object, const void *huge)
{
    return COMPARE(*(const uint32_t *)object, ((const struct huge_object *)huge)->object);
}

uint64_t graph_huge_size(const struct graph *graph, uint32_t object)
{
    const struct huge_object *huge =
        bsearch(&object, graph->huge_objects.items, graph->huge_objects.count, sizeof *huge, compare_huge);
    return huge->size;
}

int compare_dependents(const void *left, const void *right)
{
    const struct dependent *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->value, b->value);
}

bool graph_has_dependent(const struct graph *graph, struct dependent entry)
{
    return graph->dependents.count &&
           bsearch(&entry, graph->dependents.items, graph->dependents.count, sizeof entry, compare_dependents);
}

const char *root_kind_name(enum root_kind kind)
{
    static const char *const names[ROOT_KIND_COUNT] = {
        [ROOT_STATIC] = "static",
        [ROOT_STACK] = "thread stack",
        [ROOT_HANDLE] = "handle",
        [ROOT_PINNED] = "pinned",
        [ROOT_FINALIZER_QUEUE] = "finalizer queue",
        [ROOT_OTHER] = "other root",
        [ROOT_THREAD_STATIC] = "thread static",
        [ROOT_WEAK_TABLE] = "weak table",
    };
    return names[kind];
}

void graph_free(struct graph *graph)
{
    free(graph->type);
    free(graph->size);
    free(graph->address);
    free(graph->first_edge);
    free(graph->edges);
    ARRAY_EACH(root, &graph->roots)
        free(root->name);
    ARRAY_FREE(&graph->roots);
    ARRAY_FREE(&graph->dependents);
    ARRAY_FREE(&graph->huge_objects);
    type_table_free(&graph->types);
    *graph = (struct graph){0};
}
