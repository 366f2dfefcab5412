/* Writes what is derived from gcdump-cli's own table of commands, when the project is built:
 *   describe manual | bash | zsh
 * The first is scdoc for the COMMANDS and OPTIONS sections of gcdump-cli(1). The others are shell completion. */
#include <stdio.h>
#include <string.h>

#include "client/arguments.h"
#include "client/help.h"

/* The options that its help lists, without those that every command takes. With NULL, only those. */
static struct cli_options own_options(const struct cli_command *command)
{
    struct cli_options all = command_options(command), common = command_options(NULL), own = {0};
    all.count -= command ? common.count : 0;
    ARRAY_EACH(option, &all)
        if ((*option)->help)
            ARRAY_PUSH(&own, *option);
    ARRAY_FREE(&all);
    ARRAY_FREE(&common);
    return own;
}

static bool takes_a_path(const struct cli_option *option)
{
    const char *name = option->value_name;
    return name && (strstr(name, "FILE") || strstr(name, "PATH") || strstr(name, "DIR"));
}

static bool takes_files(const struct cli_command *command)
{
    return command->words == SNAPSHOT_WORDS || command->words == OWN_WORDS;
}

/* An indented line of the help is an example, and keeps its line to itself. */
static void put_scdoc(const char *text)
{
    for (bool starts_line = true; *text; starts_line = *text++ == '\n') {
        if (starts_line && *text == ' ') {
            text += strspn(text, " ");
            fputs("\n\t", stdout);
        }
        /* scdoc would pass these to roff as a request, even escaped. Empty bold text moves them off the margin. */
        if (starts_line && strchr(".'", *text))
            fputs("**", stdout);
        else if (strchr("\\*_", *text) || (starts_line && strchr("#-;[]|:`+", *text)))
            putchar('\\');
        putchar(*text);
    }
}

static void put_manual_options(const struct cli_command *command)
{
    struct cli_options options = own_options(command);
    ARRAY_EACH(slot, &options) {
        const struct cli_option *option = *slot;
        if (option->letter)
            printf("*-%c*, ", option->letter);
        printf(option->value_name ? "*--%s* _%s_\n\t" : "*--%s*%.0s\n\t", option->name,
               option->value_name ? option->value_name : "");
        put_scdoc(option->help);
        fputs("\n\n", stdout);
    }
    ARRAY_FREE(&options);
}

static void put_manual(const struct cli_commands *commands)
{
    fputs("# OPTIONS\n\nEvery command takes these.\n\n", stdout);
    put_manual_options(NULL);
    fputs("# COMMANDS\n\n", stdout);
    ARRAY_EACH(slot, commands) {
        const struct cli_command *command = *slot;
        printf("## %s %s\n\n", command->name, command->usage);
        put_scdoc(command->summary);
        fputs(".\n", stdout);
        if (command->alias)
            printf("Also called *%s*.\n", command->alias);
        put_scdoc(command->details ? command->details : "");
        fputs("\n\n", stdout);
        put_manual_options(command);
    }
}

enum selection {
    EVERY_OPTION,
    WITH_PATH,
    WITH_OTHER_VALUE
};

static void put_option_words(const struct cli_command *command, enum selection selection)
{
    struct cli_options options = own_options(command);
    ARRAY_EACH(slot, &options) {
        const struct cli_option *option = *slot;
        if (selection != EVERY_OPTION && (!option->value_name || takes_a_path(option) != (selection == WITH_PATH)))
            continue;
        printf(" --%s", option->name);
        if (selection != EVERY_OPTION && option->letter)
            printf(" -%c", option->letter);
    }
    ARRAY_FREE(&options);
}

static void put_bash_lists(const struct cli_command *command)
{
    static const char *const variables[] = {"options", "with_path", "with_value"};
    for (enum selection selection = EVERY_OPTION; selection <= WITH_OTHER_VALUE; selection++) {
        printf("%s+='", variables[selection]);
        put_option_words(command, selection);
        fputs("'; ", stdout);
    }
}

