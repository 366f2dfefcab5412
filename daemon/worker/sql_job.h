/* The job "sql" runs a user's query in an empty database of its own, whose tables are all virtual. So the query never
 * touches the store, and can take no more memory or time than a worker may.
 *
 * Its arguments are {"query", "top", "as_json", "views": [{name, columns, parts}]}. A view is fetched in parts: the
 * rows with one value in their first column, each of which is listed in "parts". The job asks with the event
 * {"view", "part"}, or {"graph"} for the image of the graph, and waits for a message with a descriptor.
 *
 * The rows go out as the raw bytes of the event {"rows"}: JSON, an array of objects, or without "as_json" of arrays.
 * The result is {"columns", "omitted"}. */
#pragma once

#include "base/buffer.h"

/* A part is its cells, row by row. Each is one of these bytes, then its value. */
enum cell_kind {
    CELL_NULL,
    CELL_INTEGER, /* 8 bytes */
    CELL_REAL,    /* 8 bytes */
    CELL_TEXT,    /* terminated */
};

static inline void put_integer_cell(struct buffer *cells, int64_t integer)
{
    buffer_put_u8(cells, CELL_INTEGER);
    buffer_put_u64(cells, (uint64_t)integer);
}

static inline void put_real_cell(struct buffer *cells, double real)
{
    buffer_put_u8(cells, CELL_REAL);
    buffer_put(cells, &real, sizeof real);
}

/* `text` may be NULL. */
static inline void put_text_cell(struct buffer *cells, const char *text)
{
    buffer_put_u8(cells, text ? CELL_TEXT : CELL_NULL);
    if (text)
        buffer_put_string(cells, text);
}
