/* The stored routes of a series of snapshots, divided into accumulations (heap/growth.h), and how each is shown. */
#pragma once

#include "heap/growth.h"
#include "store/store.h"

struct history {
    int64_t newest;
    struct type_table types;
    struct routes routes;
    struct growth growth;
};

/* The snapshots must be analysed, and come oldest first. There is nothing to free if this fails, as the store has. */
bool history_load(struct store *reader, const int64_t *snapshots, size_t count, bool is_one_process,
                  struct history *history);
void history_free(struct history *history);

char *history_name(const struct history *history, const struct accumulation *accumulation) ALLOCATES;
/* {holder, root, path, steps, count, types, shared_by, held_bytes, retained_bytes, pattern, hint}, judged by what has
 * changed since the snapshot at position `first`. */
json_t *history_describe(struct store *reader, const struct history *history, const struct accumulation *accumulation,
                         size_t first);
/* The types that gained most in the accumulations for which `included` is true: [{name, count, count_delta, bytes}]. */
json_t *history_types(const struct history *history, const bool *included, size_t first);
