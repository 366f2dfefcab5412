#include "daemon/assemblies/mapped_files.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"

#define LONGEST_MAPS (64 * MIB)

/* Reads a line of /proc/PID/maps: "start-end permissions offset major:minor inode path". The path is borrowed. */
static bool next_mapping(char **rest, struct mapped_file *file, uint64_t *end)
{
    char *line = strsep(rest, "\n");
    enum {
        START,
        END,
        PERMISSIONS,
        OFFSET,
        MAJOR,
        MINOR,
        INODE,
        WORD_COUNT
    };
    const char *words[WORD_COUNT];
    for (int i = 0; i < WORD_COUNT; i++)
        if (!(words[i] = strsep(&line, i == START ? "-" : " :")))
            return false;
    *end = strtoull(words[END], NULL, 16);
    *file = (struct mapped_file){.device = strtoull(words[MAJOR], NULL, 16) << 32 | strtoull(words[MINOR], NULL, 16),
                                 .inode = strtoull(words[INODE], NULL, 10),
                                 .start = strtoull(words[START], NULL, 16),
                                 .path = line ? line + strspn(line, " ") : NULL,
                                 .has_code = strchr(words[PERMISSIONS], 'x')};
    return true;
}

static bool is_same_file(struct mapped_file a, struct mapped_file b)
{
    return a.device == b.device && a.inode == b.inode;
}

/* Overlayfs may put a layer's number in the high bits of the inode number that stat gives. */
static uint64_t inode_key(uint64_t inode)
{
    return (uint32_t)inode;
}

void mapped_files_free(struct mapped_files *mapped)
{
    close_fd(&mapped->root);
    ARRAY_EACH(file, &mapped->files)
        free(file->path);
    ARRAY_FREE(&mapped->files);
    index_map_free(&mapped->inodes);
}

void mapped_files_update(struct mapped_files *mapped, int folder)
{
    struct mapped_files now = NO_MAPPED_FILES;
    char *maps = read_file_at(folder, "maps", LONGEST_MAPS, NULL), *rest = maps;
    uint64_t end;
    for (struct mapped_file file; next_mapping(&rest, &file, &end);) {
        if (!file.inode || !file.path)
            continue;
        if (now.files.count && is_same_file(now.files.items[now.files.count - 1], file)) {
            now.files.items[now.files.count - 1].has_code |= file.has_code;
            continue;
        }
        file.path = xstrdup(file.path);
        index_map_put(&now.inodes, inode_key(file.inode), 0);
        ARRAY_PUSH(&now.files, file);
    }
    free(maps);
    now.root = openat(folder, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (now.root < 0 || !now.files.count) {
        mapped_files_free(&now);
        return;
    }
    mapped_files_free(mapped);
    *mapped = now;
}

/* On btrfs and overlayfs, stat and the maps give one file different numbers. So map it, and ask the same source. */
static struct mapped_file identify(int fd)
{
    struct mapped_file found = {0};
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return found;
    char *maps = read_file_at(AT_FDCWD, "/proc/self/maps", LONGEST_MAPS, NULL), *rest = maps;
    uint64_t end;
    for (struct mapped_file file; !found.inode && next_mapping(&rest, &file, &end);)
        if (file.start <= (uintptr_t)page && (uintptr_t)page < end)
            found = (struct mapped_file){.device = file.device, .inode = file.inode};
    free(maps);
    munmap(page, 1);
    return found;
}

static bool is_mapped(const struct mapped_files *mapped, int fd)
{
    struct mapped_file wanted = identify(fd);
    ARRAY_EACH(file, &mapped->files)
        if (is_same_file(*file, wanted))
            return true;
    return false;
}

static int find_in_root(const struct mapped_files *mapped, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    return (int)syscall(SYS_openat2, mapped->root, path, &how, sizeof how);
}

/* Opening a device or a pipe can block or have effects, so each file is first examined through an O_PATH, its place. */
static int open_place(int place)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", place);
    return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* Closes `place`, which may be -1. */
static int open_if_mapped(const struct mapped_files *mapped, int place)
{
    struct stat status;
    bool may_be_mapped = fstat(place, &status) == 0 && S_ISREG(status.st_mode) &&
                         index_map_get(&mapped->inodes, inode_key(status.st_ino)) != NO_INDEX;
    int fd = may_be_mapped ? open_place(place) : -1;
    close_fd(&place);
    if (fd >= 0 && !is_mapped(mapped, fd))
        close_fd(&fd);
    return fd;
}

/* The target's owner reads the error, which must not tell them what exists where they cannot look. */
int mapped_files_open(const struct mapped_files *mapped, const char *path, struct error *error)
{
    int fd = open_if_mapped(mapped, find_in_root(mapped, path));
    if (fd < 0)
        error_set(error, OUTCOME_FAILED,
                  mapped->root < 0
                      ? "the process's files are out of reach"
                      : "it is bundled in a single-file app, or was replaced or deleted after it was loaded");
    return fd;
}

static bool mode_lets_read(const struct stat *status, uid_t user)
{
    mode_t needed = status->st_uid == user ? S_IRUSR : S_IRGRP | S_IROTH;
    return S_ISREG(status->st_mode) && (status->st_mode & needed) == needed;
}

/* One descriptor of the folder serves both files, so that it cannot be swapped between them. */
int mapped_files_open_beside(const struct mapped_files *mapped, const char *path, const char *suffix, uid_t owner)
{
    const char *name = text_file_name(path);
    char *folder_path = xstrndup(path, (size_t)(name - path)), *other_name = xasprintf("%s%s", name, suffix);
    int folder = find_in_root(mapped, folder_path);
    int neighbour = open_if_mapped(mapped, openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    int place = neighbour < 0 ? -1 : openat(folder, other_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    int fd = fstat(place, &status) == 0 && mode_lets_read(&status, owner) ? open_place(place) : -1;
    close_fd(&place);
    close_fd(&neighbour);
    close_fd(&folder);
    free(other_name);
    free(folder_path);
    return fd;
}
