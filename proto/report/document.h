/* The formats that are written from a snapshot's summaries, with no graph.
 *
 * A *document* is a JSON object. It always has "snapshot", and whichever of these its format asks for:
 *  - "types": [{name, module, count, bytes, retained_bytes}], the largest first;
 *  - "holders": [{id, parent, name, count, own_bytes, retained_bytes}], each after its parent;
 *  - the history: "series", "verdict", "ledger", the "types" that matter most, in that order, the number of
 *    "omitted_types", and "baseline": the snapshot against which the types have a "bytes_delta" and a "count_delta",
 *    and the holders a "retained_delta". */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

enum document_part {
    DOCUMENT_TYPES = 1,
    DOCUMENT_HOLDERS = 2,
    DOCUMENT_HISTORY = 4,
};

/* May change the document. */
typedef void document_writer(json_t *document, struct buffer *output);

struct document_format {
    const char *name;
    unsigned parts;
    document_writer *write;
};

/* NULL if there is none. */
const struct document_format *document_format_named(const char *name);

document_writer write_csv, write_folded_stacks, write_pprof, write_html;

/* The position of each holder's parent in "holders", or NO_INDEX. */
uint32_t *holder_parents(const json_t *holders) ALLOCATES;
