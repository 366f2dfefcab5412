#include "heap/address_index.h"

static struct address_group *group_of(struct address_index *index, uint64_t word)
{
    uint32_t page = index_map_get(&index->pages_by_number, word >> ADDRESS_PAGE_BITS);
    if (page == NO_INDEX) {
        page = (uint32_t)index->pages.count;
        ARRAY_PUSH(&index->pages, (struct address_page){0});
        index_map_put(&index->pages_by_number, word >> ADDRESS_PAGE_BITS, page);
    }
    return &index->pages.items[page].groups[word % (1 << ADDRESS_PAGE_BITS) / 64];
}

void address_index_add(struct address_index *index, uint64_t word, uint32_t object)
{
    bool continues_run = index->last_group && word > index->last_word && word / 64 == index->last_word / 64 &&
                         object == index->last_object + 1;
    if (!continues_run) {
        index->last_group = group_of(index, word);
        if (index->last_group->starts) {
            index->last_group = NULL;
            index_map_put(&index->strays, word, object);
            return;
        }
        index->last_group->first_object = object;
    }
    index->last_group->starts |= (uint64_t)1 << word % 64;
    index->last_word = word;
    index->last_object = object;
}

void address_index_free(struct address_index *index)
{
    ARRAY_FREE(&index->pages);
    index_map_free(&index->pages_by_number);
    index_map_free(&index->strays);
}
