#include "heap/route_finder.h"

#include "base/hash.h"
#include "heap/names/spelling.h"
#include "heap/type_roles.h"

/* More statics than this with one name and type are taken for copies of one, as in load contexts, and merged. */
#define MOST_NAMESAKES 4
/* A type of the framework that comes again after more steps than this is more likely another object's part. */
#define LONGEST_LINK 3

struct type_facts {
    uint64_t name_hash;
    uint32_t first_namesake; /* each load of an assembly has its own copy of a type */
    enum type_role role;
};

struct route_origin {
    uint32_t holder; /* the root for a top route, else the type with the field; NO_INDEX once it is labelled */
    unsigned depth;
};

/* Keys are stored, so this may not change. */
static uint64_t mix_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = hash_word(hash, (uint8_t)*text);
    return hash_word(hash, 256);
}

static void learn_types(struct route_finder *finder)
{
    const struct type_table *table = &finder->graph->types;
    struct index_map by_name = {0};
    finder->types = xcalloc(table->types.count, sizeof *finder->types);
    for (uint32_t type = 0; type < table->types.count; type++) {
        uint64_t name_hash = mix_text(0, table->types.items[type].name);
        enum type_role role = type_role(table, type);
        uint64_t identity = hash_word(mix_text(name_hash, table->types.items[type].source_name), role);
        if (index_map_get(&by_name, identity) == NO_INDEX)
            index_map_put(&by_name, identity, type);
        finder->types[type] = (struct type_facts){name_hash, index_map_get(&by_name, identity), role};
    }
    index_map_free(&by_name);
}

/* The runtime gives a static's field alone, and an imported file may give its class too. */
static uint64_t mix_static_name(uint64_t hash, const char *name)
{
    char *field = name ? field_alone(name) : NULL;
    hash = mix_text(hash, field);
    free(field);
    return hash;
}

static uint64_t top_key(const struct route_finder *finder, uint32_t root, uint32_t type)
{
    if (root == NO_INDEX)
        return hash_word(finder->types[type].name_hash, NO_ROOT);
    const struct root *record = &finder->graph->roots.items[root];
    const char *name = finder->names ? names_runtime_root(finder->names, root) : record->name;
    return mix_static_name(hash_word(finder->types[type].name_hash, record->kind), name);
}

void route_finder_init(struct route_finder *finder, const struct graph *graph, struct names *names,
                       enum route_detail detail)
{
    *finder = (struct route_finder){graph, names, detail, .weak_values = object_set_new(graph->object_count)};
    ARRAY_PUSH(&finder->routes, (struct route){0});
    ARRAY_PUSH(&finder->origins, (struct route_origin){NO_INDEX, 0});
    learn_types(finder);
    ARRAY_EACH(entry, &graph->dependents)
        object_set_add(&finder->weak_values, entry->value);
    for (uint32_t root = 0; root < graph->roots.count; root++) {
        if (graph->roots.items[root].kind != ROOT_STATIC)
            continue;
        uint64_t key = top_key(finder, root, graph->type[graph->roots.items[root].object]);
        uint32_t namesakes = index_map_get(&finder->statics_by_key, key);
        index_map_put(&finder->statics_by_key, key, namesakes == NO_INDEX ? 1 : namesakes + 1);
    }
}

void route_finder_free(struct route_finder *finder)
{
    routes_free(&finder->routes);
    ARRAY_FREE(&finder->origins);
    free(finder->types);
    index_map_free(&finder->children);
    index_map_free(&finder->tops);
    index_map_free(&finder->statics_by_key);
    object_set_free(&finder->weak_values);
}

uint32_t route_finder_namesake(const struct route_finder *finder, uint32_t type)
{
    return finder->types[type].first_namesake;
}

static uint32_t add_route(struct route_finder *finder, struct route route, uint32_t holder)
{
    ARRAY_PUSH(&finder->origins, (struct route_origin){holder, finder->origins.items[route.parent].depth + 1});
    ARRAY_PUSH(&finder->routes, route);
    return (uint32_t)finder->routes.count - 1;
}

