/* Gathers from the store what the formats of proto/report/document.h are written from. */
#pragma once

#include "proto/report/document.h"
#include "store/store.h"

/* `parts` is a set of enum document_part, and the history starts at `since_ms`. Returns an object even if it fails the
 * store. */
json_t *document_read(struct store *reader, int64_t snapshot, unsigned parts, int64_t since_ms);
