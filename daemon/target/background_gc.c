#include "daemon/target/background_gc.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"

#define THREAD_NAME ".NET BGC\n"
#define THREAD_NAME_ON_5 ".NET Background\n"
#define LONGEST_LINE 128

static char *read_thread_file(const struct background_gc_watch *watch, long thread, const char *name)
{
    char *path = xasprintf("task/%ld/%s", thread, name);
    char *text = read_file_at(watch->process_folder, path, LONGEST_LINE, NULL);
    free(path);
    return text;
}

struct background_gc_watch background_gc_watch_begin(int process_folder)
{
    struct background_gc_watch watch = {.process_folder = process_folder, .moved_at_ms = monotonic_ms()};
    int fd = openat(process_folder, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return watch;
    DIR *threads = must(fdopendir(fd));
    for (const struct dirent *entry; (entry = readdir(threads));) {
        long thread = strtol(entry->d_name, NULL, 10);
        char *name = read_thread_file(&watch, thread, "comm");
        if (name && (!strcmp(name, THREAD_NAME) || !strcmp(name, THREAD_NAME_ON_5)))
            ARRAY_PUSH(&watch.threads, thread);
        free(name);
    }
    closedir(threads);
    return watch;
}

double background_gc_quiet_ms(struct background_gc_watch *watch)
{
    int64_t run_ns = 0;
    ARRAY_EACH(thread, &watch->threads) {
        char *times = read_thread_file(watch, *thread, "schedstat");
        run_ns += times ? strtoll(times, NULL, 10) : 0;
        free(times);
    }
    if (run_ns != watch->run_ns)
        watch->moved_at_ms = monotonic_ms();
    watch->run_ns = run_ns;
    return watch->threads.count ? monotonic_ms() - watch->moved_at_ms : INFINITY;
}

void background_gc_watch_end(struct background_gc_watch *watch)
{
    ARRAY_FREE(&watch->threads);
}
