/* Descriptors and Unix sockets. Each call that fails leaves the reason in errno. */
#pragma once

#include <sys/types.h>

#include "base/array.h"

#define MOST_DESCRIPTORS_A_MESSAGE 16

struct descriptors {
    int *items;
    size_t count, capacity;
};

/* Closes `*fd` unless it is -1, and makes it -1. */
void close_fd(int *fd);

bool write_all(int fd, const void *bytes, size_t size);

/* Reads a small file under `directory` (or AT_FDCWD), up to `limit` bytes, and terminates it. `size` may be NULL. */
char *read_file_at(int directory, const char *path, size_t limit, size_t *size);

/* One sendmsg. Once any byte is sent, the leading descriptors have gone with it: they are closed and taken off. */
ssize_t send_with_descriptors(int socket, const void *bytes, size_t size, struct descriptors *descriptors);
/* One recvmsg. Descriptors that came are added to `descriptors`. */
ssize_t receive_with_descriptors(int socket, void *bytes, size_t size, struct descriptors *descriptors);

/* Hands over the oldest, or returns -1. */
int descriptors_take(struct descriptors *descriptors);
void descriptors_close(struct descriptors *descriptors);

/* Connects to the socket file that `file` (O_PATH) refers to, so no path is too long. `flags` may be SOCK_NONBLOCK. */
int unix_connect_file(int file, int flags);
int unix_connect(const char *path, int flags);
/* Binds a non-blocking listener at `path`, which must not exist, and gives the file `mode`. */
int unix_listen(const char *path, mode_t mode);
/* The same, but first removes a socket at `path` that no one listens on. */
int unix_listen_replacing_stale(const char *path, mode_t mode);

/* As `mkdir -p`, with `mode` for each folder that it makes. */
bool make_folders(const char *path, mode_t mode);
/* Puts the working folder before a relative path. */
char *absolute_path(const char *path) ALLOCATES;
/* NULL if it is unset or empty. */
const char *environment_value(const char *name);
