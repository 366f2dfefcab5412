#include "daemon/target/inspect.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "daemon/peer.h"

bool inspect_process(struct target *target, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    target->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return target->folder >= 0 && process_read(target->folder, pid, &target->process);
}

/* A link or a mount of some other socket is none of the target's own. */
static int open_socket_file(int temporary_folder, const char *name)
{
    int fd = openat(temporary_folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct statx file;
    if (fd >= 0 && (statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_NLINK, &file) < 0 || !S_ISSOCK(file.stx_mode) ||
                    file.stx_nlink != 1 || file.stx_attributes & STATX_ATTR_MOUNT_ROOT)) {
        close_fd(&fd);
        errno = ENOTSOCK;
    }
    return fd;
}

/* The key in the socket's name is the start time as the process saw it, which a time namespace shifts. Sockets of
 * earlier owners of the pid lie about too, so this takes only one that the process itself listens on. */
static int search_for_socket(int temporary_folder, const struct process *process, const char *prefix, bool *saw_stale)
{
    int listing_fd = openat(temporary_folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), found = -1;
    if (listing_fd < 0)
        return -1;
    DIR *listing = must(fdopendir(listing_fd));
    for (const struct dirent *entry; found < 0 && (entry = readdir(listing));) {
        if (!text_starts_with(entry->d_name, prefix) || (found = open_socket_file(temporary_folder, entry->d_name)) < 0)
            continue;
        int connection = unix_connect_file(found, SOCK_NONBLOCK);
        *saw_stale |= connection < 0 && errno == ECONNREFUSED;
        if (connection < 0 || peer_credentials(connection).pid != process->pid)
            close_fd(&found);
        close_fd(&connection);
    }
    closedir(listing);
    return found;
}

static enum finding explain_missing_socket(const struct target *target, const char *temporary_path, bool saw_stale,
                                           struct error *why)
{
    static const char *const switches[] = {"DOTNET_EnableDiagnostics", "DOTNET_EnableDiagnostics_IPC",
                                           "COMPlus_EnableDiagnostics", "COMPlus_EnableDiagnostics_IPC"};
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        char *value = process_getenv(target->folder, switches[i]);
        bool is_off = value && !strcmp(value, "0");
        free(value);
        if (is_off) {
            error_set(why, OUTCOME_FAILED, "its diagnostics are switched off by %s=0; restart it without that",
                      switches[i]);
            return NO_SOCKET;
        }
    }
    if (saw_stale)
        error_set(why, OUTCOME_FAILED,
                  "the only diagnostics socket for its pid in %s is a stale one; restart the process to get a new one",
                  temporary_path);
    else
        error_set(why, OUTCOME_FAILED,
                  "it has no diagnostics socket in %s: the file was deleted, the folder is read-only or its path too "
                  "long, or diagnostics are off; restart it with a writable TMPDIR",
                  temporary_path);
    return NO_SOCKET;
}

/* Root in a container may not look into another user's process, yet usually shares its /tmp. */
static enum finding inspect_our_own_folder(struct target *target, const char *name, struct error *why)
{
    const char *path = environment_value("TMPDIR");
    int folder = open(path ? path : "/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (!faccessat(folder, name, W_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW))
        target->socket_file = open_socket_file(folder, name);
    close_fd(&folder);
    error_set(why, OUTCOME_FAILED, "permission denied: %s",
              geteuid() ? "run gcdump-cli as its user or as root"
                        : "root lacks CAP_SYS_PTRACE here; run as its user, or use --diagnostic-port");
    return target->socket_file >= 0 ? FOUND : NEEDS_RIGHTS;
}

static enum finding inspect_temporary_folder(struct target *target, const char *path, struct error *why)
{
    struct process *process = &target->process;
    int folder = process_open_path(target->folder, path, O_PATH | O_DIRECTORY);
    char prefix[64], name[128];
    snprintf(prefix, sizeof prefix, "dotnet-diagnostic-%d-", process->inner_pid);
    snprintf(name, sizeof name, "%s%" PRIu64 "-socket", prefix, process->start_ticks);
    if (folder >= 0)
        target->socket_file = open_socket_file(folder, name);

    enum finding finding = FOUND;
    bool saw_stale = false;
    if (target->socket_file >= 0) {
        close_fd(&folder);
        return FOUND;
    }
    int reason = errno;
    if (reason == EACCES) {
        finding = inspect_our_own_folder(target, name, why);
    } else if (!process_has_runtime_threads(target->folder) && !process_maps_runtime(target->folder, process)) {
        error_set(why, OUTCOME_FAILED, "it is not a .NET process; gcdump-cli ps lists those that are");
        finding = NOT_DOTNET;
    } else if (reason == ENOSYS) {
        error_set(why, OUTCOME_FAILED, "its files cannot be opened safely before Linux 5.6; use --diagnostic-port");
        finding = NO_SOCKET;
    } else if ((target->socket_file = search_for_socket(folder, process, prefix, &saw_stale)) < 0) {
        finding = explain_missing_socket(target, path, saw_stale, why);
    }
    close_fd(&folder);
    return finding;
}

enum finding inspect_socket(struct target *target, struct error *why)
{
    const struct process *process = &target->process;
    if (process->leader != process->pid) {
        error_set(why, OUTCOME_FAILED, "that is a thread of the process with pid %d", process->leader);
        return NO_SUCH_PROCESS;
    }
    if (process->vitals.has_exited) {
        error_set(why, OUTCOME_FAILED, "it has exited, or is not a .NET process but part of the kernel");
        return NO_SUCH_PROCESS;
    }
    char *path = process_getenv(target->folder, "TMPDIR");
    enum finding finding = inspect_temporary_folder(target, path && *path ? path : "/tmp", why);
    free(path);
    return finding;
}

bool inspect_details(struct target *target)
{
    struct process *process = &target->process;
    target->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    process_maps_runtime(target->folder, process);
    process_look_up_user(process);
    process->headroom = process_read_headroom(process);
    /* If the folder's process still lives, the pid was its own all along. */
    return target->pidfd >= 0 && !process_read_vitals(target->folder).has_exited;
}
