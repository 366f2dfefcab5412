/* Finds the class of each static. The runtime reports a static's field name, slot and value, and not its class. But:
 *
 *  - it reports them in order: modules as they were loaded, then classes and fields as the metadata lists them,
 *    leaving out those that are null;
 *  - the value must fit the field's type;
 *  - a class's slots are one block, structs (which are boxed) first, and no other class has a slot in it.
 *
 * So each static has a set of *placements*, and a *reading* of the whole report picks one for each, such that every
 * two neighbours agree. A pass forwards and a pass backwards leave the placements that are part of some reading. A
 * static is named only if all of those give the same name.
 *
 * An opaque module may declare any field, so it is a placement for every static, but for a *witness*: one that fits a
 * field of its name whose type no other assembly can name. */
#include "heap/names/statics.h"

#include "heap/names/spelling.h"

#define HOST_OF_DYNAMIC_METHODS "Anonymously Hosted DynamicMethods Assembly" /* it has no types */
#define MOST_STEPS (1U << 26)
#define MOST_PLACEMENTS (1U << 22)

/* A static field, or the whole of an opaque module. They are listed in the order of the runtime's report. */
struct site {
    uint64_t only_type; /* the id that the value's type must have, or 0 */
    uint32_t next;      /* the next site of the same name, or the next opaque one */
    uint32_t entry;     /* the class; NO_INDEX if the module is opaque */
    uint32_t field;
    uint32_t term;                   /* NO_INDEX until it is needed */
    uint32_t slot_index, slot_count; /* in the class's block. The count is NO_INDEX until needed, and 0 if unknown */
};

struct placement {
    uint32_t site;
    bool is_ruled_out;
};

/* A static, with its placements in the order of their sites. */
struct report {
    uint32_t root;
    uint64_t slot;
    size_t first, end;
};

struct solver {
    struct terms *terms;
    const struct catalog *catalog;
    const struct graph *graph;
    ARRAY(struct site) sites;
    struct index_map sites_by_name;
    uint32_t first_opaque;
    ARRAY(struct placement) placements;
    ARRAY(struct report) reports; /* since the last contradiction */
    uint64_t steps;
};

static uint64_t field_name_id(const char *name)
{
    return type_name_id(0, "", name);
}

static const struct shape *shape_of(const struct solver *solver, const struct site *site)
{
    const struct digest *digest = entry_digest(solver->catalog, site->entry);
    return &digest->shapes[digest->fields[site->field].shape];
}

static const char *name_of(const struct solver *solver, const struct site *site)
{
    const struct digest *digest = entry_digest(solver->catalog, site->entry);
    return digest->strings + digest->fields[site->field].name;
}

static void add_opaque_site(struct solver *solver)
{
    if (!solver->sites.count || solver->sites.items[solver->sites.count - 1].entry != NO_INDEX)
        ARRAY_PUSH(&solver->sites, (struct site){.entry = NO_INDEX});
}

static void add_sites(struct solver *solver, uint32_t index)
{
    const struct catalog_module *module = &solver->catalog->modules[index];
    const struct heap_module *loaded = &solver->catalog->table->modules.items[index];
    if (!module->is_readable && !(loaded->flags & MODULE_IS_DYNAMIC && !strcmp(loaded->path, HOST_OF_DYNAMIC_METHODS)))
        add_opaque_site(solver);
    const struct digest *digest = &module->digest;
    for (uint32_t type = 0; type < digest->header.type_count; type++) {
        /* The statics of generic classes are never reported. */
        uint32_t end = digest->types[type].arity ? 0 : digest_fields_end(digest, type);
        for (uint32_t field = digest->types[type].first_field; field < end; field++) {
            if (!digest->fields[field].is_static)
                continue;
            const struct shape *shape = &digest->shapes[digest->fields[field].shape];
            bool is_exact = shape->is_local && digest->types[shape->home].flags & DEFINES_SEALED;
            ARRAY_PUSH(&solver->sites, (struct site){.only_type = is_exact ? shape->id : 0,
                                                     .entry = module->first_entry + type,
                                                     .field = field,
                                                     .term = NO_INDEX,
                                                     .slot_count = NO_INDEX});
        }
    }
}

static int compare_load_order(const void *left, const void *right, void *modules)
{
    const struct heap_module *all = modules;
    return COMPARE(all[*(const uint32_t *)left].load_order, all[*(const uint32_t *)right].load_order);
}

