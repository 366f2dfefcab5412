#include "client/arguments.h"

#include <fcntl.h>
#include <getopt.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"

#define TARGET_PREFIX "target."
#define FIRST_LONG_OPTION 256

static const struct cli_option common_options[] = {
    {"json", 0, OPTION_FLAG, NULL, "print JSON, with every row unless --top is given", NULL},
    {"store", 0, OPTION_TEXT, "DIR", "use this private store (or set GCDUMPD_STORE)", NULL},
    {"socket", 0, OPTION_TEXT, "PATH", "use the daemon that listens here (or set GCDUMPD_SOCKET)", NULL},
    {"help", 'h', OPTION_FLAG, NULL, "show this help", NULL},
    {"version", 0, OPTION_FLAG, NULL, "show the version", NULL},
    {0},
};

static const struct cli_option target_options[] = {
    {"process-id", 'p', OPTION_COUNT, "PID", "the process with this pid", TARGET_PREFIX "pid"},
    {"name", 'n', OPTION_TEXT, "NAME", "the process with this entry assembly or command", TARGET_PREFIX "name"},
    {"unit", 0, OPTION_TEXT, "NAME", "the process in this systemd unit", TARGET_PREFIX "unit"},
    {"container", 0, OPTION_TEXT, "ID", "the process in this container", TARGET_PREFIX "container"},
    {"pid", 0, OPTION_COUNT, "PID", NULL, TARGET_PREFIX "pid"},
    {0},
};

static const struct cli_option row_options[] = {
    {"top", 0, OPTION_COUNT, "N", "show N rows", NULL},
    {"all", 0, OPTION_FLAG, NULL, "show every row", NULL},
    {0},
};

static void add_options(struct cli_options *all, const struct cli_option *list)
{
    for (; list && list->name; list++)
        ARRAY_PUSH(all, list);
}

struct cli_options command_options(const struct cli_command *command)
{
    struct cli_options all = {0};
    if (command) {
        add_options(&all, command->takes_target_options ? target_options : NULL);
        add_options(&all, command->options);
        REGISTRY_EACH(section, cli_sections)
            if (!strcmp((*section)->command, command->name))
                add_options(&all, (*section)->options);
        add_options(&all, command->table_rows ? row_options : NULL);
    }
    add_options(&all, common_options);
    return all;
}

static json_t *read_value(const struct cli_option *option, const char *text, struct error *error)
{
    if (option->kind == OPTION_FLAG)
        return json_true();
    int64_t number = 0;
    bool is_valid = option->kind == OPTION_TEXT    ? *text || fail_usage(error, "it is empty")
                    : option->kind == OPTION_COUNT ? parse_count(text, &number, error)
                    : option->kind == OPTION_SIZE  ? parse_size(text, &number, error)
                                                   : parse_duration(text, &number, error);
    if (!is_valid) {
        error_set(error, OUTCOME_USAGE, "cannot read --%s: %s", option->name, error->message);
        return NULL;
    }
    return option->kind == OPTION_TEXT ? json_text(text) : json_integer(number);
}

static bool set_target(struct invocation *invocation, const char *member, json_t *value, struct error *error)
{
    json_t *target = json_pack("{s{so}}", "target", member, value);
    bool is_first = !json_has(json_object_get(invocation->arguments, "target"), member);
    json_object_update_recursive(invocation->arguments, target);
    json_decref(target);
    return is_first || fail_usage(error, "%s takes one process at a time", invocation->command->name);
}

static bool take_option(struct invocation *invocation, const struct cli_option *option, const char *text,
                        struct error *error)
{
    json_t *value = read_value(option, text, error);
    if (!value)
        return false;
    char *key = xstrdup(option->argument ? option->argument : option->name);
    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';
    json_object_set_new(invocation->as_typed, key, json_string_nocheck(text ? text : ""));
    bool is_taken = true;
    if (text_starts_with(key, TARGET_PREFIX))
        is_taken = set_target(invocation, key + strlen(TARGET_PREFIX), value, error);
    else
        json_object_set_new(invocation->arguments, key, value);
    free(key);
    return is_taken;
}

static const struct cli_option *option_coded(const struct cli_options *options, int code)
{
    ARRAY_EACH(option, options)
        if (code && (code == (*option)->letter || code == FIRST_LONG_OPTION + (option - options->items)))
            return *option;
    return NULL;
}

struct guess {
    const char *typed, *name;
};

static void consider(struct guess *guess, const char *name)
{
    size_t most = guess->name ? text_distance(guess->typed, guess->name) : 1 + (strlen(name) + 2) / 4;
    if (text_distance(guess->typed, name) < most)
        guess->name = name;
}

static bool fail_for_unknown_option(const struct cli_command *command, const struct cli_options *options,
                                    const char *typed, struct error *error)
{
    struct guess guess = {typed + strspn(typed, "-")};
    ARRAY_EACH(option, options)
        consider(&guess, (*option)->name);
    if (guess.name)
        return fail_usage(error, "unknown option '%s'; did you mean --%s?", typed, guess.name);
    return fail_usage(error, "unknown option '%s'; see gcdump-cli %s%s--help", typed, command ? command->name : "",
                      command ? " " : "");
}

static bool fail_for_unknown_command(const char *typed, struct error *error)
{
    struct guess guess = {typed};
    REGISTRY_EACH(command, cli_commands)
        consider(&guess, (*command)->name);
    return guess.name ? fail_usage(error, "unknown command '%s'; did you mean %s?", typed, guess.name)
                      : fail_usage(error, "unknown command '%s'; see gcdump-cli --help", typed);
}

