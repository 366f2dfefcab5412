#include "daemon/log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"

#define LONGEST_LOG_FILE MIB

static char *log_path;

static void open_log_file(void)
{
    int fd = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(fd, STDERR_FILENO);
    close_fd(&fd);
}

void log_to_file(const char *folder)
{
    log_path = xasprintf("%s/gcdumpd.log", folder);
    open_log_file();
}

static void rotate_log_file(void)
{
    char *older = xasprintf("%s.1", log_path);
    if (rename(log_path, older) == 0)
        open_log_file();
    free(older);
}

/* The variable is inherited by programs whose standard error goes elsewhere, so it names the stream that it means. */
bool log_goes_to_journal(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat stream;
    if (!journal || fstat(STDERR_FILENO, &stream) < 0)
        return false;
    char identity[48];
    snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
    return !strcmp(journal, identity);
}

void log_event(int priority, const char *format, ...)
{
    char text[sizeof(struct error) + 256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char prefix[32];
    time_t now = time(NULL);
    if (log_goes_to_journal())
        snprintf(prefix, sizeof prefix, "<%d>", priority);
    else
        strftime(prefix, sizeof prefix, "%FT%TZ ", gmtime_r(&now, &(struct tm){0}));
    if (log_path && lseek(STDERR_FILENO, 0, SEEK_END) > LONGEST_LOG_FILE)
        rotate_log_file();
    char *printable = text_printable(text);
    dprintf(STDERR_FILENO, "%s%s\n", prefix, printable);
    free(printable);
}