static void list_sites(struct solver *solver)
{
    const struct type_table *table = solver->catalog->table;
    uint32_t *order = xcalloc(table->modules.count, sizeof *order);
    size_t count = 0;
    for (uint32_t module = 0; module < table->modules.count; module++)
        if (table->modules.items[module].load_order)
            order[count++] = module;
    qsort_r(order, count, sizeof *order, compare_load_order, table->modules.items);
    for (size_t i = 0; i < count; i++)
        add_sites(solver, order[i]);
    if (count < table->modules.count)
        add_opaque_site(solver);
    free(order);

    for (uint32_t index = (uint32_t)solver->sites.count; index--;) {
        struct site *site = &solver->sites.items[index];
        if (site->entry == NO_INDEX) {
            site->next = solver->first_opaque;
            solver->first_opaque = index;
        } else {
            uint64_t id = field_name_id(name_of(solver, site));
            site->next = index_map_get(&solver->sites_by_name, id);
            index_map_put(&solver->sites_by_name, id, index);
        }
    }
}

static uint32_t term_of_site(struct solver *solver, struct site *site)
{
    if (site->term == NO_INDEX)
        site->term = term_of_shape(solver->terms, solver->catalog->entries.items[site->entry].module,
                                   entry_digest(solver->catalog, site->entry)->fields[site->field].shape, UNKNOWN_TERM);
    return site->term;
}

/* Numbers the slots of the class that `member` is in. An enum is kept as a number, elsewhere. */
static void lay_out_class(struct solver *solver, struct site *member)
{
    struct site *first = member, *end = member;
    while (first > solver->sites.items && first[-1].entry == member->entry)
        first--;
    while (end < solver->sites.items + solver->sites.count && end->entry == member->entry)
        end++;
    uint32_t count = 0;
    bool is_known = true;
    for (int boxes = 1; boxes >= 0; boxes--)
        for (struct site *site = first; site < end; site++) {
            uint8_t kind = shape_of(solver, site)->kind;
            if ((kind == SHAPE_VALUE) != boxes)
                continue;
            unsigned flags = boxes ? term_flags(solver->terms, term_of_site(solver, site)) : 0;
            is_known &= boxes ? !!(flags & (DEFINES_STRUCT | DEFINES_ENUM)) : kind != SHAPE_UNKNOWN;
            site->slot_index = count;
            count += !(flags & DEFINES_ENUM);
        }
    for (struct site *site = first; site < end; site++)
        site->slot_count = is_known ? count : 0;
}

struct block {
    uint64_t start, end;
};

/* The slots that belong to the site's class if the site is at `slot`; at least that one. */
static struct block block_around(struct solver *solver, struct site *site, uint64_t slot)
{
    uint64_t size = solver->graph->pointer_size;
    if (site->slot_count == NO_INDEX)
        lay_out_class(solver, site);
    if (!site->slot_count)
        return (struct block){slot, slot + size};
    uint64_t start = slot - site->slot_index * size;
    return (struct block){start, start + site->slot_count * size};
}

static bool agree(struct solver *solver, uint32_t earlier, uint64_t earlier_slot, uint32_t later, uint64_t later_slot)
{
    struct site *a = &solver->sites.items[earlier], *b = &solver->sites.items[later];
    solver->steps++;
    if (earlier >= later)
        return earlier == later && a->entry == NO_INDEX;
    struct block first = block_around(solver, a, earlier_slot), second = block_around(solver, b, later_slot);
    if (a->entry == b->entry)
        return !a->slot_count || first.start == second.start;
    return first.end <= second.start || second.end <= first.start;
}

static bool follows_last_report(struct solver *solver, uint32_t site, uint64_t slot)
{
    if (!solver->reports.count)
        return true;
    const struct report *last = &solver->reports.items[solver->reports.count - 1];
    for (size_t i = last->first; i < last->end && solver->placements.items[i].site <= site; i++)
        if (agree(solver, solver->placements.items[i].site, last->slot, site, slot))
            return true;
    return false;
}

static bool has_private_type(const struct solver *solver, const struct site *site)
{
    const struct shape *shape = shape_of(solver, site);
    for (const struct shape *part = shape; part < shape + shape->span; part++)
        if (part->is_local && !(entry_digest(solver->catalog, site->entry)->types[part->home].flags & DEFINES_VISIBLE))
            return true;
    return false;
}

/* Whether a type or one of its arguments is defined in the module. It tells a module from a second copy. */
static bool involves_module(const struct solver *solver, uint32_t term, uint32_t module, unsigned *steps_left)
{
    struct term whole = term_at(solver->terms, term);
    if (whole.entry != NO_INDEX && solver->catalog->entries.items[whole.entry].module == module)
        return true;
    for (unsigned i = 0; i < whole.argument_count && *steps_left; i++) {
        --*steps_left;
        if (involves_module(solver, term_argument(solver->terms, term, i), module, steps_left))
            return true;
    }
    return false;
}

