#include "daemon/target/threads.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/io.h"
#include "base/text.h"

#define LONGEST_LINE 128

static char *read_thread_file(int process_folder, long thread, const char *name)
{
    char *path = xasprintf("task/%ld/%s", thread, name);
    char *text = read_file_at(process_folder, path, LONGEST_LINE, NULL);
    free(path);
    return text;
}

struct threads threads_named(int process_folder, const char *start, size_t most)
{
    struct threads found = {0};
    int fd = openat(process_folder, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return found;
    DIR *threads = must(fdopendir(fd));
    for (const struct dirent *entry; most && (entry = readdir(threads)); most--) {
        long thread = strtol(entry->d_name, NULL, 10);
        char *line = read_thread_file(process_folder, thread, "comm");
        if (line && text_starts_with(line, start))
            ARRAY_PUSH(&found, thread);
        free(line);
    }
    closedir(threads);
    return found;
}

size_t threads_count(int process_folder, const char *start, size_t most)
{
    struct threads threads = threads_named(process_folder, start, most);
    size_t count = threads.count;
    ARRAY_FREE(&threads);
    return count;
}

int64_t threads_run_ns(int process_folder, const struct threads *threads)
{
    int64_t run_ns = 0;
    ARRAY_EACH(thread, threads) {
        char *times = read_thread_file(process_folder, *thread, "schedstat");
        run_ns += times ? strtoll(times, NULL, 10) : 0;
        free(times);
    }
    return run_ns;
}
