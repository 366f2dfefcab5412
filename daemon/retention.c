#include "daemon/retention.h"

#include <stdatomic.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/units.h"
#include "daemon/command.h"
#include "daemon/config/current.h"
#include "daemon/log.h"
#include "daemon/offload.h"
#include "daemon/server.h"
#include "store/retention.h"

/* By default the store takes a tenth of its file system, within these bounds. */
#define LEAST_USUAL_LIMIT (256 * MIB)
#define MOST_USUAL_LIMIT (2 * GIB)
/* Analyses and recordings add to the store without a word, so it is looked at again, ever more rarely. */
#define SOONEST_RECHECK_MS 250.0
#define LATEST_RECHECK_MS 60000.0

static _Atomic int64_t limit_bytes;
static struct event *check_timer;
static double recheck_ms;
static bool is_pruning, was_stuck;

int64_t store_limit_bytes(void)
{
    return limit_bytes;
}

static int64_t file_bytes(const char *suffix)
{
    char *path = xasprintf("%s/" STORE_FILE_NAME "%s", server.store_folder, suffix);
    struct stat file;
    int64_t bytes = stat(path, &file) == 0 ? file.st_size : 0;
    free(path);
    return bytes;
}

int64_t store_file_bytes(void)
{
    return file_bytes("") + file_bytes("-wal");
}

static json_t *prune_to_limit(struct store *writer, void *context)
{
    (void)context;
    return retention_prune(writer, limit_bytes, wall_ms(), false);
}

static void log_pruning(const json_t *result)
{
    size_t count = json_array_size(json_object_get(result, "removed"));
    int64_t before = json_int_at(result, "bytes_before"), after = json_int_at(result, "bytes_after");
    if (count)
        log_event(LOG_INFO, "pruned %zu item%s: the store went from %s to %s", count, count == 1 ? "" : "s",
                  format_size(before).text, format_size(after).text);
}

static void on_pruned(void *context, json_t *result, const struct error *error)
{
    (void)context;
    is_pruning = false;
    if (error) {
        log_event(LOG_ERR, "cannot prune the store: %s", error->message);
        return;
    }
    log_pruning(result);
    store_write_tidy(NULL, NULL);
    bool is_stuck = json_int_at(result, "bytes_after") > limit_bytes && !json_int_at(result, "awaiting_analysis");
    if (is_stuck && !was_stuck)
        log_event(LOG_WARNING, "the store is over its limit of %s, filled by its pinned, labelled and newest snapshots",
                  format_size(limit_bytes).text);
    was_stuck = is_stuck;
}

static void on_check_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    if (server.is_stopping)
        return;
    if (!is_pruning && store_file_bytes() > limit_bytes) {
        is_pruning = true;
        store_write(prune_to_limit, on_pruned, NULL);
    }
    timer_start(check_timer, recheck_ms);
    recheck_ms = MIN(2 * recheck_ms, LATEST_RECHECK_MS);
}

static void check_now(void)
{
    recheck_ms = SOONEST_RECHECK_MS;
    timer_start(check_timer, 0);
}

static void adopt_limit(void)
{
    struct statvfs disk;
    int64_t tenth = statvfs(server.store_folder, &disk) ? INT64_MAX : (int64_t)(disk.f_blocks * disk.f_frsize / 10);
    limit_bytes = current_config.store_limit_bytes ? current_config.store_limit_bytes
                                                   : MAX(MIN(tenth, MOST_USUAL_LIMIT), LEAST_USUAL_LIMIT);
    check_now();
}

static const struct config_observer limit_observer = {adopt_limit};
REGISTER_CONFIG_OBSERVER(limit_observer);

static bool start_retention(struct error *error)
{
    (void)error;
    check_timer = timer_new(on_check_timer, NULL);
    adopt_limit();
    return true;
}

static void on_published(int64_t snapshot, struct target *target)
{
    (void)snapshot, (void)target;
    check_now();
}

static void admit_if_room(struct store *reader, const struct target *target, const json_t *options,
                          const struct plan *plan)
{
    (void)target, (void)plan;
    int64_t limit = limit_bytes;
    if (json_bool_at(options, "force") || store_file_bytes() < limit)
        return;
    int64_t protected_bytes = retention_protected_bytes(reader);
    if (protected_bytes >= limit)
        store_fail_with(reader, OUTCOME_REFUSED,
                        "pinned and labelled snapshots take about %s, and the store's limit is %s; unpin or rm some, "
                        "raise the limit under [store] in " CONFIG_FILE_NAME ", or pass it once with --force",
                        format_size(protected_bytes).text, format_size(limit).text);
}

static void add_sizes(struct caller caller, json_t *status)
{
    (void)caller;
    json_set_int(status, "store_bytes", store_file_bytes());
    json_set_int(status, "store_limit_bytes", limit_bytes);
}

static const struct service retention_service = {
    .start = start_retention, .status = add_sizes, .admit = admit_if_room, .published = on_published};
REGISTER_SERVICE(retention_service);

static json_t *prune_as_asked(struct store *writer, void *context)
{
    const json_t *arguments = ((const struct request *)context)->arguments;
    return retention_prune(writer, json_has(arguments, "limit") ? json_int_at(arguments, "limit") : limit_bytes,
                           wall_ms(), json_bool_at(arguments, "dry_run"));
}

static void on_space_returned(void *context, json_t *result, const struct error *error)
{
    (void)result, (void)error;
    struct request *request = context;
    keep_top_rows(request, request->state, "removed");
    request_finish(request, request->state);
}

static void on_pruned_as_asked(void *context, json_t *result, const struct error *error)
{
    struct request *request = context;
    if (error) {
        request_done(request, NULL, error);
        return;
    }
    if (!json_bool_at(request->arguments, "dry_run"))
        log_pruning(result);
    request->state = json_incref(result);
    store_write_tidy(on_space_returned, request);
}

static void run_prune(struct request *request)
{
    store_write(prune_as_asked, on_pruned_as_asked, request);
}

static const struct command prune_command = {.name = "prune", .run = run_prune};
REGISTER_COMMAND(prune_command);
