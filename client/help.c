#include "client/help.h"

#include "client/arguments.h"

#define OPTION_WIDTH 26

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE((*(const struct cli_command *const *)a)->rank, (*(const struct cli_command *const *)b)->rank);
}

struct cli_commands commands_by_rank(void)
{
    struct cli_commands commands = {0};
    REGISTRY_EACH(command, cli_commands)
        ARRAY_PUSH(&commands, *command);
    ARRAY_SORT(&commands, compare_ranks);
    return commands;
}

static void print_overview(FILE *output)
{
    fputs("Usage: gcdump-cli COMMAND [ARGUMENT]... [OPTION]...\n"
          "Finds what holds the memory of a .NET process.\n\n"
          "Commands:\n",
          output);
    struct cli_commands commands = commands_by_rank();
    ARRAY_EACH(command, &commands)
        fprintf(output, "  %-9s %s\n", (*command)->name, (*command)->summary);
    ARRAY_FREE(&commands);
    fputs("\nTARGET is a pid or a process name. SNAP is a snapshot's id or label, latest, latest~N,\n"
          "an app's name, or a .gcdump or .nettrace file. Durations are written 500ms, 90s, 15m, 6h\n"
          "or 7d, and sizes 512M or 2GiB. gcdump-cli COMMAND --help lists a command's options.\n\n"
          "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 refused to protect the target, 4 growth found.\n",
          output);
}

void print_help(FILE *output, const struct cli_command *command)
{
    if (!command)
        print_overview(output);
    else
        fprintf(output, "Usage: gcdump-cli %s %s%s[OPTION]...\n%s.\n%s%s", command->name, command->usage,
                *command->usage ? " " : "", command->summary, command->details ? "\n" : "",
                command->details ? command->details : "");
    fputs("\nOptions:\n", output);
    struct cli_options options = command_options(command);
    ARRAY_EACH(slot, &options) {
        const struct cli_option *option = *slot;
        char *name = xasprintf("%s --%s %s", option->letter ? (char[]){'-', option->letter, ',', 0} : "   ",
                               option->name, option->value_name ? option->value_name : "");
        if (option->help)
            fprintf(output, "  %-*s %s\n", OPTION_WIDTH, name, option->help);
        free(name);
    }
    ARRAY_FREE(&options);
}
