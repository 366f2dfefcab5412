/* A command of gcdump-cli, described once: parsing, help, the request and the JSON output all follow from it. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "base/io.h"
#include "base/json.h"
#include "base/registry.h"

enum option_kind {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_COUNT,
    OPTION_SIZE,     /* in bytes */
    OPTION_DURATION, /* in milliseconds */
};

/* Becomes the request's argument of the same name, with '_' for '-'. A list of them ends with a zeroed one. */
struct cli_option {
    const char *name;
    char letter;
    enum option_kind kind;
    const char *value_name; /* for the help, as in "FILE" */
    const char *help;       /* NULL for another name of an option, which is not listed */
    const char *argument;   /* if it is not the name. "target.x" is the member x of the argument "target" */
};

#define TYPE_FILTER_OPTION                                                                                             \
    {                                                                                                                  \
        "type", 0, OPTION_TEXT, "PATTERN", "only types whose names contain this, or match it with *", NULL             \
    }

/* What the words after the command's name are. */
enum cli_words {
    NO_WORDS,
    TARGET_WORD,    /* at most one, which becomes the argument "target" */
    SNAPSHOT_WORDS, /* become the argument "snapshots"; a file is opened, and its descriptor passed */
    STORED_WORDS,   /* the same, with no files */
    OWN_WORDS,      /* left in `words` for the command */
};

struct invocation {
    const struct cli_command *command;
    json_t *arguments;
    json_t *as_typed; /* each option's value, byte for byte, under its argument's name: use it for paths */
    ARRAY(const char *) words;
    struct descriptors descriptors; /* go with the next request */
    bool wants_json;
    bool was_interrupted; /* by Ctrl-C, while it waited for the daemon */
    /* Optional: gets each event that the daemon sends, and may end the request by failing. */
    bool (*on_event)(struct invocation *invocation, const json_t *event, struct cursor data, struct error *error);
    void *state; /* the command's own */
};

struct cli_command {
    const char *name, *alias;
    int rank;            /* its place in the help: 10 is ps, 200 is shutdown */
    const char *usage;   /* the words, as in "[SNAP]" */
    const char *summary; /* one line */
    const char *details; /* optional, for --help: whole lines */
    enum cli_words words;
    bool takes_target_options; /* -p, -n, --unit and --container */
    const struct cli_option *options;
    int table_rows;          /* unless 0, it takes --top and --all, and a table has this many rows by default */
    const char *json_member; /* --json prints only this member of the result */

    /* Optional: gets the result, in place of one request of the command's name. Returns NULL if it fails. */
    json_t *(*run)(struct invocation *invocation, struct error *error);
    /* Not called with --json. */
    void (*print)(const struct invocation *invocation, const json_t *result);
    /* Optional, after the output: may still fail, as with OUTCOME_GROWTH. */
    bool (*judge)(const struct invocation *invocation, const json_t *result, struct error *error);
};
#define REGISTER_CLI_COMMAND(command) REGISTER(cli_commands, command)
REGISTRY(cli_commands, const struct cli_command);

/* Adds to another file's command. Each member but the first is optional. */
struct cli_section {
    const char *command;
    const struct cli_option *options;
    /* Before the command runs. It may change the arguments, or set `*result` to answer in the command's place. */
    bool (*before)(struct invocation *invocation, json_t **result, struct error *error);
    /* With the result, before any output. */
    bool (*after)(struct invocation *invocation, json_t *result, struct error *error);
    /* After the command's own `print`. */
    void (*print)(const struct invocation *invocation, const json_t *result);
};
#define REGISTER_CLI_SECTION(section) REGISTER(cli_sections, section)
REGISTRY(cli_sections, const struct cli_section);