/* Process names would take a daemon to list, and completion must start none. */
static void put_bash(const struct cli_commands *commands)
{
    fputs("# Completion of gcdump-cli, generated from its table of commands.\n"
          "_gcdump_cli() {\n"
          "    local word command='' takes_files='' options='' with_path='' with_value=''\n    ",
          stdout);
    put_bash_lists(NULL);
    fputs("\n    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n        case $word in\n", stdout);
    ARRAY_EACH(slot, commands) {
        const struct cli_command *command = *slot;
        printf("        %s%s%s) ", command->name, command->alias ? "|" : "", command->alias ? command->alias : "");
        put_bash_lists(command);
        printf("command=$word; takes_files=%s; break ;;\n", takes_files(command) ? "yes" : "''");
    }
    fputs("        esac\n"
          "    done\n"
          "    COMPREPLY=()\n"
          "    if [[ \"$with_path \" == *\" $3 \"* ]]; then\n"
          "        compopt -o default\n"
          "    elif [[ \"$with_value \" == *\" $3 \"* ]]; then\n"
          "        return\n"
          "    elif [[ $2 == -* ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$2\")\n"
          "    elif [[ -z $command ]]; then\n"
          "        mapfile -t COMPREPLY < <(compgen -W '",
          stdout);
    ARRAY_EACH(command, commands)
        printf(" %s", (*command)->name);
    fputs("' -- \"$2\")\n"
          "    elif [[ $takes_files ]]; then\n"
          "        compopt -o default\n"
          "    fi\n"
          "}\n"
          "complete -F _gcdump_cli gcdump-cli\n",
          stdout);
}

/* For the inside of single quotes. */
static void put_zsh_text(const char *text)
{
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
}

static void put_zsh_options(const struct cli_command *command)
{
    struct cli_options options = own_options(command);
    ARRAY_EACH(slot, &options) {
        const struct cli_option *option = *slot;
        if (option->letter)
            printf(" \\\n    {-%c,--%s}'[", option->letter, option->name);
        else
            printf(" \\\n    '--%s[", option->name);
        put_zsh_text(option->help);
        putchar(']');
        if (option->value_name)
            printf(":%s:%s", option->value_name, takes_a_path(option) ? "_files" : " ");
        putchar('\'');
    }
    ARRAY_FREE(&options);
}

static void put_zsh(const struct cli_commands *commands)
{
    fputs("#compdef gcdump-cli\n# Generated from the table of commands.\nlocal state line\nlocal -a commands common\n"
          "commands=(\n",
          stdout);
    ARRAY_EACH(command, commands) {
        printf("    '%s:", (*command)->name);
        put_zsh_text((*command)->summary);
        puts("'");
    }
    fputs(")\ncommon=(", stdout);
    put_zsh_options(NULL);
    fputs(")\n_arguments $common '1:command:{_describe command commands}' '*::word:->word' && return\n"
          "case $state:$line[1] in\n",
          stdout);
    ARRAY_EACH(command, commands) {
        printf("word:%s) _arguments $common", (*command)->name);
        put_zsh_options(*command);
        printf(" '*:word:%s' ;;\n", takes_files(*command) ? "_files" : " ");
    }
    puts("esac");
}

int main(int argc, char **argv)
{
    const char *wanted = argc == 2 ? argv[1] : "";
    void (*put)(const struct cli_commands *) = !strcmp(wanted, "manual") ? put_manual
                                               : !strcmp(wanted, "bash") ? put_bash
                                               : !strcmp(wanted, "zsh")  ? put_zsh
                                                                         : NULL;
    if (!put) {
        fputs("Usage: describe manual|bash|zsh\n", stderr);
        return OUTCOME_USAGE;
    }
    struct cli_commands commands = commands_by_rank();
    put(&commands);
    ARRAY_FREE(&commands);
    return fflush(stdout) ? OUTCOME_FAILED : OUTCOME_DONE;
}
