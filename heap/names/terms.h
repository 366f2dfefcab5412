/* A *term* is a type with its arguments filled in, whether the runtime or a signature described it. Terms are
 * interned and known by index. Two types of one full name count as the same, so a test of fit errs towards "may". */
#pragma once

#include "heap/names/catalog.h"

#define UNKNOWN_TERM 0

struct term {
    uint64_t id;
    uint32_t entry;          /* NO_INDEX for an array, and where the definition is not known */
    uint32_t first_argument; /* in `lists` */
    uint32_t first_ancestor; /* in `lists`; NO_INDEX until it is asked for */
    uint16_t ancestor_count;
    uint8_t kind, argument_count; /* an enum shape_kind, but no parameter */
    bool knows_all_bases, knows_all_interfaces;
};

struct terms {
    const struct catalog *catalog;
    ARRAY(struct term) all;
    ARRAY(uint32_t) lists;
    struct index_map by_content;
    uint32_t *of_types; /* by index in the type table */
    uint64_t object_id, array_id, castable_id, vector_interface_ids[5];
    unsigned steps_left;
};

void terms_init(struct terms *terms, const struct catalog *catalog);
void terms_free(struct terms *terms);

uint32_t term_of_type(struct terms *terms, uint32_t type);
/* `shape` is an index in that module's digest. Its parameters stand for the arguments of the term `context`. */
uint32_t term_of_shape(struct terms *terms, uint32_t module, uint32_t shape, uint32_t context);
/* The base class of a term that has an entry, or NO_INDEX if it has none. */
uint32_t term_base(struct terms *terms, uint32_t term);
/* Whether the type is, extends or implements the one with this id, as far as is known. */
bool term_descends_from(struct terms *terms, uint32_t term, uint64_t id);

/* False only if a variable of the type `declared` cannot hold an object of the type `actual`. */
bool term_may_hold(struct terms *terms, uint32_t declared, uint32_t actual);

/* By value, since adding a term moves the others. */
static inline struct term term_at(const struct terms *terms, uint32_t term)
{
    return terms->all.items[term];
}

static inline uint32_t term_argument(const struct terms *terms, uint32_t term, uint64_t number)
{
    const struct term *whole = &terms->all.items[term];
    return number < whole->argument_count ? terms->lists.items[whole->first_argument + number] : UNKNOWN_TERM;
}

/* Of enum definition_flag; 0 if the definition is not known. */
static inline unsigned term_flags(const struct terms *terms, uint32_t term)
{
    uint32_t entry = terms->all.items[term].entry;
    return entry == NO_INDEX ? 0 : entry_definition(terms->catalog, entry)->flags;
}
