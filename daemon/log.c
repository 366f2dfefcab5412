#include "daemon/log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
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

void log_event(int priority, const char *format, ...)
{
    char text[sizeof(struct error) + 256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char prefix[32];
    time_t now = time(NULL);
    if (!log_path && getenv("JOURNAL_STREAM"))
        snprintf(prefix, sizeof prefix, "<%d>", priority);
    else
        strftime(prefix, sizeof prefix, "%FT%TZ ", gmtime_r(&now, &(struct tm){0}));
    if (log_path && lseek(STDERR_FILENO, 0, SEEK_END) > LONGEST_LOG_FILE)
        rotate_log_file();
    char *printable = text_printable(text);
    dprintf(STDERR_FILENO, "%s%s\n", prefix, printable);
    free(printable);
}
