/* Opens the files that a target names, with no more rights than it has.
 *
 * The daemon may read any file, and cannot take on the target's identity. So it opens only what the target has itself
 * mapped into memory: the path is resolved inside the target's root, and the file found there must be, by device and
 * inode, one of those. That also leaves out a file that was replaced after it was loaded. Every call may block. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"
#include "base/index_map.h"

struct mapped_file {
    uint64_t device, inode;
    uint64_t start; /* the address of its first mapping */
    char *path;
    bool has_code;
};

struct mapped_files {
    int root; /* O_PATH, or -1 */
    ARRAY(struct mapped_file) files;
    struct index_map inodes;
};

#define NO_MAPPED_FILES ((struct mapped_files){.root = -1})

/* Notes what the process has mapped now. If it has exited, what was noted before stays. `folder` is its /proc/PID. */
void mapped_files_update(struct mapped_files *mapped, int folder);
void mapped_files_free(struct mapped_files *mapped);

/* Returns a descriptor for reading, or -1. The error is a clause about the file. */
int mapped_files_open(const struct mapped_files *mapped, const char *path, struct error *error);
/* The one exception: the file beside that one whose name has `suffix` added, if it is no link and `owner` may read it
 * by its mode. Returns -1 otherwise. */
int mapped_files_open_beside(const struct mapped_files *mapped, const char *path, const char *suffix, uid_t owner);
