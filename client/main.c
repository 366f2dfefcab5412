#include <locale.h>

#include "base/text.h"
#include "client/arguments.h"
#include "client/ask.h"
#include "client/help.h"
#include "client/output.h"

#define EACH_SECTION_WITH(hook, section, invocation)                                                                   \
    REGISTRY_EACH(section, cli_sections)                                                                               \
        if ((*(section))->hook && !strcmp((*(section))->command, (invocation)->command->name))

static bool get_result(struct invocation *invocation, json_t **result, struct error *error)
{
    const struct cli_command *command = invocation->command;
    EACH_SECTION_WITH(before, section, invocation)
        if (!*result && !(*section)->before(invocation, result, error))
            return false;
    if (!*result)
        *result = command->run ? command->run(invocation, error)
                               : ask_daemon(invocation, command->name, invocation->arguments, error);
    if (!*result)
        return false;
    EACH_SECTION_WITH(after, section, invocation)
        if (!(*section)->after(invocation, *result, error))
            return false;
    return true;
}

static void print_result(const struct invocation *invocation, const json_t *result)
{
    const struct cli_command *command = invocation->command;
    if (invocation->wants_json) {
        const json_t *shown = command->json_member ? json_object_get(result, command->json_member) : result;
        if (shown)
            print_json(shown);
        return;
    }
    command->print(invocation, result);
    EACH_SECTION_WITH(print, section, invocation)
        (*section)->print(invocation, result);
}

static bool run(struct invocation *invocation, struct error *error)
{
    const struct cli_command *command = invocation->command;
    if (json_bool_at(invocation->arguments, "version")) {
        puts("gcdump-cli " GCDUMPD_VERSION);
        return true;
    }
    if (json_bool_at(invocation->arguments, "help")) {
        print_help(stdout, command);
        return true;
    }
    if (!command) {
        print_help(stderr, NULL);
        return fail_usage(error, "name a command");
    }
    json_t *result = NULL;
    bool is_done = take_words(invocation, error) && get_result(invocation, &result, error);
    if (is_done)
        print_result(invocation, result);
    is_done = is_done && (!command->judge || command->judge(invocation, result, error));
    json_decref(result);
    return is_done;
}

int main(int argc, char **argv)
{
    json_init();
    text_init();
    /* Names are UTF-8 whatever the locale, which cron and many containers leave unset. */
    setlocale(LC_CTYPE, "C.UTF-8");
    static struct invocation invocation;
    struct error error;
    if (parse_command_line(argc, argv, &invocation, &error) && run(&invocation, &error) &&
        ((!fflush(stdout) && !ferror(stdout)) || fail(&error, "cannot write the output: %m")))
        return OUTCOME_DONE;
    show_error(error.message);
    return (int)error.outcome;
}
