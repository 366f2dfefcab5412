/* A file that appears whole or not at all: it is written under a temporary name beside its place, and renamed. One is
 * open at a time. "-", a pipe and a device are written directly. */
#pragma once

#include "base/error.h"

struct output_file {
    int fd;
    char *destination; /* with symbolic links followed; NULL if it is written directly */
    bool replaces;
};

bool names_standard_output(const char *path);

/* Errors give only the cause. The file must be closed even if this fails. */
bool output_file_open(struct output_file *file, const char *path, struct error *error);
bool output_file_publish(struct output_file *file, struct error *error);
/* Removes what was not published. */
void output_file_close(struct output_file *file);
