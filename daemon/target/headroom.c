#include "daemon/target/headroom.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/target/process.h"

#define LONGEST_FILE (4 * MIB)
/* Version 1 spells "no limit" as a number near 2^63. */
#define NO_LIMIT ((int64_t)1 << 60)

struct cgroup_version {
    const char *controller; /* as /proc/PID/cgroup names it */
    const char *file_system, *usual_mount;
    struct {
        const char *file, *key;
    } limits[2];
    const char *usage, *inactive_file;
};

static const struct cgroup_version versions[] = {
    {"memory",
     "cgroup",
     "/sys/fs/cgroup/memory",
     /* The second is the least of the limits above, which a container cannot see otherwise. */
     {{"memory.limit_in_bytes", ""}, {"memory.stat", "hierarchical_memory_limit "}},
     "memory.usage_in_bytes",
     "total_inactive_file "},
    {"", "cgroup2", "/sys/fs/cgroup", {{"memory.max", ""}, {"memory.high", ""}}, "memory.current", "inactive_file "},
};

static char *read_text(const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder, name), *text = read_file_at(AT_FDCWD, path, LONGEST_FILE, NULL);
    free(path);
    return text;
}

/* The number on the line that starts with `key`. The folder may be the target's own, so links and pipes are not read.
 */
static int64_t read_number(int folder, const char *name, const char *key, int64_t otherwise)
{
    int file = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    char *text = file >= 0 && !fstat(file, &status) && S_ISREG(status.st_mode)
                     ? read_file_at(AT_FDCWD, path, LONGEST_FILE, NULL)
                     : NULL;
    close_fd(&file);
    int64_t number = text_number_after(text, key, otherwise);
    free(text);
    return number;
}

static bool lists(char *items, const char *wanted)
{
    for (const char *item; (item = strsep(&items, ","));)
        if (!strcmp(item, wanted))
            return true;
    return false;
}

/* Lines of /proc/PID/cgroup are "id:controllers:path". */
static char *cgroup_path(const char *process_folder, const struct cgroup_version *version)
{
    char *text = read_text(process_folder, "cgroup"), *rest = text, *path = NULL;
    for (char *line; !path && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && lists(controllers, version->controller))
            path = xstrdup(strcmp(line, "/") != 0 ? line : "");
    }
    free(text);
    return path;
}

static bool is_under(const char *path, const char *folder)
{
    return text_starts_with(path, folder) && (!path[strlen(folder)] || path[strlen(folder)] == '/');
}

/* Lines of mountinfo are "id parent device root mount-point options... - type source options". Returns the folder
 * of the cgroup at `path`, and the length of the part that is the mount point. */
static char *cgroup_folder(const char *root, const char *mounts, const struct cgroup_version *version, const char *path,
                           size_t *top)
{
    char *text = xstrdup(mounts), *rest = text, *folder = NULL;
    for (char *line; !folder && (line = strsep(&rest, "\n"));) {
        char *tail = strstr(line, " - "), *fields[5], *details[3];
        tail = tail ? tail + 3 : NULL;
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strsep(&line, " ");
        for (size_t i = 0; i < COUNT_OF(details); i++)
            details[i] = strsep(&tail, " ");
        if (!fields[4] || !details[2] || strcmp(details[0], version->file_system) != 0 ||
            (*version->controller && !lists(details[2], version->controller)))
            continue;
        const char *mounted = strcmp(fields[3], "/") != 0 ? fields[3] : "";
        if (is_under(path, mounted) && !is_under(path + strlen(mounted), "/..")) {
            folder = xasprintf("%s%s%s", root, fields[4], path + strlen(mounted));
            *top = strlen(root) + strlen(fields[4]);
        }
    }
    free(text);
    return folder;
}

/* Takes over `folder`. */
static void apply_cgroup(int folder, const struct cgroup_version *version, bool holds_self, struct headroom *headroom)
{
    int64_t limit = NO_LIMIT;
    for (size_t i = 0; i < COUNT_OF(version->limits); i++) {
        int64_t value = read_number(folder, version->limits[i].file, version->limits[i].key, NO_LIMIT);
        limit = value < limit ? value : limit;
    }
    if (limit < NO_LIMIT) {
        int64_t usage = read_number(folder, version->usage, "", 0);
        int64_t cache = read_number(folder, "memory.stat", version->inactive_file, 0);
        int64_t used = cache < usage ? usage - cache : 0;
        int64_t free_bytes = used < limit ? limit - used : 0;
        if (!headroom->limit_bytes || limit < headroom->limit_bytes)
            headroom->limit_bytes = limit;
        if (free_bytes <= headroom->free_bytes) {
            headroom->free_bytes = free_bytes;
            headroom->shared_with_self = holds_self;
        }
    }
    close_fd(&folder);
}

/* A sidecar sees no cgroup but its own, and a container sees its own at the top of its own tree. */
static void apply_top_of_own_tree(const char *process, const struct cgroup_version *version, struct headroom *headroom)
{
    int folder = open(process, O_PATH | O_DIRECTORY | O_CLOEXEC);
    apply_cgroup(process_open_path(folder, version->usual_mount, O_PATH | O_DIRECTORY), version, false, headroom);
    close_fd(&folder);
}

/* Returns false if the process has no cgroup of this version. */
static bool apply_version(const char *root, const char *pid, const struct cgroup_version *version,
                          struct headroom *headroom)
{
    char *process = xasprintf("%s/proc/%s", root, pid), *self = xasprintf("%s/proc/self", root);
    char *path = cgroup_path(process, version), *own_path = cgroup_path(self, version);
    char *mounts = path ? read_text(root, "proc/self/mountinfo") : NULL;
    size_t top = 0;
    char *own_folder = mounts && own_path ? cgroup_folder(root, mounts, version, own_path, &top) : NULL;
    char *folder = mounts ? cgroup_folder(root, mounts, version, path, &top) : NULL;
    if (path && !folder)
        apply_top_of_own_tree(process, version, headroom);
    for (bool more = folder; more;) {
        apply_cgroup(open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC), version,
                     own_folder && is_under(own_folder, folder), headroom);
        if ((more = strlen(folder) > top))
            *strrchr(folder, '/') = 0;
    }
    bool found = path;
    free(process);
    free(self);
    free(path);
    free(own_path);
    free(mounts);
    free(own_folder);
    free(folder);
    return found;
}

struct headroom headroom_read(const char *root, const char *pid)
{
    char *memory = read_text(root, "proc/meminfo");
    struct headroom headroom = {.free_bytes = KIB * text_number_after(memory, "MemAvailable:", NO_LIMIT / KIB),
                                .shared_with_self = true};
    free(memory);
    for (size_t i = 0; i < COUNT_OF(versions) && !apply_version(root, pid, &versions[i], &headroom);)
        i++;
    return headroom;
}
