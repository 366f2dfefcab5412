#include "heap/names/terms.h"

#include "base/hash.h"

#define MOST_ANCESTORS 256
#define MOST_TERMS (1U << 22)
#define MOST_STEPS_A_TEST 4096
#define ELEMENT_MATRIX 0x14

void terms_init(struct terms *terms, const struct catalog *catalog)
{
    static const char *const vector_interfaces[] = {"IEnumerable`1", "ICollection`1", "IList`1",
                                                    "IReadOnlyCollection`1", "IReadOnlyList`1"};
    size_t type_count = catalog->table->types.count;
    *terms = (struct terms){
        .catalog = catalog,
        .of_types = memset(xcalloc(type_count, sizeof(uint32_t)), 0xff, type_count * sizeof(uint32_t)),
        .object_id = SYSTEM_TYPE_ID("Object"),
        .array_id = SYSTEM_TYPE_ID("Array"),
        .castable_id = type_name_id(0, "System.Runtime.InteropServices", "IDynamicInterfaceCastable"),
    };
    for (size_t i = 0; i < COUNT_OF(vector_interfaces); i++)
        terms->vector_interface_ids[i] = type_name_id(0, "System.Collections.Generic", vector_interfaces[i]);
    ARRAY_PUSH(&terms->all, (struct term){.kind = SHAPE_UNKNOWN, .entry = NO_INDEX});
}

void terms_free(struct terms *terms)
{
    ARRAY_FREE(&terms->all);
    ARRAY_FREE(&terms->lists);
    index_map_free(&terms->by_content);
    free(terms->of_types);
}

static uint32_t intern(struct terms *terms, struct term term, const uint32_t *arguments)
{
    uint64_t key = hash_word(hash_word(term.id, term.entry), term.kind);
    for (unsigned i = 0; i < term.argument_count; i++)
        key = hash_word(key, arguments[i] + 1ULL);
    uint32_t index = index_map_get(&terms->by_content, key);
    if (index != NO_INDEX)
        return index;
    if (terms->all.count == MOST_TERMS)
        return UNKNOWN_TERM;
    term.first_argument = (uint32_t)terms->lists.count;
    term.first_ancestor = NO_INDEX;
    for (unsigned i = 0; i < term.argument_count; i++)
        ARRAY_PUSH(&terms->lists, arguments[i]);
    index_map_put(&terms->by_content, key, (uint32_t)terms->all.count);
    ARRAY_PUSH(&terms->all, term);
    return (uint32_t)terms->all.count - 1;
}

static uint32_t describe_type(struct terms *terms, uint32_t index, unsigned depth)
{
    if (index == NO_INDEX || depth == DEEPEST_SHAPE)
        return UNKNOWN_TERM;
    if (terms->of_types[index] != NO_INDEX)
        return terms->of_types[index];
    terms->of_types[index] = UNKNOWN_TERM;
    const struct type_table *table = terms->catalog->table;
    const struct heap_type *type = &table->types.items[index];
    struct term term = {.entry = catalog_entry_of_type(terms->catalog, type), .kind = SHAPE_CLASS};
    if (type->flags & TYPE_IS_ARRAY) {
        term.kind = type->element_type == ELEMENT_MATRIX ? SHAPE_MATRIX : SHAPE_VECTOR;
        term.argument_count = 1;
    } else if (term.entry != NO_INDEX && type->argument_count <= UINT8_MAX) {
        const struct definition *definition = entry_definition(terms->catalog, term.entry);
        term.id = definition->id;
        term.kind = definition->flags & (DEFINES_STRUCT | DEFINES_ENUM) ? SHAPE_VALUE : SHAPE_CLASS;
        term.argument_count = (uint8_t)type->argument_count;
    } else {
        return UNKNOWN_TERM;
    }
    uint32_t arguments[UINT8_MAX];
    for (unsigned i = 0; i < term.argument_count; i++) {
        uint32_t argument =
            i < type->argument_count ? index_map_get(&table->types_by_id, type->arguments[i]) : NO_INDEX;
        arguments[i] = describe_type(terms, argument, depth + 1);
    }
    return terms->of_types[index] = intern(terms, term, arguments);
}

uint32_t term_of_type(struct terms *terms, uint32_t type)
{
    return describe_type(terms, type, 0);
}