static int compare_placements(const void *left, const void *right)
{
    return COMPARE(((const struct placement *)left)->site, ((const struct placement *)right)->site);
}

/* The pass forwards: lists the placements of a root that can follow one of the root before it. */
static struct report place(struct solver *solver, uint32_t index)
{
    const struct root *root = &solver->graph->roots.items[index];
    struct report report = {index, root->id, .first = solver->placements.count};
    uint32_t actual = term_of_type(solver->terms, solver->graph->type[root->object]);
    uint64_t actual_id = term_at(solver->terms, actual).id;
    bool is_witness = false;
    for (uint32_t next = index_map_get(&solver->sites_by_name, field_name_id(root->name)); next != NO_INDEX;
         next = solver->sites.items[next].next) {
        struct site *site = &solver->sites.items[next];
        solver->steps++;
        if ((site->only_type && site->only_type != actual_id) || !follows_last_report(solver, next, root->id) ||
            !term_may_hold(solver->terms, term_of_site(solver, site), actual))
            continue;
        ARRAY_PUSH(&solver->placements, (struct placement){.site = next});
        unsigned steps_left = DEEPEST_SHAPE;
        is_witness = is_witness ||
                     (has_private_type(solver, site) &&
                      involves_module(solver, actual, solver->catalog->entries.items[site->entry].module, &steps_left));
    }
    for (uint32_t next = solver->first_opaque; next != NO_INDEX && !is_witness; next = solver->sites.items[next].next)
        if (solver->steps++, follows_last_report(solver, next, root->id))
            ARRAY_PUSH(&solver->placements, (struct placement){.site = next});
    report.end = solver->placements.count;
    if (report.end > report.first)
        qsort(solver->placements.items + report.first, report.end - report.first, sizeof(struct placement),
              compare_placements);
    return report;
}

/* The pass backwards: rules out the placements that none of the next report can follow. */
static void prune(struct solver *solver, const struct report *report)
{
    const struct report *next = report + 1;
    struct placement *all = solver->placements.items;
    size_t end = next->end;
    while (end > next->first && all[end - 1].is_ruled_out)
        end--;
    for (size_t i = report->first; i < report->end; i++) {
        all[i].is_ruled_out = true;
        for (size_t j = end; j-- > next->first && all[j].site >= all[i].site && all[i].is_ruled_out;)
            all[i].is_ruled_out = (solver->steps++, all[j].is_ruled_out) ||
                                  !agree(solver, all[i].site, report->slot, all[j].site, next->slot);
    }
}

static char *certain_name(const struct solver *solver, const struct report *report)
{
    const struct site *found = NULL;
    for (size_t i = report->first; i < report->end; i++) {
        const struct site *site = &solver->sites.items[solver->placements.items[i].site];
        if (solver->placements.items[i].is_ruled_out)
            continue;
        if (site->entry == NO_INDEX || (found && entry_definition(solver->catalog, found->entry)->id !=
                                                     entry_definition(solver->catalog, site->entry)->id))
            return NULL;
        found = site;
    }
    if (!found)
        return NULL;
    struct buffer text = {0};
    spell_entry(solver->catalog, found->entry, NULL, &text);
    buffer_put_u8(&text, '.');
    spell_field(name_of(solver, found), &text);
    return buffer_take_string(&text);
}

/* Names the reports so far, and starts afresh. */
static void conclude(struct solver *solver, char **names)
{
    for (size_t i = solver->reports.count; i-- && solver->steps < MOST_STEPS;) {
        const struct report *report = &solver->reports.items[i];
        if (i + 1 < solver->reports.count)
            prune(solver, report);
        names[report->root] = certain_name(solver, report);
    }
    solver->reports.count = solver->placements.count = 0;
}

void statics_name(struct terms *terms, const struct graph *graph, char **names)
{
    struct solver solver = {.terms = terms, .catalog = terms->catalog, .graph = graph, .first_opaque = NO_INDEX};
    list_sites(&solver);
    for (uint32_t root = 0; root < graph->roots.count && solver.steps < MOST_STEPS; root++) {
        if (graph->roots.items[root].kind != ROOT_STATIC || !graph->roots.items[root].name)
            continue;
        struct report report = place(&solver, root);
        if (report.first < report.end && report.end < MOST_PLACEMENTS) {
            ARRAY_PUSH(&solver.reports, report);
        } else {
            /* No reading explains this static. It or the one before is not what it seems, so neither is named. */
            solver.reports.count -= solver.reports.count > 0;
            conclude(&solver, names);
        }
    }
    conclude(&solver, names);
    ARRAY_FREE(&solver.sites);
    ARRAY_FREE(&solver.placements);
    ARRAY_FREE(&solver.reports);
    index_map_free(&solver.sites_by_name);
}
