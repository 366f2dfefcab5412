#include "heap/names/references.h"

#include "base/text.h"
#include "heap/names/spelling.h"
#include "heap/type_roles.h"

#define MOST_FIELDS_A_TYPE 16384
#define MOST_BASES 256
#define LONGEST_FIELD_PATH 4096

/* A place in an object that may hold a reference. */
struct slot {
    char *path;
    uint32_t term;
    bool is_bookkeeping;
};

/* All of a type's slots, or none if some are not known. */
struct layout {
    size_t first, end;
};

struct lister {
    struct references *references;
    struct buffer path;
    unsigned fields_left;
    bool is_async_box;
};

/* Fields of type object that only the core library fills. A task's state is the caller's, but in an async method. */
static bool is_bookkeeping(const struct lister *lister, uint64_t owner, const char *name)
{
    if (!strcmp(name, "m_continuationObject") || (lister->is_async_box && !strcmp(name, "m_stateObject")))
        return owner == type_name_id(0, "System.Threading.Tasks", "Task");
    return (!strcmp(name, "_methodBase") && owner == SYSTEM_TYPE_ID("Delegate")) ||
           (!strcmp(name, "_invocationList") && owner == SYSTEM_TYPE_ID("MulticastDelegate"));
}

static bool is_of_core_library(struct terms *terms, uint32_t term)
{
    static const char core[] = "System.Private.CoreLib";
    uint32_t entry = term_at(terms, term).entry;
    return entry_digest(terms->catalog, entry)->header.assembly == assembly_name_id(core, strlen(core));
}

/* Those fields hold delegates and the core library's own types, of which List<object> is the only collection. */
static bool may_be_bookkeeping(struct terms *terms, uint32_t type)
{
    uint32_t term = term_of_type(terms, type);
    const char *name = terms->catalog->table->types.items[type].name;
    if (text_starts_with(name, "System.Collections."))
        return !strcmp(name, "System.Collections.Generic.List<System.Object>");
    return term_at(terms, term).entry == NO_INDEX || is_of_core_library(terms, term) ||
           term_descends_from(terms, term, SYSTEM_TYPE_ID("Delegate"));
}

/* Lists the fields that the type itself declares, and in place of a struct, those of the struct. */
static bool list_fields(struct lister *lister, uint32_t owner, unsigned depth)
{
    struct terms *terms = lister->references->terms;
    struct term whole = term_at(terms, owner);
    struct entry place = terms->catalog->entries.items[whole.entry];
    const struct digest *digest = entry_digest(terms->catalog, whole.entry);
    size_t prefix = lister->path.count;
    for (uint32_t i = digest->types[place.type].first_field; i < digest_fields_end(digest, place.type); i++) {
        const struct field *field = &digest->fields[i];
        if (!lister->fields_left-- || prefix > LONGEST_FIELD_PATH)
            return false;
        if (field->is_static)
            continue;
        uint32_t term = term_of_shape(terms, place.module, field->shape, owner);
        const char *name = digest->strings + field->name;
        lister->path.count = prefix;
        spell_field(name, &lister->path);
        bool is_value = term_at(terms, term).kind == SHAPE_VALUE;
        if (is_value && term_at(terms, term).entry != NO_INDEX) {
            buffer_put_u8(&lister->path, '.');
            if (depth == DEEPEST_SHAPE || !list_fields(lister, term, depth + 1))
                return false;
        } else {
            ARRAY_PUSH(&lister->references->slots,
                       (struct slot){xstrndup((const char *)lister->path.items, lister->path.count),
                                     is_value ? UNKNOWN_TERM : term, is_bookkeeping(lister, whole.id, name)});
        }
    }
    return true;
}

static bool list_object(struct lister *lister, uint32_t term)
{
    struct terms *terms = lister->references->terms;
    if (term_at(terms, term).kind == SHAPE_VECTOR || term_at(terms, term).kind == SHAPE_MATRIX) {
        term = term_argument(terms, term, 0);
        if (term_at(terms, term).kind != SHAPE_VALUE)
            return false;
    }
    for (unsigned bases = 0; term != NO_INDEX; term = term_base(terms, term), bases++) {
        lister->path.count = 0;
        if (bases == MOST_BASES || term_at(terms, term).entry == NO_INDEX || !list_fields(lister, term, 0))
            return false;
    }
    return true;
}

static struct layout layout_of(struct references *references, uint32_t type)
{
    uint32_t index = index_map_get(&references->layouts_by_type, type);
    if (index != NO_INDEX)
        return references->layouts.items[index];
    struct lister lister = {references, .fields_left = MOST_FIELDS_A_TYPE,
                            .is_async_box = type_is_async_box(references->terms->catalog->table, type)};
    size_t first = references->slots.count;
    if (!list_object(&lister, term_of_type(references->terms, type)))
        while (references->slots.count > first)
            free(references->slots.items[--references->slots.count].path);
    ARRAY_FREE(&lister.path);
    struct layout layout = {first, references->slots.count};
    index_map_put(&references->layouts_by_type, type, (uint32_t)references->layouts.count);
    ARRAY_PUSH(&references->layouts, layout);
    return layout;
}

static struct field_names find_fields(struct references *references, uint32_t holder, uint32_t target)
{
    struct terms *terms = references->terms;
    /* An object of a type that can be unloaded refers to one of these through no field. */
    if (!strcmp(terms->catalog->table->types.items[target].runtime_name, "System.Reflection.LoaderAllocator"))
        return (struct field_names){0};
    struct layout layout = layout_of(references, holder);
    uint32_t actual = term_of_type(terms, target);
    ARRAY(const char *) paths = {0};
    struct buffer text = {0};
    for (size_t i = layout.first; i < layout.end; i++) {
        const struct slot *slot = &references->slots.items[i];
        if (!term_may_hold(terms, slot->term, actual) || (slot->is_bookkeeping && !may_be_bookkeeping(terms, target)))
            continue;
        buffer_printf(&text, "%s%s", paths.count ? " | " : "", slot->path);
        ARRAY_PUSH(&paths, slot->path);
    }
    return (struct field_names){(uint32_t)paths.count, paths.items, (const char *)text.items};
}

struct field_names references_find(struct references *references, uint32_t holder, uint32_t target)
{
    uint64_t pair = (uint64_t)holder << 32 | target;
    uint32_t index = index_map_get(&references->answers_by_pair, pair);
    if (index != NO_INDEX)
        return references->answers.items[index];
    struct field_names answer = find_fields(references, holder, target);
    index_map_put(&references->answers_by_pair, pair, (uint32_t)references->answers.count);
    ARRAY_PUSH(&references->answers, answer);
    return answer;
}

void references_free(struct references *references)
{
    ARRAY_EACH(slot, &references->slots)
        free(slot->path);
    ARRAY_EACH(answer, &references->answers) {
        free((void *)answer->items);
        free((void *)answer->text);
    }
    ARRAY_FREE(&references->slots);
    ARRAY_FREE(&references->layouts);
    ARRAY_FREE(&references->answers);
    index_map_free(&references->layouts_by_type);
    index_map_free(&references->answers_by_pair);
}
