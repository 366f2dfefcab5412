#include "heap/names/spelling.h"

#include <ctype.h>

#include "base/text.h"

#define LONGEST_SOURCE_NAME 32768

/* A compiler's name, "<subject>" and a suffix whose first letter tells its kind. The subject may be another. */
struct made_name {
    const char *subject, *suffix; /* the suffix runs to the end of the whole text */
    int length;                   /* of the subject */
};

static bool split_made_name(const char *name, struct made_name *made)
{
    int depth = 0;
    for (const char *next = name; *name == '<' && *next; next++)
        if (!(depth += (*next == '<') - (*next == '>'))) {
            *made = (struct made_name){name + 1, next + 1, (int)(next - name - 1)};
            return true;
        }
    return false;
}

/* Top-level statements are in the method "<Main>$". */
static void spell_method(struct made_name made, struct buffer *text)
{
    struct made_name inner;
    if (split_made_name(made.subject, &inner) && *inner.suffix == '$')
        made = inner;
    if (text_starts_with(made.subject, ".ctor>"))
        buffer_printf(text, "constructor");
    else if (text_starts_with(made.subject, ".cctor>"))
        buffer_printf(text, "static constructor");
    else
        buffer_printf(text, "%.*s", made.length, made.subject);
}

/* The subject of a state machine is a method, a lambda "<M>b__0", or a local function "<M>g__Name|0_0". */
static void spell_function(struct made_name made, struct buffer *text)
{
    struct made_name inner;
    if (split_made_name(made.subject, &inner) && *inner.suffix != '$') {
        if (text_starts_with(inner.suffix, "g__"))
            buffer_printf(text, "%.*s in ", (int)strcspn(inner.suffix + 3, "|>"), inner.suffix + 3);
        else
            buffer_printf(text, "lambda in ");
        made = inner;
    }
    spell_method(made, text);
}

static bool implements(const struct digest *digest, uint32_t type, const char *namespace, const char *name)
{
    uint64_t id = type_name_id(0, namespace, name);
    for (uint32_t i = digest->types[type].first_interface; i < digest_interfaces_end(digest, type); i++)
        if (digest->shapes[digest->interfaces[i].shape].id == id)
            return true;
    return false;
}

static bool spell_made_type(const struct digest *digest, uint32_t type, struct buffer *text)
{
    const char *name = digest->strings + digest->types[type].name;
    struct made_name made;
    if (text_starts_with(name, CLOSURE_PREFIX) &&
        split_made_name(digest->strings + digest->types[type].origin, &made)) {
        const char *mark = strchr(name + strlen(CLOSURE_PREFIX), '_');
        unsigned long scope = mark ? strtoul(mark + 1, NULL, 10) : 0;
        if (scope)
            buffer_printf(text, "{closure %lu in ", scope + 1);
        else
            buffer_printf(text, "{closure in ");
        spell_method(made, text);
    } else if (!strcmp(name, "<>c")) {
        buffer_printf(text, "{lambdas");
    } else if (split_made_name(name, &made) && made.length && *made.suffix == 'd') {
        bool is_async = implements(digest, type, "System.Runtime.CompilerServices", "IAsyncStateMachine");
        if (!is_async && !implements(digest, type, "System.Collections", "IEnumerator"))
            return false;
        buffer_printf(text, "{%s ", is_async ? "async" : "iterator");
        spell_function(made, text);
    } else {
        return false;
    }
    buffer_put_u8(text, '}');
    return true;
}

static void spell_own_name(const struct digest *digest, uint32_t type, struct buffer *text)
{
    const struct definition *definition = &digest->types[type];
    if (definition->namespace)
        buffer_printf(text, "%s.", digest->strings + definition->namespace);
    if (spell_made_type(digest, type, text))
        return;
    const char *name = digest->strings + definition->name, *arity = strrchr(name, '`');
    bool ends_in_arity = arity && arity[1] && !arity[1 + strspn(arity + 1, "0123456789")];
    buffer_put(text, name, ends_in_arity ? (size_t)(arity - name) : strlen(name));
}

