/* pin, unpin and rm. */
#include <ctype.h>
#include <stdio.h>

#include "client/command.h"

/* The result's one member is the verb, and lists the ids. */
static void print_done(const struct invocation *invocation, const json_t *result)
{
    (void)invocation;
    const char *verb = json_object_iter_key(json_object_iter((json_t *)result));
    const json_t *id;
    size_t index;
    json_array_foreach(json_object_get(result, verb), index, id)
        printf("%c%s snapshot %lld.\n", toupper(*verb), verb + 1, json_integer_value(id));
}

#define KEEP_COMMAND(command_name, command_rank, command_summary)                                                      \
    static const struct cli_command command_name##_command = {.name = #command_name,                                   \
                                                              .rank = (command_rank),                                  \
                                                              .usage = "SNAP...",                                      \
                                                              .summary = (command_summary),                            \
                                                              .words = STORED_WORDS,                                   \
                                                              .print = print_done};                                    \
    REGISTER_CLI_COMMAND(command_name##_command)

KEEP_COMMAND(pin, 140, "Keep snapshots until they are unpinned");
KEEP_COMMAND(unpin, 150, "Let pinned snapshots be removed again");
KEEP_COMMAND(rm, 160, "Remove snapshots, unless one of them is pinned");