/* Before the command is known, it stops at the first word. `optind` is left there. */
static bool take_options(int argc, char **argv, struct invocation *invocation, struct error *error)
{
    const struct cli_command *command = invocation->command;
    struct cli_options options = command_options(command);
    struct option *long_options = xcalloc(options.count + 1, sizeof *long_options);
    struct buffer letters = {0};
    buffer_printf(&letters, "%s:", command ? "-" : "+");
    for (size_t i = 0; i < options.count; i++) {
        const struct cli_option *option = options.items[i];
        bool has_value = option->kind != OPTION_FLAG;
        long_options[i] = (struct option){option->name, has_value, NULL, FIRST_LONG_OPTION + (int)i};
        if (option->letter)
            buffer_printf(&letters, "%c%s", option->letter, has_value ? ":" : "");
    }
    bool is_valid = true;
    optind = 0;
    for (int code; is_valid && (code = getopt_long(argc, argv, (char *)letters.items, long_options, NULL)) != -1;) {
        const struct cli_option *option = option_coded(&options, code), *misused = option_coded(&options, optopt);
        if (code == 1)
            ARRAY_PUSH(&invocation->words, (const char *)optarg);
        else if (option)
            is_valid = take_option(invocation, option, optarg, error);
        else if (misused)
            is_valid = fail_usage(error, "--%s %s", misused->name, code == ':' ? "needs a value" : "takes no value");
        else
            is_valid = fail_for_unknown_option(command, &options,
                                               optopt ? (char[]){'-', (char)optopt, 0} : argv[optind - 1], error);
    }
    ARRAY_FREE(&letters);
    ARRAY_FREE(&options);
    free(long_options);
    return is_valid;
}

static const struct cli_command *command_named(const char *name)
{
    REGISTRY_EACH(command, cli_commands)
        if (!strcasecmp((*command)->name, name) || ((*command)->alias && !strcasecmp((*command)->alias, name)))
            return *command;
    return NULL;
}

bool parse_command_line(int argc, char **argv, struct invocation *invocation, struct error *error)
{
    *invocation = (struct invocation){.arguments = json_object(), .as_typed = json_object()};
    json_t *arguments = invocation->arguments;
    if (!take_options(argc, argv, invocation, error))
        return false;
    if (optind < argc && !strcmp(argv[optind], "help")) {
        json_object_set_new(arguments, "help", json_true());
        optind++;
    }
    if (optind == argc)
        return true;
    argc -= optind;
    argv += optind;
    if (!(invocation->command = command_named(argv[0])))
        return fail_for_unknown_command(argv[0], error);
    if (!take_options(argc, argv, invocation, error))
        return false;
    while (optind < argc)
        ARRAY_PUSH(&invocation->words, (const char *)argv[optind++]);

    invocation->wants_json = json_bool_at(arguments, "json");
    if (json_bool_at(arguments, "all"))
        json_object_del(arguments, "top");
    else if (invocation->command->table_rows && !invocation->wants_json && !json_has(arguments, "top"))
        json_set_int(arguments, "top", invocation->command->table_rows);
    return true;
}

bool take_target_word(struct invocation *invocation, const char *word, struct error *error)
{
    int64_t pid;
    if (parse_count(word, &pid, error))
        return set_target(invocation, "pid", json_integer(pid), error);
    return set_target(invocation, "name", json_text(word), error);
}

bool names_a_file(const char *word)
{
    const char *extension = strrchr(word, '.');
    if (strchr(word, '/') || !strcmp(word, "-") ||
        (extension && (!strcasecmp(extension, ".gcdump") || !strcasecmp(extension, ".nettrace"))))
        return true;
    /* A program in the working folder is more likely to be the app whose snapshots are meant. */
    struct stat file;
    return extension && strcasecmp(extension, ".dll") != 0 && !stat(word, &file) && S_ISREG(file.st_mode) &&
           !(file.st_mode & S_IXUSR);
}

json_t *pass_file(struct invocation *invocation, const char *path, struct error *error)
{
    int fd = strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC) : fcntl(0, F_DUPFD_CLOEXEC, 0);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) < 0) {
        error_set(error, OUTCOME_FAILED, "cannot open %s: %m", path);
        return NULL;
    }
    ARRAY_PUSH(&invocation->descriptors, fd);
    if (S_ISDIR(file.st_mode)) {
        error_set(error, OUTCOME_FAILED, "cannot read %s: it is a folder", path);
        return NULL;
    }
    return json_pack("{so sI}", "file", json_text(path), "modified_ms", (json_int_t)file.st_mtime * 1000);
}

bool take_snapshot_word(struct invocation *invocation, const char *word, struct error *error)
{
    bool is_file = invocation->command->words != STORED_WORDS && names_a_file(word);
    json_t *item = is_file ? pass_file(invocation, word, error) : json_text(word);
    if (!json_has(invocation->arguments, "snapshots"))
        json_object_set_new(invocation->arguments, "snapshots", json_array());
    return item && !json_array_append_new(json_object_get(invocation->arguments, "snapshots"), item);
}

bool take_words(struct invocation *invocation, struct error *error)
{
    const struct cli_command *command = invocation->command;
    size_t most = command->words == NO_WORDS ? 0 : command->words == TARGET_WORD ? 1 : SIZE_MAX;
    if (invocation->words.count > most)
        return fail_usage(error, "unexpected argument '%s'; see gcdump-cli %s --help", invocation->words.items[most],
                          command->name);
    if (command->words == STORED_WORDS && !invocation->words.count)
        return fail_usage(error, "%s needs a snapshot's id or label; gcdump-cli list shows them", command->name);
    if (command->words == OWN_WORDS)
        return true;
    ARRAY_EACH(word, &invocation->words)
        if (!(command->words == TARGET_WORD ? take_target_word : take_snapshot_word)(invocation, *word, error))
            return false;
    return true;
}
