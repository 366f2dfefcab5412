#include "client/port.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define RUNTIME_SOCKET_PATTERN "dotnet-diagnostic-*-socket"

static char *listening_path;

static void remove_listening_socket(void)
{
    unlink(listening_path);
}

static bool is_listened_on(int socket_file)
{
    int connection = unix_connect_file(socket_file, SOCK_NONBLOCK);
    bool is_stale = connection < 0 && (errno == ECONNREFUSED || errno == EBADF);
    close_fd(&connection);
    return !is_stale;
}

static bool open_only_socket(const char *path, int *found, struct error *error)
{
    DIR *folder = opendir(path);
    if (!folder)
        return fail(error, "cannot read the folder %s: %m", path);
    unsigned count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (fnmatch(RUNTIME_SOCKET_PATTERN, entry->d_name, 0) != 0)
            continue;
        int file = openat(dirfd(folder), entry->d_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (is_listened_on(file) && !count++)
            *found = file;
        else
            close_fd(&file);
    }
    closedir(folder);
    if (count > 1)
        return fail_usage(error, "%u runtimes have a socket in %s; name one of the sockets", count, path);
    return count || fail(error, "no runtime listens in %s; it should be the target's TMPDIR", path);
}

static bool listen_at(const char *path, int *fd, struct error *error)
{
    if ((*fd = unix_listen_replacing_stale(path, 0600)) < 0)
        return fail(error, "cannot listen on %s: %m", path);
    listening_path = xstrdup(path);
    atexit(remove_listening_socket);
    return true;
}

/* As in dotnet-gcdump, ",connect" and ",listen" say who dials. Without them, what is at the path says it. */
static bool open_port(char *path, int *fd, struct error *error)
{
    char *tag = strrchr(path, ',');
    bool must_connect = tag && !strcasecmp(tag, ",connect"), must_listen = tag && !strcasecmp(tag, ",listen");
    if (must_connect || must_listen)
        *tag = '\0';
    struct stat file;
    bool exists = stat(path, &file) == 0;
    bool is_runtimes_own = !fnmatch(RUNTIME_SOCKET_PATTERN, text_file_name(path), 0);
    if (must_listen || (!exists && !must_connect && !is_runtimes_own))
        return listen_at(path, fd, error);
    if (exists && S_ISDIR(file.st_mode))
        return open_only_socket(path, fd, error);
    /* That name is the target's to give, and it could have given it to a link to some other socket. */
    *fd = open(path, O_PATH | O_CLOEXEC | (is_runtimes_own ? O_NOFOLLOW : 0));
    return *fd >= 0 || fail(error, "cannot attach through %s: %m", path);
}

bool pass_diagnostic_port(struct invocation *invocation, struct error *error)
{
    const char *typed = json_string_at(invocation->as_typed, "target.port");
    if (!typed)
        return true;
    if (json_object_size(json_object_get(invocation->arguments, "target")) > 1)
        return fail_usage(error, "give --diagnostic-port or a process, not both");
    char *path = xstrdup(typed);
    int fd = -1;
    bool is_open = open_port(path, &fd, error);
    if (fd >= 0)
        ARRAY_PUSH(&invocation->descriptors, fd);
    free(path);
    return is_open;
}