void spell_entry(const struct catalog *catalog, uint32_t entry, const char *const *arguments, struct buffer *text)
{
    const struct digest *digest = entry_digest(catalog, entry);
    uint32_t chain[DEEPEST_NESTING], depth = 0;
    for (uint32_t type = catalog->entries.items[entry].type; type != NO_INDEX && depth < DEEPEST_NESTING;
         type = digest->types[type].outer)
        chain[depth++] = type;
    /* A nested type repeats the parameters of its outer types before its own. */
    unsigned total = entry_definition(catalog, entry)->arity, used = 0;
    while (depth--) {
        spell_own_name(digest, chain[depth], text);
        unsigned first = used;
        for (; used < digest->types[chain[depth]].arity && used < total; used++)
            buffer_printf(text, "%s%s", used == first ? "<" : ", ", arguments[used]);
        buffer_printf(text, "%s%s", used > first ? ">" : "", depth ? "." : "");
    }
}

void spell_field(const char *name, struct buffer *text)
{
    struct made_name made;
    if (!strcmp(name, "<>4__this"))
        buffer_printf(text, "this");
    else if (split_made_name(name, &made) && made.length && *made.subject != '<' && !isdigit((uint8_t)*made.subject) &&
             (!strcmp(made.suffix, "k__BackingField") || !strcmp(made.suffix, "i__Field") ||
              !strcmp(made.suffix, "P") || text_starts_with(made.suffix, "5__")))
        buffer_printf(text, "%.*s", made.length, made.subject);
    else
        buffer_printf(text, "%s", name);
}

char *field_alone(const char *name)
{
    struct buffer text = {0};
    spell_field(name, &text);
    const char *whole = (const char *)text.items, *dot = strrchr(whole, '.');
    char *field = xstrdup(dot ? dot + 1 : whole);
    ARRAY_FREE(&text);
    return field;
}

struct speller {
    const struct catalog *catalog;
    struct type_table *table;
    bool *visited;
};

/* Metadata adds nothing to a type that has a namespace, and so is not nested, and that has no arguments. */
static bool is_plain(const struct heap_type *type)
{
    return strchr(type->runtime_name, '.') && !strpbrk(type->runtime_name, "<[`");
}

/* Returns the type's name if no metadata could change it further, else NULL. A partial name would differ between two
 * snapshots that resolved different parts, and split the type's history. */
static const char *spell_type(struct speller *speller, uint32_t index, unsigned depth)
{
    if (index == NO_INDEX || depth == DEEPEST_SHAPE)
        return NULL;
    struct heap_type *type = &speller->table->types.items[index];
    const char *fallback = is_plain(type) ? type->name : NULL;
    if (speller->visited[index] || type->source_name)
        return type->source_name ? type->source_name : fallback;
    speller->visited[index] = true;

    uint32_t entry = catalog_entry_of_type(speller->catalog, type);
    const char *rank = type->flags & TYPE_IS_ARRAY ? strrchr(type->runtime_name, '[') : NULL;
    if (rank ? type->argument_count != 1
             : entry == NO_INDEX || type->argument_count != entry_definition(speller->catalog, entry)->arity)
        return fallback;
    const char **arguments = xcalloc(type->argument_count, sizeof *arguments);
    size_t length = 0;
    for (uint32_t i = 0; i < type->argument_count && length < LONGEST_SOURCE_NAME; i++) {
        arguments[i] = spell_type(speller, index_map_get(&speller->table->types_by_id, type->arguments[i]), depth + 1);
        length += arguments[i] ? strlen(arguments[i]) : LONGEST_SOURCE_NAME;
    }
    if (length < LONGEST_SOURCE_NAME) {
        struct buffer text = {0};
        if (rank)
            buffer_printf(&text, "%s%s", arguments[0], rank);
        else
            spell_entry(speller->catalog, entry, arguments, &text);
        type->source_name = buffer_take_string(&text);
    }
    free(arguments);
    return type->source_name;
}

void spell_types(const struct catalog *catalog, struct type_table *table)
{
    struct speller speller = {catalog, table, xcalloc(table->types.count, sizeof(bool))};
    for (uint32_t index = 0; index < table->types.count; index++)
        spell_type(&speller, index, 0);
    free(speller.visited);
}
