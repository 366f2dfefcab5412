#include "client/connect.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "proto/control.h"

#define DAEMON_NAME "gcdumpd"
#define START_DEADLINE_MS (60 * 1000)
#define START_RETRY_US (10 * 1000)

/* Not $HOME when it is another user's, as under sudo. */
static const char *home_folder(void)
{
    const char *home = environment_value("HOME");
    struct stat folder;
    if (home && !stat(home, &folder) && folder.st_uid == geteuid())
        return home;
    const struct passwd *user = getpwuid(geteuid());
    return user ? user->pw_dir : "";
}

/* Cron does not set XDG_STATE_HOME, so the default place always leads to the store, by a link if need be. */
static char *own_store(void)
{
    char *state = xasprintf("%s/.local/state", home_folder()), *usual = xasprintf("%s/" DAEMON_NAME, state);
    const char *chosen_state = environment_value("XDG_STATE_HOME");
    char *store = chosen_state && *chosen_state == '/' ? xasprintf("%s/" DAEMON_NAME, chosen_state) : xstrdup(usual);
    struct stat found;
    if (stat(usual, &found) < 0) {
        unlink(usual);
        if (strcmp(store, usual) != 0 && make_folders(store, 0700) && make_folders(state, 0700))
            (void)!symlink(store, usual);
    } else if (stat(store, &found) < 0 && !lstat(usual, &found) && S_ISDIR(found.st_mode)) {
        free(store);
        store = xstrdup(usual);
    }
    free(state);
    free(usual);
    return store;
}

static pid_t spawn_daemon(const char *program, const char *store, int error_output)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, error_output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const char *arguments[] = {program, "--private", "--store", store, NULL};
    /* Each larger block in the allocator's cache would keep a page of the idle daemon resident. */
    setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_max=128", false);
    pid_t pid;
    int failure = posix_spawn(&pid, program, &files, &attributes, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    return failure ? -1 : pid;
}

/* A private daemon lets go of its standard error once it listens, and otherwise says there why it cannot. */
static bool await_daemon(pid_t pid, FILE *output, struct error *error)
{
    char said[sizeof error->message];
    do {
        if (!fgets(said, sizeof said, output))
            return true;
    } while (!text_starts_with(said, DAEMON_NAME ": "));
    said[strcspn(said, "\n")] = '\0';
    int status = 0;
    waitpid(pid, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == DAEMON_ALREADY_RUNNING) {
        usleep(START_RETRY_US);
        return true;
    }
    return fail(error, "%s", said + strlen(DAEMON_NAME ": "));
}

static bool start_daemon(const char *store, struct error *error)
{
    char *client = realpath("/proc/self/exe", NULL);
    int ends[2];
    if (!client || pipe2(ends, O_CLOEXEC) < 0) {
        free(client);
        return fail(error, "cannot start the daemon: %m");
    }
    char *program = xasprintf("%.*s" DAEMON_NAME, (int)(text_file_name(client) - client), client);
    FILE *output = must(fdopen(ends[0], "r"));
    pid_t pid = spawn_daemon(program, store, ends[1]);
    if (pid < 0)
        error_set(error, OUTCOME_FAILED, "cannot start %s: %m; it belongs beside gcdump-cli", program);
    close_fd(&ends[1]);
    bool is_started = pid > 0 && await_daemon(pid, output, error);
    fclose(output);
    free(program);
    free(client);
    return is_started;
}

static bool no_one_listens(void)
{
    return errno == ENOENT || errno == ECONNREFUSED;
}

static bool connect_to_store(const char *store, bool may_start, int *socket, struct error *error)
{
    char *path = xasprintf("%s/" CONTROL_SOCKET_NAME, store);
    double deadline = monotonic_ms() + START_DEADLINE_MS;
    bool is_sound = true;
    while (is_sound && (*socket = unix_connect(path, 0)) < 0) {
        if (!no_one_listens())
            is_sound = fail(error, "cannot use the store %s: %m; name another folder with --store", store);
        else if (!may_start)
            break;
        else if (monotonic_ms() > deadline)
            is_sound = fail(error, "cannot use the store %s: its daemon listens elsewhere; use --socket", store);
        else
            is_sound = start_daemon(store, error);
    }
    free(path);
    return is_sound;
}

bool connect_to_daemon(const json_t *options, bool may_start, int *socket, struct error *error)
{
    const char *path = json_string_at(options, "socket"), *store = json_string_at(options, "store");
    if (path && store)
        return fail_usage(error, "give --store or --socket, not both");
    if (!path && !store) {
        path = environment_value("GCDUMPD_SOCKET");
        store = path ? NULL : environment_value("GCDUMPD_STORE");
    }
    if (store)
        return connect_to_store(store, may_start, socket, error);
    if ((*socket = unix_connect(path ? path : SYSTEM_SOCKET, 0)) >= 0)
        return true;
    if (path || !no_one_listens())
        return fail(error, "cannot reach the daemon at %s: %m; start it, or use a private store with --store DIR",
                    path ? path : SYSTEM_SOCKET);
    char *own = own_store();
    bool is_sound = connect_to_store(own, may_start, socket, error);
    free(own);
    return is_sound;
}
