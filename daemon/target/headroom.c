#include "daemon/target/headroom.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"

#define LONGEST_FILE (4 * MIB)
/* Version 1 spells "no limit" as a number near 2^63. */
#define NO_LIMIT ((int64_t)1 << 60)

struct cgroup_version {
    const char *controller; /* as /proc/PID/cgroup names it */
    const char *file_system, *usual_mount;
    const char *limits[2], *usage, *inactive_file;
};

static const struct cgroup_version versions[] = {
    {"memory",
     "cgroup",
     "/sys/fs/cgroup/memory",
     {"memory.limit_in_bytes"},
     "memory.usage_in_bytes",
     "total_inactive_file "},
    {"", "cgroup2", "/sys/fs/cgroup", {"memory.max", "memory.high"}, "memory.current", "inactive_file "},
};

static char *read_text(const char *folder, const char *name)
{
    char *path = xasprintf("%s/%s", folder, name), *text = read_file_at(AT_FDCWD, path, LONGEST_FILE, NULL);
    free(path);
    return text;
}

/* The number on the line of the file that starts with `key`. */
static int64_t read_number(const char *folder, const char *name, const char *key, int64_t otherwise)
{
    char *text = read_text(folder, name);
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
static char *cgroup_folder(const char *root, const struct cgroup_version *version, const char *path, size_t *top)
{
    char *text = read_text(root, "proc/self/mountinfo"), *rest = text, *folder = NULL;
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

static void apply_cgroup(const char *folder, const struct cgroup_version *version, bool holds_self,
                         struct headroom *headroom)
{
    int64_t limit = NO_LIMIT;
    for (size_t i = 0; i < COUNT_OF(version->limits) && version->limits[i]; i++) {
        int64_t value = read_number(folder, version->limits[i], "", NO_LIMIT);
        limit = value < limit ? value : limit;
    }
    if (limit == NO_LIMIT)
        return;
    int64_t used =
        read_number(folder, version->usage, "", 0) - read_number(folder, "memory.stat", version->inactive_file, 0);
    int64_t free_bytes = used < 0 ? limit : used < limit ? limit - used : 0;
    if (!headroom->limit_bytes || limit < headroom->limit_bytes)
        headroom->limit_bytes = limit;
    if (free_bytes <= headroom->free_bytes) {
        headroom->free_bytes = free_bytes;
        headroom->shared_with_self = holds_self;
    }
}

/* Returns false if the process has no cgroup of this version. */
static bool apply_version(const char *root, const char *pid, const struct cgroup_version *version,
                          struct headroom *headroom)
{
    char *process = xasprintf("%s/proc/%s", root, pid), *self = xasprintf("%s/proc/self", root);
    char *path = cgroup_path(process, version), *own_path = cgroup_path(self, version);
    size_t top = 0;
    char *own_folder = own_path ? cgroup_folder(root, version, own_path, &top) : NULL;
    char *folder = path ? cgroup_folder(root, version, path, &top) : NULL;
    if (path && !folder) {
        /* A sidecar sees no cgroup but its own, and a container sees its own at the top. */
        folder = xasprintf("%s/root%s", process, version->usual_mount);
        top = strlen(folder);
    }
    for (bool more = folder; more;) {
        apply_cgroup(folder, version, own_folder && is_under(own_folder, folder), headroom);
        if ((more = strlen(folder) > top))
            *strrchr(folder, '/') = 0;
    }
    bool found = path;
    free(process);
    free(self);
    free(path);
    free(own_path);
    free(own_folder);
    free(folder);
    return found;
}

struct headroom headroom_read(const char *root, const char *pid)
{
    struct headroom headroom = {.free_bytes = KIB * read_number(root, "proc/meminfo", "MemAvailable:", NO_LIMIT / KIB),
                                .shared_with_self = true};
    for (size_t i = 0; i < COUNT_OF(versions) && !apply_version(root, pid, &versions[i], &headroom);)
        i++;
    return headroom;
}
