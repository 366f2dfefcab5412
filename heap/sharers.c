#include "heap/sharers.h"

#include "heap/type_roles.h"

/* A holder may have thousands of sharers, and only the first few are named. */
#define MOST_NAMED 32
/* Names take room in the store. Past the largest holders, only the application's have their sharers named. */
#define MOST_EXPLAINED 200

/* The references to one kept holder from one route, or from one root. */
struct link {
    uint32_t holder;
    uint32_t source; /* a route, or FIRST_ROOT_PARENT plus a root */
    uint64_t references;
};

struct search {
    struct analysis *analysis;
    const struct graph *graph;
    uint32_t *wanted; /* by seat: its kept holder if that may have sharers, else NO_INDEX */
    ARRAY(struct link) links;
    struct index_map links_by_ends;
};

static inline void count_link(struct search *search, uint32_t holder, uint32_t source)
{
    uint64_t ends = (uint64_t)holder << 32 | source;
    uint32_t link = index_map_get(&search->links_by_ends, ends);
    if (link == NO_INDEX) {
        index_map_put(&search->links_by_ends, ends, link = (uint32_t)search->links.count);
        ARRAY_PUSH(&search->links, (struct link){holder, source, 0});
    }
    search->links.items[link].references++;
}

static void count_references(struct search *search)
{
    const struct graph *graph = search->graph;
    const struct holder_tree *tree = &search->analysis->tree;
    for (uint32_t edge = 0, object = 0; edge < graph->edge_count; edge++) {
        uint32_t target = graph->edges[edge];
        if (!object_set_has(&tree->roots.joins, target) || search->wanted[tree->seat[target]] == NO_INDEX)
            continue;
        while (graph->first_edge[object + 1] <= edge)
            object++;
        if (object_set_has(&tree->roots.reached, object))
            count_link(search, search->wanted[tree->seat[target]], tree->seats.items[tree->seat[object]].footing.route);
    }
}

/* Roots without a name count by their kind. */
static void count_roots(struct search *search)
{
    uint32_t first_of_kind[ROOT_KIND_COUNT];
    memset(first_of_kind, 0xff, sizeof first_of_kind);
    for (uint32_t index = 0; index < search->graph->roots.count; index++) {
        const struct root *root = &search->graph->roots.items[index];
        uint32_t holder = search->wanted[search->analysis->tree.seat[root->object]];
        if (holder == NO_INDEX)
            continue;
        const struct route *route = search->analysis->holders.items[holder].route;
        bool is_its_own = !route->parent && route->root_kind == root->kind &&
                          (!root->name || (route->label && !strcmp(route->label, root->name)));
        if (!root->name && first_of_kind[root->kind] == NO_INDEX)
            first_of_kind[root->kind] = index;
        if (!is_its_own)
            count_link(search, holder, FIRST_ROOT_PARENT + (root->name ? index : first_of_kind[root->kind]));
    }
}

/* Leaves out references from within the holder, and those from the arrays in which the runtime keeps the statics. */
static bool is_sharer(const struct search *search, const struct link *link)
{
    const struct route *routes = search->analysis->tree.finder.routes.items;
    const struct route *held = search->analysis->holders.items[link->holder].route;
    if (parent_is_root(link->source))
        return true;
    const struct route *source = &routes[link->source];
    if (!held->parent && held->root_kind == ROOT_STATIC && !source->parent &&
        (source->root_kind == ROOT_HANDLE || source->root_kind == ROOT_PINNED) &&
        !strcmp(search->graph->types.types.items[source->type].name, "System.Object[]"))
        return false;
    while (source > held)
        source = &routes[source->parent];
    return source != held;
}

