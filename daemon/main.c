#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "daemon/config/current.h"
#include "daemon/log.h"
#include "daemon/offload.h"
#include "daemon/privileges.h"
#include "daemon/server.h"
#include "daemon/target/keeper.h"
#include "daemon/worker/job.h"

#define SYSTEM_STORE "/var/lib/gcdumpd"
#define SYSTEM_CONFIG "/etc/gcdumpd/" CONFIG_FILE_NAME
#define DEFAULT_ADMIN_GROUP "gcdumpd-admin"

static const char usage[] =
    "Usage: gcdumpd [OPTION]...\n"
    "Takes and keeps heap snapshots of .NET processes, for gcdump-cli.\n"
    "It runs in the foreground. gcdump-cli starts a private one when there is none.\n\n"
    "  --store DIR         the store's folder (default: $GCDUMPD_STORE, or " SYSTEM_STORE ")\n"
    "  --socket PATH       where to listen (default: $GCDUMPD_SOCKET; in the store if one is\n"
    "                      named, for its owner alone; or " SYSTEM_SOCKET ")\n"
    "  --config FILE       rules and limits (default: " CONFIG_FILE_NAME " in the store if one is\n"
    "                      named, or " SYSTEM_CONFIG "); SIGHUP reloads it\n"
    "  --check-config      check that file, or one named after this option, and exit\n"
    "  --user NAME         become this user, keeping only the right to reach other processes\n"
    "  --admin-group NAME  its members may do everything (default: " DEFAULT_ADMIN_GROUP ")\n"
    "  --private           log into the store, and exit when idle\n"
    "  --help, --version\n";

struct options {
    const char *store, *socket, *user, *config;
    bool only_checks_config;
};

static bool parse_options(int argc, char **argv, struct options *options, struct error *error)
{
    static const struct option known[] = {
        {"store", required_argument, NULL, 'd'},  {"socket", required_argument, NULL, 's'},
        {"user", required_argument, NULL, 'u'},   {"admin-group", required_argument, NULL, 'g'},
        {"private", no_argument, NULL, 'p'},      {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},      {"config", required_argument, NULL, 'c'},
        {"check-config", no_argument, NULL, 'C'}, {0},
    };
    *options =
        (struct options){.store = environment_value("GCDUMPD_STORE"), .socket = environment_value("GCDUMPD_SOCKET")};
    server.admin_group = DEFAULT_ADMIN_GROUP;
    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (letter) {
        case 'd':
            options->store = optarg;
            break;
        case 's':
            options->socket = optarg;
            break;
        case 'u':
            options->user = optarg;
            break;
        case 'c':
            options->config = optarg;
            break;
        case 'C':
            options->only_checks_config = true;
            break;
        case 'g':
            server.admin_group = optarg;
            break;
        case 'p':
            server.is_private = true;
            break;
        case 'h':
            fputs(usage, stdout);
            exit(OUTCOME_DONE);
        case 'V':
            puts("gcdumpd " GCDUMPD_VERSION);
            exit(OUTCOME_DONE);
        default:
            exit(OUTCOME_USAGE);
        }
    }
    if (options->only_checks_config && !options->config && optind < argc)
        options->config = argv[optind++];
    return optind == argc || fail_usage(error, "unexpected argument '%s'; see gcdumpd --help", argv[optind]);
}

static bool load_config(const struct options *options, struct error *error)
{
    static char *path;
    char *named = options->config  ? xstrdup(options->config)
                  : options->store ? xasprintf("%s/" CONFIG_FILE_NAME, options->store)
                                   : xstrdup(SYSTEM_CONFIG);
    path = absolute_path(named);
    free(named);
    if (!config_load(path, options->config || options->only_checks_config, error))
        return false;
    if (options->only_checks_config)
        printf("%s is valid: %zu rule%s\n", path, current_config.rules.count,
               current_config.rules.count == 1 ? "" : "s");
    return true;
}

static bool settle_paths(const struct options *options, struct error *error)
{
    const char *store = options->store ? options->store : SYSTEM_STORE;
    if (!make_folders(store, 0700) || !(server.store_folder = realpath(store, NULL)))
        return fail(error, "cannot make the store %s: %m; name another folder with --store", store);
    const char *socket = options->socket;
    if (options->store && (!socket || server.is_private))
        server.socket_path = xasprintf("%s/" CONTROL_SOCKET_NAME, server.store_folder);
    else
        server.socket_path = absolute_path(socket ? socket : SYSTEM_SOCKET);
    char *socket_folder = xstrndup(server.socket_path, (size_t)(strrchr(server.socket_path, '/') - server.socket_path));
    make_folders(socket_folder, 0755);
    free(socket_folder);
    return chdir("/") == 0 || fail(error, "cannot enter /: %m");
}

/* The lock lasts as long as the process. */
static bool lock_store(struct error *error)
{
    int folder = open(server.store_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return fail_with(error, DAEMON_ALREADY_RUNNING, "another gcdumpd is serving %s", server.store_folder);
    return fail(error, "cannot lock the store %s: %m", server.store_folder);
}

static void prepare_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    mallopt(M_ARENA_MAX, 1); /* malloc_trim cannot shrink the others */
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* it takes a lock at each allocation */
    event_set_mem_functions(xmalloc, xrealloc, free);
    struct event_config *config = must(event_config_new());
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    server.loop = must(event_base_new_with_config(config));
    event_config_free(config);
}

static bool run(int argc, char **argv, struct error *error)
{
    struct options options;
    umask(0022);
    if (!parse_options(argc, argv, &options, error))
        return false;
    if (options.only_checks_config)
        return load_config(&options, error);
    if ((options.user && !become_user(options.user, error)) || !load_config(&options, error) ||
        !settle_paths(&options, error) || !lock_store(error))
        return false;
    umask(0077);
    prepare_process();
    if (!offload_open(error) || !server_run(error))
        return false;
    offload_close();
    return true;
}

int main(int argc, char **argv)
{
    json_init();
    text_init();
    if (argc == 2 && !strcmp(argv[1], WORKER_OPTION))
        job_main();
    if (argc == 2 && !strcmp(argv[1], KEEPER_OPTION))
        keeper_main();
    struct error error;
    if (run(argc, argv, &error))
        return OUTCOME_DONE;
    char *message = text_printable(error.message);
    if (log_goes_to_journal())
        log_event(LOG_ERR, "%s", error.message);
    else
        fprintf(stderr, "gcdumpd: %s\n", message);
    free(message);
    return (int)error.outcome;
}
