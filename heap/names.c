#include "heap/names.h"

struct names {
    const struct graph *graph;
};

struct names *names_apply(struct cursor image, struct graph *graph)
{
    (void)image;
    return xmemdup(&(struct names){graph}, sizeof(struct names));
}

void names_free(struct names *names)
{
    free(names);
}

const char *names_runtime_root(const struct names *names, uint32_t root)
{
    return names->graph->roots.items[root].name;
}

struct field_names names_of_reference(struct names *names, uint32_t holder, uint32_t target)
{
    (void)names;
    (void)holder;
    (void)target;
    return (struct field_names){0};
}
