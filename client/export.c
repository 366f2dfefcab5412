#include "client/export.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "client/ask.h"
#include "client/output.h"
#include "client/output_file.h"

static const struct export_format formats[] = {
    {"gcdump", {".gcdump"}, .is_binary = true, .needs_graph = true},
    {"pprof", {".pb.gz", ".pprof", ".prof", ".pprof.gz"}, .is_binary = true, .needs_graph = true},
    {"folded", {".folded", ".collapsed", ".stacks"}, .needs_graph = true},
    {"csv", {".csv"}, .is_binary = false},
    {"html", {".html", ".htm"}, .is_binary = false},
};

const struct export_format *const gcdump_format = &formats[0];

static bool has_extension(const char *path, const struct export_format *format)
{
    for (const char *const *extension = format->extensions; *extension; extension++)
        if (strlen(path) >= strlen(*extension) && !strcasecmp(path + strlen(path) - strlen(*extension), *extension))
            return true;
    return false;
}

bool export_format_of(const struct invocation *invocation, const char *path, const struct export_format **format,
                      struct error *error)
{
    const char *name = json_string_at(invocation->arguments, "format");
    *format = NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (name ? !strcasecmp(name, formats[i].name) : path && has_extension(path, &formats[i]))
            *format = &formats[i];
    return *format || !name ||
           fail_usage(error, "there is no format '%s'; choose gcdump, pprof, folded, csv or html", name);
}

static bool is_same_file(int fd, const char *path)
{
    struct stat a, b;
    return !fstat(fd, &a) && !stat(path, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool open_output(struct invocation *invocation, const struct export_format *format, const char *path,
                        struct output_file *file, struct error *error)
{
    if (!output_file_open(file, path, error))
        return false;
    if (invocation->descriptors.count && is_same_file(invocation->descriptors.items[0], path))
        return fail_usage(error, "it is the file that is being read; name another with -o");
    if (format->is_binary && isatty(file->fd))
        return fail_usage(error, "it is a terminal, and %s is a binary format", format->name);
    ARRAY_PUSH(&invocation->descriptors, fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
    return true;
}

/* A file becomes a .gcdump without passing through the store. */
static json_t *ask_for_export(struct invocation *invocation, json_t *request, const struct export_format *format,
                              struct error *error)
{
    json_t *words = json_object_get(request, "snapshots"), *source = json_array_get(words, 0);
    json_set_text(request, "format", format->name);
    if (format == gcdump_format && json_array_size(words) == 1 && json_is_object(source))
        return ask_daemon(invocation, "convert", source, error);
    return ask_daemon(invocation, format == gcdump_format ? "export" : "render", request, error);
}

json_t *export_snapshot(struct invocation *invocation, json_t *request, const struct export_format *format,
                        const char *path, struct error *error)
{
    struct output_file file;
    json_t *result =
        open_output(invocation, format, path, &file, error) ? ask_for_export(invocation, request, format, error) : NULL;
    bool is_written = result && output_file_publish(&file, error);
    output_file_close(&file);
    if (!is_written) {
        /* The daemon did the writing. End as quietly as any other command does before `head`. */
        if (names_standard_output(path) && text_ends_with(error->message, strerror(EPIPE)))
            raise(SIGPIPE);
        if (!text_starts_with(error->message, "cannot read "))
            error_set(error, error->outcome, "cannot write %s: %s", path, error->message);
        json_decref(result);
        return NULL;
    }
    json_set_text(result, "file", path);
    json_set_text(result, "format", format->name);
    return result;
}

bool export_check_path(const char *path, struct error *error)
{
    struct stat existing;
    if (!stat(path, &existing) && S_ISFIFO(existing.st_mode))
        return true; /* closing it would end its reader */
    struct output_file file;
    bool is_writable = output_file_open(&file, path, error) || fail(error, "cannot write %s: %s", path, error->message);
    output_file_close(&file);
    return is_writable;
}

void print_exported(const json_t *exported)
{
    printf("Wrote %s (%s).\n", json_string_at(exported, "file"), size_at(exported, "bytes").text);
    if (json_has(exported, "incomplete"))
        printf("Incomplete: %s\n", json_string_at(exported, "incomplete"));
}