static uint32_t describe_shape(struct terms *terms, uint32_t module, const struct shape *shape, uint32_t context,
                               unsigned depth)
{
    if (shape->kind == SHAPE_UNKNOWN || depth == DEEPEST_SHAPE)
        return UNKNOWN_TERM;
    if (shape->kind == SHAPE_PARAMETER)
        return term_argument(terms, context, shape->id);
    uint32_t arguments[UINT8_MAX];
    const struct shape *argument = shape + 1;
    for (unsigned i = 0; i < shape->argument_count; i++, argument += argument->span)
        arguments[i] = describe_shape(terms, module, argument, context, depth + 1);
    struct term term = {
        .id = shape->id, .entry = NO_INDEX, .kind = shape->kind, .argument_count = shape->argument_count};
    if (shape->kind == SHAPE_CLASS || shape->kind == SHAPE_VALUE)
        term.entry = catalog_entry_of_shape(terms->catalog, module, shape);
    return intern(terms, term, arguments);
}

uint32_t term_of_shape(struct terms *terms, uint32_t module, uint32_t shape, uint32_t context)
{
    return describe_shape(terms, module, &terms->catalog->modules[module].digest.shapes[shape], context, 0);
}

uint32_t term_base(struct terms *terms, uint32_t term)
{
    uint32_t entry = term_at(terms, term).entry, base = entry_definition(terms->catalog, entry)->base;
    return base == NO_INDEX ? NO_INDEX : term_of_shape(terms, terms->catalog->entries.items[entry].module, base, term);
}

static bool is_array(struct term term)
{
    return term.kind == SHAPE_VECTOR || term.kind == SHAPE_MATRIX;
}

struct ancestry {
    uint32_t items[MOST_ANCESTORS];
    uint16_t count;
    bool overflows;
};

static void add_ancestor(struct ancestry *ancestry, uint32_t term)
{
    for (unsigned i = 0; i < ancestry->count; i++)
        if (ancestry->items[i] == term)
            return;
    ancestry->overflows |= ancestry->count == MOST_ANCESTORS;
    if (!ancestry->overflows)
        ancestry->items[ancestry->count++] = term;
}

/* Returns whether it reached the first class. */
static bool add_bases(struct terms *terms, struct ancestry *ancestry, uint32_t term)
{
    if (is_array(term_at(terms, term)))
        term = describe_shape(terms, 0, &(struct shape){.id = terms->array_id, .kind = SHAPE_CLASS}, UNKNOWN_TERM, 0);
    for (; term != NO_INDEX; term = term_base(terms, term)) {
        ancestry->items[ancestry->count++] = term;
        if (term_at(terms, term).entry == NO_INDEX || ancestry->count == MOST_ANCESTORS)
            return false;
    }
    return true;
}

/* Returns the term, which by then lists itself, its base classes and all their interfaces. */
static struct term with_ancestors(struct terms *terms, uint32_t term)
{
    if (term_at(terms, term).first_ancestor != NO_INDEX)
        return term_at(terms, term);
    struct ancestry ancestry;
    ancestry.count = 0;
    ancestry.overflows = false;
    bool knows_all_bases = add_bases(terms, &ancestry, term), knows_all = knows_all_bases;
    for (unsigned i = 0; i < ancestry.count && !ancestry.overflows; i++) {
        uint32_t entry = term_at(terms, ancestry.items[i]).entry;
        if (entry == NO_INDEX) {
            knows_all = false;
            continue;
        }
        struct entry place = terms->catalog->entries.items[entry];
        const struct digest *digest = entry_digest(terms->catalog, entry);
        for (uint32_t next = digest->types[place.type].first_interface;
             next < digest_interfaces_end(digest, place.type) && !ancestry.overflows; next++)
            add_ancestor(&ancestry,
                         term_of_shape(terms, place.module, digest->interfaces[next].shape, ancestry.items[i]));
    }
    struct term *whole = &terms->all.items[term];
    whole->first_ancestor = (uint32_t)terms->lists.count;
    whole->ancestor_count = ancestry.count;
    whole->knows_all_bases = knows_all_bases;
    whole->knows_all_interfaces = knows_all && !ancestry.overflows;
    for (unsigned i = 0; i < ancestry.count; i++)
        ARRAY_PUSH(&terms->lists, ancestry.items[i]);
    return *whole;
}

bool term_descends_from(struct terms *terms, uint32_t term, uint64_t id)
{
    struct term whole = with_ancestors(terms, term);
    for (unsigned i = 0; i < whole.ancestor_count; i++)
        if (term_at(terms, terms->lists.items[whole.first_ancestor + i]).id == id)
            return true;
    return false;
}

/* The budget of steps also bounds the depth of the tests below, which call one another. */
static bool is_undecidable(struct terms *terms, uint32_t a, uint32_t b)
{
    if (a == b || a == UNKNOWN_TERM || b == UNKNOWN_TERM || !terms->steps_left)
        return true;
    terms->steps_left--;
    return false;
}