struct footing route_finder_start(struct route_finder *finder, uint32_t root, uint32_t type)
{
    type = finder->types[type].first_namesake;
    struct route top = {.type = type,
                        .root_kind = NO_ROOT,
                        .key = top_key(finder, root, type),
                        .type_key = finder->types[type].name_hash};
    uint64_t identity = hash_word(top.key, type);
    if (root != NO_INDEX) {
        const struct root *record = &finder->graph->roots.items[root];
        top.root_kind = (uint8_t)record->kind;
        if (record->kind == ROOT_STATIC && index_map_get(&finder->statics_by_key, top.key) <= MOST_NAMESAKES)
            top.slot = record->id;
        identity = hash_word(mix_text(identity, record->name), top.slot);
    }
    uint32_t route = index_map_get(&finder->tops, identity);
    if (route == NO_INDEX)
        index_map_put(&finder->tops, identity, route = add_route(finder, top, root));
    return (struct footing){route, type, false};
}

static bool is_internal(const struct route_finder *finder, struct footing parent, uint32_t type)
{
    enum type_role role = finder->types[type].role, parent_role = finder->types[parent.type].role;
    if (finder->detail == SHOW_INTERNALS ||
        finder->types[finder->routes.items[parent.route].type].role != ROLE_COLLECTION)
        return false;
    return role == ROLE_SPINE || role == ROLE_NODE ||
           (role == ROLE_ARRAY && (parent_role == ROLE_COLLECTION || parent_role == ROLE_SPINE));
}

/* The route at or above `route` that an object of `type` folds into, or 0. */
static uint32_t find_repeat(const struct route_finder *finder, uint32_t route, uint32_t type)
{
    enum type_role role = finder->types[type].role, most_telling = role < ROLE_NODE ? ROLE_NODE : role;
    /* In full detail, a type of the framework may come twice, as a delegate does in its own invocation list. */
    unsigned longest_link = finder->detail == SHOW_INTERNALS ? 1 : LONGEST_LINK, steps = 1;
    uint32_t nearest = 0;
    for (uint32_t at = route; at; at = finder->routes.items[at].parent, steps++) {
        uint32_t passed = finder->routes.items[at].type;
        if (passed == type && (steps <= longest_link || nearest || role == ROLE_APPLICATION))
            return nearest ? nearest : at;
        if (passed == type)
            nearest = at;
        if (finder->types[passed].role > most_telling)
            break;
    }
    return 0;
}

struct footing route_finder_step(struct route_finder *finder, struct footing parent, uint32_t type, bool weak_value)
{
    type = finder->types[type].first_namesake;
    if (!weak_value && is_internal(finder, parent, type))
        return (struct footing){parent.route, type, true};
    uint64_t identity = (uint64_t)parent.route << 32 | type << 1 | weak_value;
    uint32_t route = index_map_get(&finder->children, identity);
    if (route != NO_INDEX)
        return (struct footing){route, type, false};

    const struct route *above = &finder->routes.items[parent.route];
    if ((route = find_repeat(finder, parent.route, type))) {
        finder->routes.items[route].flags |= ROUTE_REPEATS;
    } else if (tree_has_room(finder->graph, finder->routes.count, finder->origins.items[parent.route].depth + 1)) {
        struct route child = {parent.route,
                              type,
                              above->root_kind,
                              weak_value ? ROUTE_WEAK_VALUE : 0,
                              .key = hash_word(hash_word(above->key, weak_value), finder->types[type].name_hash),
                              .type_key = finder->types[type].name_hash};
        route = add_route(finder, child, parent.is_part || weak_value ? NO_INDEX : parent.type);
    } else {
        return (struct footing){parent.route, above->type, true};
    }
    index_map_put(&finder->children, identity, route);
    return (struct footing){route, type, false};
}

void route_finder_label(struct route_finder *finder, uint32_t route)
{
    for (; route; route = finder->routes.items[route].parent) {
        struct route *at = &finder->routes.items[route];
        uint32_t holder = finder->origins.items[route].holder;
        if (holder == NO_INDEX)
            continue;
        finder->origins.items[route].holder = NO_INDEX;
        const char *label = NULL;
        if (!at->parent) {
            label = finder->graph->roots.items[holder].name;
        } else if (finder->names) {
            struct field_names fields = names_of_reference(finder->names, holder, at->type);
            label = fields.text;
            at->flags |= fields.count > 1 ? ROUTE_CANDIDATES : 0;
        }
        at->label = label ? xstrdup(label) : NULL;
    }
}
