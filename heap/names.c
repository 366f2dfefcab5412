#include "heap/names.h"

#include "heap/names/references.h"
#include "heap/names/spelling.h"
#include "heap/names/statics.h"

struct names {
    struct catalog catalog;
    struct terms terms;
    struct references references;
    char **root_fields;
    size_t root_count;
};

struct names *names_apply(struct cursor image, struct graph *graph)
{
    struct names *names = xcalloc(1, sizeof *names);
    catalog_open(&names->catalog, &graph->types, image);
    terms_init(&names->terms, &names->catalog);
    names->references.terms = &names->terms;
    spell_types(&names->catalog, &graph->types);

    names->root_count = graph->roots.count;
    names->root_fields = xcalloc(names->root_count, sizeof *names->root_fields);
    char **full_names = xcalloc(names->root_count, sizeof *full_names);
    statics_name(&names->terms, graph, full_names);
    for (size_t index = 0; index < names->root_count; index++) {
        struct root *root = &graph->roots.items[index];
        if (root->name)
            names->root_fields[index] = field_alone(root->name);
        if (full_names[index]) {
            free(root->name);
            root->name = full_names[index];
        }
    }
    free(full_names);
    return names;
}

void names_free(struct names *names)
{
    if (!names)
        return;
    for (size_t root = 0; root < names->root_count; root++)
        free(names->root_fields[root]);
    free(names->root_fields);
    references_free(&names->references);
    terms_free(&names->terms);
    catalog_free(&names->catalog);
    free(names);
}

const char *names_runtime_root(const struct names *names, uint32_t root)
{
    return names->root_fields[root];
}

struct field_names names_of_reference(struct names *names, uint32_t holder, uint32_t target)
{
    return references_find(&names->references, holder, target);
}
