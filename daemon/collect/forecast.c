#include "daemon/collect/forecast.h"

#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/assemblies/runtime_kind.h"
#include "daemon/server.h"
#include "daemon/target/gauge.h"
#include "daemon/target/identify.h"
#include "daemon/workers.h"

#define ANSWER_DEADLINE_MS 10000
#define BUSY_SHARE_OF_A_CORE 0.1

struct forecaster {
    struct forecast forecast;
    struct target *target;
    json_t *options, *record;
    int64_t rss_bytes;
    clockid_t cpu_clock;
    double cpu_ms, sampled_at_ms; /* negative if the clock cannot be read */
    struct error refusal;
    bool is_refused;
    forecast_done *done;
    void *context;
};

static void conclude(void *context, json_t *result, const struct error *error)
{
    (void)result;
    struct forecaster *forecaster = context;
    bool has_forecast = !error || error->outcome == OUTCOME_REFUSED;
    if (!error && forecaster->is_refused)
        error = &forecaster->refusal;
    forecaster->done(forecaster->context, has_forecast ? &forecaster->forecast : NULL, error);
    target_release(forecaster->target);
    json_decref(forecaster->options);
    json_decref(forecaster->record);
    free(forecaster);
}

static void read_precedents(struct store *reader, const json_t *record, struct circumstances *given)
{
    for (sqlite3_stmt *row = store_query(
             reader,
             "SELECT s.recipe, s.objects, s.refs, s.bytes, s.anonymous_bytes, s.walks, s.walk_ms,"
             " s.pause_ms FROM process p JOIN snapshot s ON s.process = p.id WHERE p.pid = :pid AND"
             " p.start_ticks = :start_ticks AND p.boot_id = :boot_id AND p.cookie = :cookie AND p.uid = :uid"
             " ORDER BY s.time_ms DESC",
             SQL_NAMED(record));
         given->precedent_count < MOST_PRECEDENTS && store_step(reader, row);)
        given->precedents[given->precedent_count++] = (struct precedent){
            .recipe =
                strcmp(store_column_text(row, 0), recipe_name(RECIPE_SINGLE)) != 0 ? RECIPE_STREAMED : RECIPE_SINGLE,
            .objects = sqlite3_column_int64(row, 1),
            .references = sqlite3_column_int64(row, 2),
            .bytes = sqlite3_column_int64(row, 3),
            .anonymous_bytes = sqlite3_column_int64(row, 4),
            .walks = sqlite3_column_int(row, 5),
            .walk_ms = sqlite3_column_double(row, 6),
            .pause_ms = sqlite3_column_double(row, 7),
        };
}

static bool is_busy(const struct forecaster *forecaster)
{
    if (forecaster->cpu_ms < 0)
        return true;
    /* Another process's clock may move only at each tick of the kernel. */
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    double left_ms = forecaster->sampled_at_ms + (double)tick.tv_nsec / 1e6 + 1 - monotonic_ms();
    if (left_ms > 0)
        usleep((useconds_t)(left_ms * 1000));
    return clock_ms(forecaster->cpu_clock) - forecaster->cpu_ms >
           BUSY_SHARE_OF_A_CORE * (monotonic_ms() - forecaster->sampled_at_ms);
}

/* A limit that the user gives stands in for a cgroup that cannot be read. */
static void read_headroom(const struct forecaster *forecaster, struct circumstances *given)
{
    struct headroom *headroom = &given->headroom;
    *headroom = process_read_headroom(&forecaster->target->process);
    int64_t limit = json_int_at(forecaster->options, "memory_limit");
    given->is_limit_unknown = forecaster->target->folder < 0 && !(limit > 0 && forecaster->rss_bytes);
    int64_t free_bytes = MAX(MAX(limit, 0) - forecaster->rss_bytes, 0);
    if (limit > 0 && free_bytes < headroom->free_bytes)
        *headroom = (struct headroom){.free_bytes = free_bytes, .limit_bytes = limit};
}

