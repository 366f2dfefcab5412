/* `collect -o`, which exports each snapshot that was taken. */
#include <sys/stat.h>
#include <time.h>

#include "base/text.h"
#include "client/export.h"
#include "client/output.h"
#include "client/output_file.h"

static const struct cli_option output_options[] = {
    {"output", 'o', OPTION_TEXT, "FILE", "also write the snapshot to this file, or into this folder", NULL},
    FORMAT_OPTION,
    {0},
};

static bool is_folder(const char *path)
{
    struct stat file;
    return text_ends_with(path, "/") || (!stat(path, &file) && S_ISDIR(file.st_mode));
}

/* As dotnet-gcdump names it, and with the snapshot's id too if that name is taken. */
static char *name_in_folder(const char *folder, const json_t *snapshot, const char *extension)
{
    struct tm parts = {0};
    char stamp[32] = "";
    if (strptime(time_at(snapshot, "time").text, "%F %T", &parts))
        strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", &parts);
    char *stem =
        xasprintf("%s%s%s_%s", folder, text_ends_with(folder, "/") ? "" : "/", stamp, number_at(snapshot, "pid").text);
    char *path = xasprintf("%s%s", stem, extension);
    if (!stat(path, &(struct stat){0})) {
        free(path);
        path = xasprintf("%s_%s%s", stem, number_at(snapshot, "id").text, extension);
    }
    free(stem);
    return path;
}

/* dotnet-gcdump adds ".gcdump" to a name that lacks it. */
static char *choose_file(const struct invocation *invocation, const json_t *snapshot,
                         const struct export_format **format, struct error *error)
{
    const char *typed = json_string_at(invocation->as_typed, "output");
    if (!export_format_of(invocation, typed, format, error))
        return NULL;
    const char *missing_extension = *format || text_starts_with(typed, "/dev/") ? "" : gcdump_format->extensions[0];
    *format = *format ? *format : gcdump_format;
    return is_folder(typed) ? name_in_folder(typed, snapshot, (*format)->extensions[0])
                            : xasprintf("%s%s", typed, missing_extension);
}

/* What would fail afterwards is refused before the process is paused. */
static bool check_output(struct invocation *invocation, json_t **result, struct error *error)
{
    (void)result;
    const json_t *arguments = invocation->arguments;
    const char *typed = json_string_at(invocation->as_typed, "output");
    if (!typed)
        return !json_has(arguments, "format") || fail_usage(error, "--format needs -o");
    if (names_standard_output(typed))
        return fail_usage(error, "collect cannot write to standard output; use export -o - afterwards");
    if (json_bool_at(arguments, "all_matching") && !is_folder(typed))
        return fail_usage(error, "-o must name a folder when several snapshots are taken");
    if (is_folder(typed) && stat(typed, &(struct stat){0}) < 0)
        return fail(error, "cannot write into %s: %m", typed);
    const struct export_format *format;
    char *path = choose_file(invocation, NULL, &format, error);
    bool is_usable = path && export_check_path(path, error) &&
                     (!format->needs_graph || !json_bool_at(arguments, "types_only") ||
                      fail_usage(error, "--types-only keeps no graph to write as %s", format->name));
    free(path);
    return is_usable;
}

static bool write_output(struct invocation *invocation, json_t *snapshot, struct error *error)
{
    const struct export_format *format;
    char *path = choose_file(invocation, snapshot, &format, error);
    json_t *request = json_pack("{s[s]}", "snapshots", number_at(snapshot, "id").text);
    json_t *exported = path ? export_snapshot(invocation, request, format, path, error) : NULL;
    json_decref(request);
    free(path);
    return !json_object_set_new(snapshot, "output", exported) ||
           fail(error, "%s; the snapshot is kept, as number %s", error->message, number_at(snapshot, "id").text);
}

static bool write_outputs(struct invocation *invocation, json_t *result, struct error *error)
{
    size_t position;
    json_t *snapshot;
    json_array_foreach(json_object_get(result, "snapshots"), position, snapshot)
        if (json_has(invocation->arguments, "output") && !write_output(invocation, snapshot, error))
            return false;
    return true;
}

static void print_outputs(const struct invocation *invocation, const json_t *result)
{
    size_t position;
    const json_t *snapshot;
    json_array_foreach(json_object_get(result, "snapshots"), position, snapshot)
        if (json_has(snapshot, "output") && !json_bool_at(invocation->arguments, "quiet"))
            print_exported(json_object_get(snapshot, "output"));
}

static const struct cli_section output_section = {"collect", output_options, check_output, write_outputs,
                                                  print_outputs};
REGISTER_CLI_SECTION(output_section);
