#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/buffer.h"

union descriptor_space {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(MOST_DESCRIPTORS_A_MESSAGE * sizeof(int))];
};

void close_fd(int *fd)
{
    int reason = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = reason;
}

bool write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

char *read_file_at(int directory, const char *path, size_t limit, size_t *size)
{
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct buffer content = {0};
    ssize_t got;
    do {
        ARRAY_RESERVE(&content, 4096);
        got = TEMP_FAILURE_RETRY(read(fd, content.items + content.count, MIN(content.capacity, limit) - content.count));
        content.count += (size_t)MAX(got, 0);
    } while (got > 0);
    close_fd(&fd);
    if (got < 0) {
        free(content.items);
        return NULL;
    }
    if (size)
        *size = content.count;
    return buffer_take_string(&content);
}

ssize_t send_with_descriptors(int socket, const void *bytes, size_t size, struct descriptors *descriptors)
{
    union descriptor_space space = {0};
    size_t count = MIN(descriptors->count, MOST_DESCRIPTORS_A_MESSAGE);
    /* Where descriptors must wait for the next call, so must the bytes that speak of them. */
    struct iovec vector = {(void *)bytes, count < descriptors->count ? 1 : size};
    struct msghdr message = {.msg_iov = &vector, .msg_iovlen = 1};
    if (count) {
        message.msg_control = space.bytes;
        message.msg_controllen = CMSG_SPACE(count * sizeof(int));
        space.alignment = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(count * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(space.bytes + CMSG_LEN(0), descriptors->items, count * sizeof(int));
    }
    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
    while (sent > 0 && count--)
        close(descriptors_take(descriptors));
    return sent;
}

ssize_t receive_with_descriptors(int socket, void *bytes, size_t size, struct descriptors *descriptors)
{
    union descriptor_space space;
    struct iovec vector = {bytes, size};
    struct msghdr message = {
        .msg_iov = &vector, .msg_iovlen = 1, .msg_control = space.bytes, .msg_controllen = sizeof space};
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    struct cmsghdr *header = got < 0 ? NULL : CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        size_t count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        ARRAY_RESERVE(descriptors, count);
        memcpy(descriptors->items + descriptors->count, CMSG_DATA(header), count * sizeof(int));
        descriptors->count += count;
    }
    return got;
}

int descriptors_take(struct descriptors *descriptors)
{
    if (!descriptors->count)
        return -1;
    int fd = descriptors->items[0];
    memmove(descriptors->items, descriptors->items + 1, --descriptors->count * sizeof(int));
    return fd;
}

void descriptors_close(struct descriptors *descriptors)
{
    ARRAY_EACH(fd, descriptors)
        close_fd(fd);
    ARRAY_FREE(descriptors);
}

int unix_connect_file(int file, int flags)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        close_fd(&fd);
    return fd;
}

int unix_connect(const char *path, int flags)
{
    int file = open(path, O_PATH | O_CLOEXEC);
    int fd = file < 0 ? -1 : unix_connect_file(file, flags);
    close_fd(&file);
    return fd;
}

int unix_listen(const char *path, mode_t mode)
{
    char *directory_path = xstrdup(path);
    int directory = open(dirname(directory_path), O_PATH | O_DIRECTORY | O_CLOEXEC);
    free(directory_path);
    if (directory < 0)
        return -1;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", directory, name);
    int fd = -1;
    errno = ENAMETOOLONG;
    if ((size_t)length < sizeof address.sun_path)
        fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
                    fchmodat(directory, name, mode, 0) < 0 || listen(fd, SOMAXCONN) < 0))
        close_fd(&fd);
    close_fd(&directory);
    return fd;
}

int unix_listen_replacing_stale(const char *path, mode_t mode)
{
    struct stat file;
    if (lstat(path, &file) == 0 && S_ISSOCK(file.st_mode)) {
        int probe = unix_connect(path, SOCK_NONBLOCK);
        if (probe < 0 && errno == ECONNREFUSED)
            unlink(path);
        close_fd(&probe);
    }
    return unix_listen(path, mode);
}

bool make_folders(const char *path, mode_t mode)
{
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        char *parent = xstrndup(path, (size_t)(slash - path));
        mkdir(parent, mode);
        free(parent);
    }
    return mkdir(path, mode) == 0 || errno == EEXIST;
}

char *absolute_path(const char *path)
{
    char *here = *path == '/' ? NULL : get_current_dir_name();
    char *absolute = here ? xasprintf("%s/%s", here, path) : xstrdup(path);
    free(here);
    return absolute;
}

const char *environment_value(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
