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
#include "base/units.h"

#define LONGEST_MAPS (64 * MIB)
#define NOT_MAPPED "the file that the process loaded is not at that path"

struct mapped_file {
    uint64_t device, inode;
};

struct mapping {
    uint64_t start, end;
    struct mapped_file file;
};

/* Reads a line of /proc/PID/maps: "start-end permissions offset major:minor inode path". */
static bool next_mapping(char **rest, struct mapping *mapping)
{
    char *line = strsep(rest, "\n");
    if (!line || !*line)
        return false;
    mapping->start = strtoull(strsep(&line, "-"), NULL, 16);
    uint64_t numbers[6] = {0};
    for (size_t i = 0; line && i < COUNT_OF(numbers); i++)
        numbers[i] = strtoull(strsep(&line, " :"), NULL, i == 5 ? 10 : 16);
    mapping->end = numbers[0];
    mapping->file = (struct mapped_file){numbers[3] << 32 | numbers[4], numbers[5]};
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
    ARRAY_FREE(&mapped->files);
    index_map_free(&mapped->inodes);
}

void mapped_files_update(struct mapped_files *mapped, int folder)
{
    struct mapped_files now = NO_MAPPED_FILES;
    char *maps = read_file_at(folder, "maps", LONGEST_MAPS, NULL), *rest = maps;
    for (struct mapping mapping; next_mapping(&rest, &mapping);) {
        if (!mapping.file.inode ||
            (now.files.count && is_same_file(now.files.items[now.files.count - 1], mapping.file)))
            continue;
        index_map_put(&now.inodes, inode_key(mapping.file.inode), 0);
        ARRAY_PUSH(&now.files, mapping.file);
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
    for (struct mapping mapping; !found.inode && next_mapping(&rest, &mapping);)
        if (mapping.start <= (uintptr_t)page && (uintptr_t)page < mapping.end)
            found = mapping.file;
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

/* Opening a device or a pipe can block or have effects, so it is first looked at through `place`, an O_PATH. */
static int open_place(const struct mapped_files *mapped, int place, struct error *error)
{
    struct stat status;
    if (fstat(place, &status) < 0 || !S_ISREG(status.st_mode) ||
        index_map_get(&mapped->inodes, inode_key(status.st_ino)) == NO_INDEX) {
        error_set(error, OUTCOME_FAILED, NOT_MAPPED);
        return -1;
    }
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", place);
    int fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, OUTCOME_FAILED, "it cannot be opened: %m");
    } else if (!is_mapped(mapped, fd)) {
        error_set(error, OUTCOME_FAILED, NOT_MAPPED);
        close_fd(&fd);
    }
    return fd;
}

int mapped_files_open(const struct mapped_files *mapped, const char *path, struct error *error)
{
    if (mapped->root < 0) {
        error_set(error, OUTCOME_FAILED, "the process's files are out of reach");
        return -1;
    }
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int place = (int)syscall(SYS_openat2, mapped->root, path, &how, sizeof how);
    /* The target's owner reads the error, which must not tell them what exists where they cannot look. */
    if (place < 0) {
        error_set(error, OUTCOME_FAILED, NOT_MAPPED);
        return -1;
    }
    int fd = open_place(mapped, place, error);
    close_fd(&place);
    return fd;
}
