#include "daemon/worker/gc/tally.h"

#include "base/hash.h"
#include "base/text.h"
#include "heap/type_name.h"

static uint32_t row_named(struct tally *tally, struct cursor utf16_name)
{
    char *runtime_name = text_from_utf16(utf16_name), *name = type_name_in_csharp(runtime_name);
    uint32_t index = string_index_add(&tally->names, *name ? name : "(unnamed)");
    if (index == tally->rows.count)
        ARRAY_PUSH(&tally->rows, (struct tally_row){.name = tally->names.strings.items[index]});
    free(runtime_name);
    free(name);
    return index;
}

struct tally_row *tally_row(struct tally *tally, struct cursor utf16_name)
{
    uint64_t hash = hash_quickly(utf16_name);
    uint32_t index = index_map_get(&tally->rows_by_hash, hash);
    if (index == NO_INDEX)
        index_map_put(&tally->rows_by_hash, hash, index = row_named(tally, utf16_name));
    return &tally->rows.items[index];
}

static int compare_rows(const void *left, const void *right)
{
    const struct tally_row *a = left, *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

void tally_sort(struct tally *tally)
{
    ARRAY_SORT(&tally->rows, compare_rows);
}

void tally_free(struct tally *tally)
{
    ARRAY_FREE(&tally->rows);
    string_index_free(&tally->names);
    index_map_free(&tally->rows_by_hash);
}
