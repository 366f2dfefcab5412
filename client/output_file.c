#include "client/output_file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/memory.h"

static char *volatile temporary_path;

static void remove_and_die(int signal_number)
{
    if (temporary_path)
        unlink(temporary_path);
    raise(signal_number);
}

static void remove_on_signals(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        if (before.sa_handler == SIG_DFL) /* not under nohup */
            sigaction(signals[i], &(struct sigaction){.sa_handler = remove_and_die, .sa_flags = SA_RESETHAND}, NULL);
    }
}

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static bool open_temporary(struct output_file *file, mode_t mode, struct error *error)
{
    const char *name = strrchr(file->destination, '/') + 1;
    char *path = xasprintf("%.*s.gcdump-cli-XXXXXX", (int)(name - file->destination), file->destination);
    remove_on_signals();
    if ((file->fd = mkostemp(path, O_CLOEXEC)) < 0) {
        error_set(error, OUTCOME_FAILED, "%m");
        free(path);
        return false;
    }
    temporary_path = path;
    fchmod(file->fd, mode); /* a file system without modes is no reason to fail */
    return true;
}

bool names_standard_output(const char *path)
{
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

bool output_file_open(struct output_file *file, const char *path, struct error *error)
{
    struct stat existing;
    bool is_standard = names_standard_output(path);
    *file = (struct output_file){.fd = -1, .replaces = !is_standard && stat(path, &existing) == 0};
    if (is_standard || (file->replaces && !S_ISREG(existing.st_mode))) {
        file->fd = is_standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CLOEXEC);
        return file->fd >= 0 || fail(error, "%m");
    }
    file->destination = file->replaces ? realpath(path, NULL) : absolute_path(path);
    if (!file->destination || (file->replaces && access(path, W_OK) < 0))
        return fail(error, "%m");
    return open_temporary(file, file->replaces ? existing.st_mode & 0777 : new_file_mode(), error);
}

/* Only a file that takes another's place waits for the disk, as only then can a power cut lose anything. A network
 * file system may report a failed write as late as a close. */
bool output_file_publish(struct output_file *file, struct error *error)
{
    if (!file->destination)
        return true;
    if ((file->replaces && fsync(file->fd) < 0) || close(dup(file->fd)) < 0 ||
        rename(temporary_path, file->destination) < 0)
        return fail(error, "%m");
    return true;
}

void output_file_close(struct output_file *file)
{
    char *path = temporary_path;
    if (path)
        unlink(path);
    temporary_path = NULL;
    free(path);
    close_fd(&file->fd);
    free(file->destination);
}
