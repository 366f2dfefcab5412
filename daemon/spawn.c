#include "daemon/spawn.h"

#include <errno.h>
#include <spawn.h>
#include <stddef.h>

pid_t spawn_self(const char *option, const int descriptors[CHILD_DESCRIPTORS])
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd < CHILD_DESCRIPTORS; fd++)
        if (descriptors[fd] >= 0)
            posix_spawn_file_actions_adddup2(&actions, descriptors[fd], fd);
    for (int fd = 0; fd < CHILD_DESCRIPTORS; fd++)
        if (descriptors[fd] < 0)
            posix_spawn_file_actions_addclose(&actions, fd);
    posix_spawn_file_actions_addclosefrom_np(&actions, CHILD_DESCRIPTORS);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    char *arguments[] = {(char *)"gcdumpd", (char *)option, NULL};
    pid_t pid;
    int status = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, arguments, (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = status;
    return status ? 0 : pid;
}