static char *name_sharer(const struct search *search, const struct link *link)
{
    if (parent_is_root(link->source)) {
        const struct root *root = &search->graph->roots.items[link->source - FIRST_ROOT_PARENT];
        return xstrdup(root->name ? root->name : root_kind_name(root->kind));
    }
    struct route_finder *finder = &search->analysis->tree.finder;
    const struct type_table *types = &search->graph->types;
    uint32_t type = finder->routes.items[link->source].type;
    if (type_role(types, type) != ROLE_APPLICATION) {
        route_finder_label(finder, link->source);
        uint32_t anchor = route_anchor(&finder->routes, types, link->source);
        /* A field that is above all the sharers does not tell them apart. */
        const struct holder *holders = search->analysis->holders.items;
        uint32_t dominator = holders[link->holder].parent;
        bool is_below = dominator == NO_INDEX || &finder->routes.items[anchor] > holders[dominator].route;
        /* One of the framework's services says more by its own name than by the field that another has for it. */
        uint32_t owner = finder->routes.items[anchor].parent;
        bool is_service = owner && !type_is_familiar(types, finder->routes.items[owner].type) &&
                          type_role(types, finder->routes.items[anchor].type) == ROLE_FRAMEWORK;
        if (is_below && !is_service)
            return route_name(&finder->routes, types, anchor);
    }
    /* A weak table's entry is no field, and a field is no proof that these references go through it. */
    const struct route *held = search->analysis->holders.items[link->holder].route;
    const char *name = heap_type_display_name(&types->types.items[type]);
    struct field_names fields = {0};
    if (finder->names && !(held->flags & ROUTE_WEAK_VALUE))
        fields = names_of_reference(finder->names, type, held->type);
    return fields.count == 1 ? xasprintf("%s.%s", name, fields.text) : xstrdup(name);
}

static void add_sharer(struct holder *holder, char *name, uint64_t references)
{
    ARRAY_EACH(sharer, &holder->sharers) {
        if (!strcmp(sharer->name, name)) {
            sharer->references += references;
            free(name);
            return;
        }
    }
    ARRAY_PUSH(&holder->sharers, (struct sharer){name, references});
}

static int compare_links(const void *left, const void *right)
{
    const struct link *a = left, *b = right;
    return a->references != b->references ? COMPARE(b->references, a->references) : COMPARE(a->source, b->source);
}

static int compare_sharers(const void *left, const void *right)
{
    const struct sharer *a = left, *b = right;
    return a->references != b->references ? COMPARE(b->references, a->references) : strcmp(a->name, b->name);
}

void sharers_find(struct analysis *analysis, const uint32_t *kept)
{
    const struct holder_tree *tree = &analysis->tree;
    struct search search = {analysis, tree->finder.graph, .wanted = xcalloc(tree->seats.count, sizeof *search.wanted)};
    for (size_t seat = 0; seat < tree->seats.count; seat++) {
        uint32_t holder = tree->seats.items[seat].holder;
        bool may_be_shared = tree->holders.items[holder].is_shared || !tree->holders.items[holder].parent;
        bool matters = kept[holder] < MOST_EXPLAINED ||
                       type_role(&search.graph->types, tree->seats.items[seat].footing.type) == ROLE_APPLICATION;
        search.wanted[seat] = may_be_shared && matters ? kept[holder] : NO_INDEX;
    }
    count_references(&search);
    count_roots(&search);

    ARRAY_SORT(&search.links, compare_links);
    ARRAY_EACH(link, &search.links) {
        struct holder *holder = &analysis->holders.items[link->holder];
        if (!is_sharer(&search, link))
            continue;
        if (holder->sharers.count < MOST_NAMED)
            add_sharer(holder, name_sharer(&search, link), link->references);
        else
            holder->other_sharers++;
    }
    ARRAY_EACH(holder, &analysis->holders) {
        ARRAY_SORT(&holder->sharers, compare_sharers);
        for (; holder->sharers.count > MOST_KEPT_SHARERS; holder->other_sharers++)
            free(holder->sharers.items[--holder->sharers.count].name);
    }
    free(search.wanted);
    ARRAY_FREE(&search.links);
    index_map_free(&search.links_by_ends);
}
