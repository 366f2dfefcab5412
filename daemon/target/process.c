#include "daemon/target/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/target/threads.h"

#define LONGEST_FILE (64 * MIB)
#define LONGEST_NAME 255
#define CONTAINER_ID_LENGTH 64
#define THREADS_LOOKED_AT 12
#define MOST_OPEN_TRIES 8
#define SHARED_RUNTIME_FOLDER "/Microsoft.NETCore.App/"
#define RUNTIME_LIBRARY "/libcoreclr.so"

static char *read_text(int folder, const char *name)
{
    return read_file_at(folder, name, LONGEST_FILE, NULL);
}

/* The last of the first `most` numbers on the line of /proc/PID/status that starts with `key`. */
static int64_t status_column(const char *status, const char *key, int most, int64_t otherwise)
{
    char *next = strstr(status, key);
    if (next)
        next += strlen(key);
    for (; next && *next == '\t' && most; most--)
        otherwise = strtoll(next, &next, 10);
    return otherwise;
}

/* A process that is exiting has given up its memory before it becomes a zombie. */
static struct vitals vitals_in(const char *status)
{
    const char *state = status ? strstr(status, "\nState:\t") : NULL;
    int64_t rss = text_number_after(status, "VmRSS:", -1);
    if (!state || rss < 0)
        return (struct vitals){.has_exited = true};
    state += strlen("\nState:\t");
    return (struct vitals){
        .is_stopped = *state == 'T',
        .rss_bytes = KIB * rss,
        .anonymous_bytes = KIB * (text_number_after(status, "RssAnon:", 0) + text_number_after(status, "VmSwap:", 0))};
}

struct vitals process_read_vitals(int folder)
{
    char *status = read_text(folder, "status");
    struct vitals vitals = vitals_in(status);
    free(status);
    return vitals;
}

/* The start time is the 20th word after the command, which may itself hold spaces and parentheses. */
static uint64_t start_ticks_in(const char *stat)
{
    const char *word = strrchr(stat, ')');
    for (int i = 0; word && i < 20; i++)
        word = strchr(word + 1, ' ');
    return word ? strtoull(word, NULL, 10) : 0;
}

bool process_read(int folder, pid_t pid, struct process *process)
{
    char *status = read_text(folder, "status"), *stat = read_text(folder, "stat");
    bool is_there = status && stat;
    if (is_there) {
        *process = (struct process){
            .pid = pid,
            .inner_pid = (pid_t)status_column(status, "\nNSpid:", INT32_MAX, pid),
            .leader = (pid_t)text_number_after(status, "Tgid:", pid),
            .uid = (uid_t)status_column(status, "\nUid:", 2, 0),
            .gid = (gid_t)status_column(status, "\nGid:", 2, 0),
            .threads = (unsigned)text_number_after(status, "Threads:", 0),
            .start_ticks = start_ticks_in(stat),
            .vitals = vitals_in(status),
        };
        process->started_ms =
            wall_ms() - (int64_t)clock_ms(CLOCK_BOOTTIME) + (int64_t)process->start_ticks * 1000 / sysconf(_SC_CLK_TCK);
    }
    free(status);
    free(stat);
    return is_there;
}

/* `dotnet` runs the first assembly among its arguments. Any other program is named after its own. */
static void read_command(int folder, struct process *process)
{
    size_t size = 0;
    char *words = read_file_at(folder, "cmdline", 64 * KIB, &size);
    process->command = xstrndup(words ? text_file_name(words) : "", LONGEST_NAME);
    bool is_host = !strcmp(process->command, "dotnet");
    for (size_t at = 0; words && is_host && !process->name && at < size; at += strlen(words + at) + 1) {
        const char *file = text_file_name(words + at);
        if (*(words + at) != '-' && strlen(file) <= LONGEST_NAME &&
            (text_ends_with(file, ".dll") || text_ends_with(file, ".exe")))
            process->name = xstrndup(file, strlen(file) - strlen(".dll"));
    }
    if (!process->name)
        process->name = xstrdup(process->command);
    free(words);
}

