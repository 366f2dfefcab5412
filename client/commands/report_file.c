/* The options of `report` for files, and for dotnet-gcdump's command line. */
#include <strings.h>

#include "client/command.h"

static const struct cli_option file_options[] = {
    {"retained", 0, OPTION_FLAG, NULL, "work out retained sizes for a file too, which takes longer", NULL},
    {"report-type", 't', OPTION_TEXT, "TYPE", NULL, NULL},
    {0},
};

static bool check_report_type(struct invocation *invocation, json_t **result, struct error *error)
{
    (void)result;
    const char *type = json_string_or(invocation->arguments, "report_type", "heapstat");
    return !strcasecmp(type, "heapstat") ||
           fail_usage(error, "there is no report type '%s', only heapstat; --type chooses types by name", type);
}

static const struct cli_section file_section = {
    .command = "report", .options = file_options, .before = check_report_type};
REGISTER_CLI_SECTION(file_section);
