#include "base/string_index.h"

#define uthash_malloc xmalloc
#include <uthash.h>

struct string_entry {
    UT_hash_handle hh;
    uint32_t number;
    char text[];
};

uint32_t string_index_add(struct string_index *index, const char *text)
{
    size_t length = strlen(text);
    struct string_entry *entry;
    HASH_FIND(hh, index->entries, text, length, entry);
    if (entry)
        return entry->number;
    entry = xmalloc(sizeof *entry + length + 1);
    entry->number = (uint32_t)index->strings.count;
    memcpy(entry->text, text, length + 1);
    HASH_ADD_KEYPTR(hh, index->entries, entry->text, length, entry);
    ARRAY_PUSH(&index->strings, entry->text);
    return entry->number;
}

void string_index_free(struct string_index *index)
{
    struct string_entry *entry = index->entries;
    HASH_CLEAR(hh, index->entries);
    for (struct string_entry *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
    ARRAY_FREE(&index->strings);
}