static bool may_equal(struct terms *terms, uint32_t a, uint32_t b)
{
    if (is_undecidable(terms, a, b))
        return true;
    struct term left = term_at(terms, a), right = term_at(terms, b);
    if (left.id != right.id || (is_array(left) && left.kind != right.kind))
        return false;
    for (unsigned i = 0; i < left.argument_count; i++)
        if (!may_equal(terms, term_argument(terms, a, i), term_argument(terms, b, i)))
            return false;
    return true;
}

static bool may_hold(struct terms *terms, uint32_t declared, uint32_t actual);

/* Variance applies to reference types only. */
static bool may_stand_for(struct terms *terms, uint32_t declared, uint32_t actual)
{
    if (term_at(terms, declared).kind == SHAPE_VALUE || term_at(terms, actual).kind == SHAPE_VALUE)
        return may_equal(terms, declared, actual);
    return may_hold(terms, declared, actual);
}

/* The runtime lets an array of integers pass for one of the other sign, or for one of an enum. Returns a bit for each
 * size that the type may have as such an integer. */
static unsigned integer_sizes(const struct terms *terms, uint32_t term)
{
    static const char *const integers[] = {"SByte",  "Byte",  "Int16",  "UInt16", "Int32",
                                           "UInt32", "Int64", "UInt64", "IntPtr", "UIntPtr"};
    struct term whole = term_at(terms, term);
    if (whole.kind != SHAPE_VALUE)
        return 0;
    if (whole.entry == NO_INDEX || term_flags(terms, term) & DEFINES_ENUM)
        return ~0U;
    for (unsigned i = 0; i < COUNT_OF(integers); i++)
        if (whole.id == SYSTEM_TYPE_ID(integers[i]))
            return 1U << i / 2;
    return 0;
}

static bool elements_may_fit(struct terms *terms, uint32_t declared, uint32_t actual)
{
    declared = term_argument(terms, declared, 0);
    actual = term_argument(terms, actual, 0);
    return may_stand_for(terms, declared, actual) || integer_sizes(terms, declared) & integer_sizes(terms, actual);
}

/* The two are instances of one generic type. */
static bool arguments_may_fit(struct terms *terms, uint32_t declared, uint32_t actual)
{
    struct term whole = term_at(terms, actual);
    if (whole.entry == NO_INDEX)
        return true;
    uint64_t variance = entry_definition(terms->catalog, whole.entry)->variance;
    for (unsigned i = 0; i < whole.argument_count && i < 32; i++, variance >>= 2) {
        uint32_t wanted = term_argument(terms, declared, i), given = term_argument(terms, actual, i);
        if (!((variance & 3) == COVARIANT       ? may_stand_for(terms, wanted, given)
              : (variance & 3) == CONTRAVARIANT ? may_stand_for(terms, given, wanted)
                                                : may_equal(terms, wanted, given)))
            return false;
    }
    return true;
}

static bool may_hold(struct terms *terms, uint32_t declared, uint32_t actual)
{
    struct term wanted = term_at(terms, declared);
    if (is_undecidable(terms, declared, actual) || wanted.id == terms->object_id)
        return true;
    if (is_array(wanted))
        return wanted.kind == term_at(terms, actual).kind && elements_may_fit(terms, declared, actual);
    struct term given = with_ancestors(terms, actual);
    for (size_t i = 0; given.kind == SHAPE_VECTOR && i < COUNT_OF(terms->vector_interface_ids); i++)
        if (wanted.id == terms->vector_interface_ids[i])
            return elements_may_fit(terms, declared, actual);

    unsigned flags = term_flags(terms, declared);
    bool may_be_interface = wanted.entry == NO_INDEX || flags & DEFINES_INTERFACE;
    for (unsigned i = 0; i < given.ancestor_count; i++) {
        uint32_t ancestor = terms->lists.items[given.first_ancestor + i];
        uint64_t id = term_at(terms, ancestor).id;
        if (id == wanted.id ? arguments_may_fit(terms, declared, ancestor)
                            : may_be_interface && id == terms->castable_id)
            return true;
    }
    return may_be_interface ? !given.knows_all_interfaces : !given.knows_all_bases && !(flags & DEFINES_SEALED);
}

bool term_may_hold(struct terms *terms, uint32_t declared, uint32_t actual)
{
    terms->steps_left = MOST_STEPS_A_TEST;
    return may_hold(terms, declared, actual);
}