static void read_cgroup_names(int folder, struct process *process)
{
    char *text = read_text(folder, "cgroup"), *rest = text;
    for (const char *part; (part = strsep(&rest, "/\n"));) {
        if (text_ends_with(part, ".service") && !text_starts_with(part, "user@")) {
            free(process->unit);
            process->unit = xstrdup(part);
        }
        for (size_t digits; *part; part += digits ? digits : 1)
            if ((digits = strspn(part, "0123456789abcdef")) == CONTAINER_ID_LENGTH) {
                free(process->container);
                process->container = xstrndup(part, digits);
            }
    }
    free(text);
}

void process_read_names(int folder, struct process *process)
{
    read_command(folder, process);
    read_cgroup_names(folder, process);
}

void process_look_up_user(struct process *process)
{
    if (process->user)
        return;
    struct passwd entry, *found = NULL;
    char space[4096];
    getpwuid_r(process->uid, &entry, space, sizeof space, &found);
    process->user = found ? xstrdup(found->pw_name) : xasprintf("%u", process->uid);
}

struct headroom process_read_headroom(const struct process *process)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", process->pid);
    return headroom_read("", pid);
}

void process_free(struct process *process)
{
    free(process->name);
    free(process->command);
    free(process->user);
    free(process->unit);
    free(process->container);
    free(process->runtime);
    *process = (struct process){0};
}

bool process_maps_runtime(int folder, struct process *process)
{
    char *maps = read_text(folder, "maps"), *library = maps ? strstr(maps, RUNTIME_LIBRARY) : NULL;
    bool is_mapped = library;
    if (library) {
        *library = 0;
        const char *version = text_file_name(maps);
        size_t length = strlen(SHARED_RUNTIME_FOLDER);
        if (!process->runtime && (size_t)(version - maps) >= length &&
            text_starts_with(version - length, SHARED_RUNTIME_FOLDER) && *version >= '1' && *version <= '9')
            process->runtime = xstrdup(version);
    }
    free(maps);
    return is_mapped;
}

bool process_has_runtime_threads(int folder)
{
    return threads_count(folder, ".NET ", THREADS_LOOKED_AT) > 0;
}

char *process_getenv(int folder, const char *name)
{
    size_t size = 0, length = strlen(name);
    char *variables = read_file_at(folder, "environ", LONGEST_FILE, &size), *value = NULL;
    for (size_t at = 0; variables && !value && at < size; at += strlen(variables + at) + 1)
        if (text_starts_with(variables + at, name) && variables[at + length] == '=')
            value = xstrdup(variables + at + length + 1);
    free(variables);
    return value;
}

/* The kernel spells both links from the same top, which is above the process's root if it is in a chroot. */
static char *path_from_root(int folder, const char *path)
{
    char root[PATH_MAX] = "", cwd[PATH_MAX] = "";
    if (*path == '/' || readlinkat(folder, "root", root, sizeof root - 1) < 0 ||
        readlinkat(folder, "cwd", cwd, sizeof cwd - 1) < 0)
        return xstrdup(path);
    return xasprintf("%s/%s", text_starts_with(cwd, root) ? cwd + strlen(root) : cwd, path);
}

int process_open_path(int folder, const char *path, int flags)
{
    int root = openat(folder, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return -1;
    char *whole = path_from_root(folder, path);
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = RESOLVE_NO_MAGICLINKS | RESOLVE_IN_ROOT};
    int fd, tries = 0;
    /* A mount or a rename anywhere on the host makes a path with ".." fail for the moment. */
    do
        fd = (int)syscall(SYS_openat2, root, whole, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN && ++tries < MOST_OPEN_TRIES);
    free(whole);
    close_fd(&root);
    return fd;
}

const char *host_boot_id(void)
{
    static char *boot_id;
    if (!boot_id && (boot_id = read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id")))
        boot_id[strcspn(boot_id, "\n")] = 0;
    return boot_id ? boot_id : "";
}
