#pragma once

#include <stdio.h>

#include "client/command.h"

struct cli_commands {
    const struct cli_command **items;
    size_t count, capacity;
};

/* In the order of the help. */
struct cli_commands commands_by_rank(void);
/* With NULL, the list of commands. */
void print_help(FILE *output, const struct cli_command *command);
