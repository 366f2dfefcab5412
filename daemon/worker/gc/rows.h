/* Rows that go to the client in batches, as there may be millions: events {"rows": name, "count"} whose data is one
 * JSON text a line. The daemon passes them on unread. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

/* Set the name and zero the rest. */
struct rows {
    const char *name;
    struct buffer lines;
    size_t count;
};

/* Releases `row`. */
void rows_add(struct rows *rows, json_t *row);
/* False if there was none to send. */
bool rows_send(struct rows *rows);
