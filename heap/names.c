#include "heap/names.h"

#include "heap/names/references.h"
#include "heap/names/spelling.h"
#include "heap/names/statics.h"

struct names {
    const struct graph *graph;
    struct catalog catalog;
    struct terms terms;
    struct references references;
    char **runtime_roots; /* NULL for a root that keeps its name */
    size_t root_count;
};

struct names *names_apply(struct cursor image, struct graph *graph)
{
    struct names *names = xcalloc(1, sizeof *names);
    names->graph = graph;
    catalog_open(&names->catalog, &graph->types, image);
    terms_init(&names->terms, &names->catalog);
    names->references.terms = &names->terms;
    spell_types(&names->catalog, &graph->types);

    names->root_count = graph->roots.count;
    names->runtime_roots = xcalloc(names->root_count, sizeof *names->runtime_roots);
    statics_name(&names->terms, graph, names->runtime_roots);
    for (size_t root = 0; root < names->root_count; root++) {
        char *full_name = names->runtime_roots[root];
        if (full_name) {
            names->runtime_roots[root] = graph->roots.items[root].name;
            graph->roots.items[root].name = full_name;
        }
    }
    return names;
}

void names_free(struct names *names)
{
    if (!names)
        return;
    for (size_t root = 0; root < names->root_count; root++)
        free(names->runtime_roots[root]);
    free(names->runtime_roots);
    references_free(&names->references);
    terms_free(&names->terms);
    catalog_free(&names->catalog);
    free(names);
}

const char *names_runtime_root(const struct names *names, uint32_t root)
{
    return names->runtime_roots[root] ? names->runtime_roots[root] : names->graph->roots.items[root].name;
}

struct field_names names_of_reference(struct names *names, uint32_t holder, uint32_t target)
{
    return references_find(&names->references, holder, target);
}
