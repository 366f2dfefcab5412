/* Runs this program again, as a child with no environment and in a process group of its own, out of Ctrl-C's reach. */
#pragma once

#include <sys/types.h>

#define CHILD_DESCRIPTORS 4

/* The child has only `descriptors`, as its 0 to 3; -1 leaves one closed. Returns 0, with errno, if it cannot start. */
pid_t spawn_self(const char *option, const int descriptors[CHILD_DESCRIPTORS]);
