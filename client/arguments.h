/* Turns a command line into a request's arguments. */
#pragma once

#include "client/command.h"

struct cli_options {
    const struct cli_option **items;
    size_t count, capacity;
};

/* Every option of a command, in the order of its help. With NULL, those that every command takes. */
struct cli_options command_options(const struct cli_command *command);

/* Fills `invocation`. Its command is NULL if the line names none. Asking for help sets the argument "help". */
bool parse_command_line(int argc, char **argv, struct invocation *invocation, struct error *error);
/* Handles the words as the command's `words` says. */
bool take_words(struct invocation *invocation, struct error *error);

/* For a command with OWN_WORDS. */
bool take_target_word(struct invocation *invocation, const char *word, struct error *error);
bool take_snapshot_word(struct invocation *invocation, const char *word, struct error *error);
/* Whether a word means a file, rather than something in the store. "-" is standard input. */
bool names_a_file(const char *word);
/* Opens it for the next request, and returns {"file", "modified_ms"}, or NULL. */
json_t *pass_file(struct invocation *invocation, const char *path, struct error *error);
