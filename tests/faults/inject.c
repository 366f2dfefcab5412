/* Linked into gcdumpd-faulty, to fail one allocation or one of SQLite's I/O calls. The daemon and its workers count
 * their calls together, in the file "fault-plan" beside the program. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PLAN_NAME "/fault-plan"

enum call_kind {
    ALLOCATION,
    INPUT_OUTPUT
};

/* One for each kind. Calls are numbered from 1. */
static struct counter {
    _Atomic uint64_t calls;
    uint64_t failing_call, failed_in_library; /* libseccomp, or glibc's look-up of a user or group */
} * counters;

static _Thread_local bool is_looking_up;

__attribute__((constructor)) static void map_plan(void)
{
    char path[PATH_MAX + sizeof PLAN_NAME] = "";
    char *name = readlink("/proc/self/exe", path, PATH_MAX) > 0 ? strrchr(path, '/') : NULL;
    if (!name)
        abort();
    memcpy(name, PLAN_NAME, sizeof PLAN_NAME);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    counters = mmap(NULL, 2 * sizeof *counters, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (counters == MAP_FAILED)
        abort();
    close(fd);
}

#define fails(kind) fails_for(kind, __builtin_return_address(0))

static bool fails_for(enum call_kind kind, const void *caller)
{
    if (!counters || ++counters[kind].calls != counters[kind].failing_call)
        return false;
    Dl_info library;
    counters[kind].failed_in_library =
        is_looking_up || (dladdr(caller, &library) && strstr(library.dli_fname, "libseccomp"));
    errno = kind == ALLOCATION ? ENOMEM : EIO;
    return true;
}

/* NOLINTBEGIN: these stand in for the C library's functions, under its names. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *items, size_t size);

void *malloc(size_t size)
{
    return fails(ALLOCATION) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails(ALLOCATION) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *items, size_t size)
{
    return size && fails(ALLOCATION) ? NULL : __libc_realloc(items, size);
}

struct group *__real_getgrnam(const char *name), *__wrap_getgrnam(const char *name);

struct group *__wrap_getgrnam(const char *name)
{
    is_looking_up = true;
    struct group *group = __real_getgrnam(name);
    is_looking_up = false;
    return group;
}

__typeof__(getpwuid_r) __real_getpwuid_r, __wrap_getpwuid_r;

int __wrap_getpwuid_r(uid_t uid, struct passwd *entry, char *space, size_t size, struct passwd **found)
{
    is_looking_up = true;
    int status = __real_getpwuid_r(uid, entry, space, size, found);
    is_looking_up = false;
    return status;
}

ssize_t pread64(int fd, void *bytes, size_t size, off64_t offset)
{
    return fails(INPUT_OUTPUT) ? -1 : syscall(SYS_pread64, fd, bytes, size, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return fails(INPUT_OUTPUT) ? -1 : syscall(SYS_pwrite64, fd, bytes, size, offset);
}

int ftruncate64(int fd, off64_t size)
{
    return fails(INPUT_OUTPUT) ? -1 : (int)syscall(SYS_ftruncate, fd, size);
}

int fdatasync(int fd)
{
    return fails(INPUT_OUTPUT) ? -1 : (int)syscall(SYS_fdatasync, fd);
}
/* NOLINTEND */
