#include "proto/report/document.h"

#include "base/index_map.h"

const struct document_format *document_format_named(const char *name)
{
    static const struct document_format formats[] = {
        {"csv", DOCUMENT_TYPES, write_csv},
        {"folded", DOCUMENT_HOLDERS, write_folded_stacks},
        {"pprof", DOCUMENT_HOLDERS, write_pprof},
        {"html", DOCUMENT_HOLDERS | DOCUMENT_HISTORY, write_html},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (!strcmp(formats[i].name, name))
            return &formats[i];
    return NULL;
}

uint32_t *holder_parents(const json_t *holders)
{
    uint32_t *parents = xcalloc(json_array_size(holders), sizeof *parents);
    struct index_map positions = {0};
    size_t position;
    const json_t *holder;
    json_array_foreach(holders, position, holder) {
        parents[position] =
            json_has(holder, "parent") ? index_map_get(&positions, (uint64_t)json_int_at(holder, "parent")) : NO_INDEX;
        index_map_put(&positions, (uint64_t)json_int_at(holder, "id"), (uint32_t)position);
    }
    index_map_free(&positions);
    return parents;
}