static json_t *make_plan(struct store *reader, void *context)
{
    struct forecaster *forecaster = context;
    struct circumstances *given = &forecaster->forecast.circumstances;
    read_precedents(reader, forecaster->record, given);
    struct statvfs disk;
    given->free_disk_bytes = statvfs(server.store_folder, &disk) ? INT64_MAX : (int64_t)(disk.f_bavail * disk.f_frsize);
    given->worker_allowance_bytes = worker_memory_allowance();
    read_headroom(forecaster, given);
    given->walks_every_collection = runtime_kind_of(forecaster->target->folder) == RUNTIME_NATIVE_AOT;
    given->is_busy = is_busy(forecaster);
    forecaster->is_refused = !plan_collection(given, &forecaster->forecast.plan, &forecaster->refusal);
    SERVICES_CALL(admit, reader, forecaster->target, forecaster->options, &forecaster->forecast.plan);
    return NULL;
}

static void on_measured(void *context, json_t *result, const struct error *error)
{
    struct forecaster *forecaster = context;
    struct target *target = forecaster->target;
    const json_t *options = forecaster->options;
    struct error not_running;
    if (!target_check_running(target, &not_running))
        error = &not_running;
    if (error) {
        conclude(forecaster, result, error);
        return;
    }
    forecaster->record = target_record(target);
    forecaster->rss_bytes = target->process.vitals.rss_bytes;
    forecaster->forecast.circumstances = (struct circumstances){
        .runtime_major = target->runtime_major,
        .anonymous_bytes = target->process.vitals.anonymous_bytes,
        .max_pause_ms = json_has(options, "max_pause") ? json_number_at(options, "max_pause") : DEFAULT_MAX_PAUSE_MS,
        .force = json_bool_at(options, "force"),
        .types_only = json_bool_at(options, "types_only"),
    };
    store_read(CALLER_DAEMON, make_plan, conclude, forecaster);
}

static void on_identified(void *context, json_t *result, const struct error *error)
{
    struct forecaster *forecaster = context;
    if (!error && forecaster->target->folder < 0)
        target_gauge(forecaster->target, on_measured, forecaster);
    else
        on_measured(forecaster, result, error);
}

static void on_not_running(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct forecaster *forecaster = context;
    struct error error = forecaster->refusal;
    conclude(forecaster, NULL, &error);
}

void forecast_start(struct target *target, const json_t *options, forecast_done *done, void *context)
{
    struct forecaster *forecaster = xmalloc(sizeof *forecaster);
    *forecaster = (struct forecaster){.target = target_retain(target),
                                      .options = json_deep_copy(options),
                                      .cpu_ms = -1,
                                      .sampled_at_ms = monotonic_ms(),
                                      .done = done,
                                      .context = context};
    if (target->folder >= 0 && !clock_getcpuclockid(target->process.pid, &forecaster->cpu_clock))
        forecaster->cpu_ms = clock_ms(forecaster->cpu_clock);
    if (target_check_running(target, &forecaster->refusal))
        target_identify(target, ANSWER_DEADLINE_MS, on_identified, forecaster);
    else
        event_base_once(server.loop, -1, EV_TIMEOUT, on_not_running, forecaster, NULL);
}

json_t *forecast_json(const struct target *target, const struct forecast *forecast)
{
    const struct plan *plan = &forecast->plan;
    const struct circumstances *given = &forecast->circumstances;
    int64_t limit = given->headroom.limit_bytes;
    return json_pack(
        "{si so so ss so so sf so so sI si}", "pid", target_pid(target), "process", json_text(target->process.name),
        "runtime", json_text(target->process.runtime), "recipe", recipe_name(plan->recipe), "predicted_pause_ms",
        plan->is_blind ? json_null() : json_real((double)(int64_t)(plan->pause_ms * 10) / 10), "predicted_extra_bytes",
        plan->is_blind ? json_null() : json_integer(plan->extra_bytes), "max_pause_ms", given->max_pause_ms,
        "headroom_bytes", given->is_limit_unknown ? json_null() : json_integer(plan->headroom_bytes), "limit_bytes",
        limit ? json_integer(limit) : json_null(), "buffer_bytes", (json_int_t)plan->buffer_mib << 20,
        "earlier_snapshots", (int)given->precedent_count);
}
