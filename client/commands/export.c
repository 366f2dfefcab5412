/* `export`, and `convert`, which is the same with dotnet-gcdump's defaults. */
#include "client/export.h"
#include "base/text.h"
#include "client/arguments.h"
#include "client/output_file.h"

static const struct cli_option export_options[] = {
    {"output", 'o', OPTION_TEXT, "FILE", "the file to write, or - for standard output", NULL},
    FORMAT_OPTION,
    {"since", 0, OPTION_DURATION, "D", "in HTML, show only this much of the history", NULL},
    {"quiet", 'q', OPTION_FLAG, NULL, "print nothing unless it fails", NULL},
    {"verbose", 'v', OPTION_FLAG, NULL, NULL, NULL},
    {0},
};

static bool writes_to_standard_output(const struct invocation *invocation)
{
    return names_standard_output(json_string_or(invocation->as_typed, "output", ""));
}

static json_t *export_to(struct invocation *invocation, const struct export_format *format, const char *path,
                         struct error *error)
{
    if (!path)
        error_set(error, OUTCOME_USAGE, "name the file to write with -o, as in -o heap.gcdump or -o report.html");
    else if (!format)
        error_set(error, OUTCOME_USAGE,
                  "cannot tell the format of %s; end it in .gcdump, .pb.gz, .folded, .csv or .html, or give --format",
                  path);
    else if (invocation->wants_json && writes_to_standard_output(invocation))
        error_set(error, OUTCOME_USAGE, "--json and -o - would both write to standard output");
    else
        return export_snapshot(invocation, invocation->arguments, format, path, error);
    return NULL;
}

static json_t *run_export(struct invocation *invocation, struct error *error)
{
    const char *path = json_string_at(invocation->as_typed, "output");
    const struct export_format *format;
    return export_format_of(invocation, path, &format, error) ? export_to(invocation, format, path, error) : NULL;
}

static char *with_extension(const char *path, const char *extension)
{
    const char *old = strrchr(text_file_name(path), '.');
    return xasprintf("%.*s%s", (int)(old ? (size_t)(old - path) : strlen(path)), path, extension);
}

static json_t *run_convert(struct invocation *invocation, struct error *error)
{
    if (invocation->words.count != 1) {
        error_set(error, OUTCOME_USAGE, "convert takes one file to read");
        return NULL;
    }
    const char *input = invocation->words.items[0], *path = json_string_at(invocation->as_typed, "output");
    const struct export_format *format;
    json_t *file = export_format_of(invocation, path, &format, error) ? pass_file(invocation, input, error) : NULL;
    if (!file)
        return NULL;
    json_object_set_new(invocation->arguments, "snapshots", json_pack("[o]", file));
    format = format ? format : gcdump_format;
    char *beside = strcmp(input, "-") != 0 ? with_extension(input, format->extensions[0]) : NULL;
    json_t *result = export_to(invocation, format, path ? path : beside, error);
    free(beside);
    return result;
}

static void print_export(const struct invocation *invocation, const json_t *result)
{
    if (!json_bool_at(invocation->arguments, "quiet") && !writes_to_standard_output(invocation))
        print_exported(result);
}

static const struct cli_command export_command = {
    .name = "export",
    .rank = 110,
    .usage = "[SNAP]",
    .summary = "Write a snapshot as .gcdump, pprof, folded stacks, CSV or HTML",
    .details = "  .gcdump  the whole graph, for Visual Studio, PerfView and dotnet-gcdump\n"
               "  .pb.gz   the holder tree, for pprof and continuous-profiling servers\n"
               "  .folded  the holder tree, for speedscope and flamegraph.pl\n"
               "  .csv     the table of types\n"
               "  .html    one page that works offline, with the process's history up to the snapshot\n",
    .words = SNAPSHOT_WORDS,
    .takes_target_options = true,
    .options = export_options,
    .run = run_export,
    .print = print_export,
};
REGISTER_CLI_COMMAND(export_command);

static const struct cli_command convert_command = {
    .name = "convert",
    .rank = 111,
    .usage = "FILE",
    .summary = "Turn a .nettrace or .gcdump file into another format",
    .details = "Without -o it writes a .gcdump beside FILE. The formats are those of export.\n",
    .words = OWN_WORDS,
    .options = export_options,
    .run = run_convert,
    .print = print_export,
};
REGISTER_CLI_COMMAND(convert_command);
