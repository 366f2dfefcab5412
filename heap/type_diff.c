#include "heap/type_diff.h"

#include "base/text.h"

enum {
    KEY_NAME,
    KEY_MODULE,
    KEY_SOURCE_NAME,
    KEY_COUNT
};

struct entry {
    const char *keys[KEY_COUNT]; /* "" where unknown */
    const struct heap_type *type;
    bool is_later;
};

struct entries {
    struct entry *items;
    size_t count, capacity;
};

static void add_entries(struct entries *entries, const struct type_table *table, bool is_later)
{
    ARRAY_EACH(type, &table->types) {
        const char *module = type->module == NO_INDEX ? "" : text_file_name(table->modules.items[type->module].path);
        if (type->count)
            ARRAY_PUSH(entries, (struct entry){
                                    {type->name, module, type->source_name ? type->source_name : ""}, type, is_later});
    }
}

static int compare_by_key(const void *left, const void *right, void *key)
{
    return strcmp(((const struct entry *)left)->keys[*(int *)key], ((const struct entry *)right)->keys[*(int *)key]);
}

/* The one value that the entries have for `key`, leaving out those with none; else `otherwise`. */
static const char *common_key(const struct entry *entries, size_t count, int key, const char *otherwise)
{
    const char *common = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *value = entries[i].keys[key];
        if (*value && common && strcmp(common, value) != 0)
            return otherwise;
        if (*value)
            common = value;
    }
    return common ? common : otherwise;
}

static void add_change(const struct entry *entries, size_t count, struct type_changes *changes)
{
    struct type_change change = {.name = common_key(entries, count, KEY_SOURCE_NAME, entries->keys[KEY_NAME]),
                                 .module = common_key(entries, count, KEY_MODULE, "")};
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        int64_t objects = (int64_t)entry->type->count, bytes = (int64_t)entry->type->bytes;
        change.count += entry->is_later ? objects : 0;
        change.bytes += entry->is_later ? bytes : 0;
        change.count_delta += entry->is_later ? objects : -objects;
        change.bytes_delta += entry->is_later ? bytes : -bytes;
    }
    if (change.count_delta || change.bytes_delta)
        ARRAY_PUSH(changes, change);
}

/* Splits the entries by `key` unless one lacks it, and each part by the next key. */
static void split(struct entry *entries, size_t count, int key, struct type_changes *changes)
{
    if (key == KEY_COUNT) {
        add_change(entries, count, changes);
        return;
    }
    qsort_r(entries, count, sizeof *entries, compare_by_key, &key);
    bool one_lacks_it = key != KEY_NAME && !*entries->keys[key];
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && (one_lacks_it || !compare_by_key(entries + first, entries + end, &key)))
            end++;
        split(entries + first, end - first, key + 1, changes);
    }
}

static int compare_changes(const void *left, const void *right)
{
    const struct type_change *a = left, *b = right;
    return a->bytes_delta != b->bytes_delta ? COMPARE(b->bytes_delta, a->bytes_delta) : strcmp(a->name, b->name);
}

void diff_types(const struct type_table *from, const struct type_table *to, struct type_changes *changes)
{
    struct entries entries = {0};
    add_entries(&entries, from, false);
    add_entries(&entries, to, true);
    if (entries.count)
        split(entries.items, entries.count, KEY_NAME, changes);
    ARRAY_SORT(changes, compare_changes);
    ARRAY_FREE(&entries);
}
