/* Writing a snapshot to a file, for `export`, `convert` and `collect -o`. */
#pragma once

#include "client/command.h"

#define FORMAT_OPTION                                                                                                  \
    {                                                                                                                  \
        "format", 0, OPTION_TEXT, "NAME", "gcdump, pprof, folded, csv or html (default: by the extension)", NULL       \
    }

struct export_format {
    const char *name;
    const char *extensions[5]; /* the first is the usual one */
    bool is_binary, needs_graph;
};

extern const struct export_format *const gcdump_format;

/* By --format, or else by the extension of `path`, which may be NULL. Leaves `*format` NULL if neither says. */
bool export_format_of(const struct invocation *invocation, const char *path, const struct export_format **format,
                      struct error *error);

/* Writes what the argument "snapshots" of `request` names. Returns {"file", "format", "bytes", "incomplete"} or NULL.
 */
json_t *export_snapshot(struct invocation *invocation, json_t *request, const struct export_format *format,
                        const char *path, struct error *error);
/* Whether `path` could be written now. */
bool export_check_path(const char *path, struct error *error);
void print_exported(const json_t *exported);
