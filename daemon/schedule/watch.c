#include "daemon/schedule/watch.h"

#include <event2/util.h>
#include <math.h>

#include "base/clock.h"
#include "daemon/config/current.h"
#include "daemon/log.h"
#include "daemon/offload.h"
#include "daemon/target/scan.h"
#include "store/watches.h"

static double boot_time_of(int64_t wall_time_ms)
{
    return clock_ms(CLOCK_BOOTTIME) - (double)(wall_ms() - wall_time_ms);
}

static double draw_luck(void)
{
    uint32_t bits;
    evutil_secure_rng_get_bytes(&bits, sizeof bits);
    return bits / 0x1p32;
}

static json_t *key_of(const struct watch *watch)
{
    const struct process *process = &watch->target->process;
    return json_pack("{si sI ss}", "pid", process->pid, "start_ticks", (json_int_t)process->start_ticks, "boot_id",
                     host_boot_id());
}

struct watch *watch_new(struct target *target, void (*on_loaded)(void))
{
    const struct process *process = &target->process;
    double now_ms = clock_ms(CLOCK_BOOTTIME);
    struct watch *watch = xmalloc(sizeof *watch);
    *watch = (struct watch){.target = target,
                            .seen = {.started_ms = boot_time_of(process->started_ms), .watched_since_ms = now_ms},
                            .history.luck = draw_luck(),
                            .on_loaded = on_loaded};
    watch_observe(
        watch, &(struct sample){target, false, process->vitals, process->headroom, now_ms, process->vitals.rss_bytes});
    watch_bind(watch);
    watch_refresh(watch);
    return watch;
}

static json_t *delete_history(struct store *writer, void *key)
{
    watch_delete(writer, key);
    json_decref(key);
    return NULL;
}

void watch_free(struct watch *watch)
{
    if (watch->sample.vitals.has_exited && watch->history.attempted_ms > 0)
        store_write(delete_history, NULL, key_of(watch));
    target_release(watch->target);
    ARRAY_FREE(&watch->bindings);
    free(watch->last_failure);
    free(watch);
}

bool watch_is_of(const struct watch *watch, const struct target *target)
{
    const struct process *ours = &watch->target->process;
    return ours->pid == target->process.pid && ours->start_ticks == target->process.start_ticks;
}

static void weigh_memory(struct watch *watch)
{
    ARRAY_EACH(binding, &watch->bindings) {
        enum trigger pressure = memory_trigger(binding->rule, &watch->seen);
        if (!binding->pressure)
            binding->pressure_since_ms = clock_ms(CLOCK_BOOTTIME);
        binding->pressure = pressure;
    }
}

void watch_bind(struct watch *watch)
{
    watch->bindings.count = 0;
    ARRAY_EACH(rule, &current_config.rules) {
        json_t *query = rule_query(rule);
        if (process_matches(&watch->target->process, query))
            ARRAY_PUSH(&watch->bindings, (struct binding){.rule = rule});
        json_decref(query);
    }
    weigh_memory(watch);
}

void watch_observe(struct watch *watch, const struct sample *sample)
{
    watch->sample = *sample;
    watch->seen.rss_bytes = sample->vitals.rss_bytes;
    watch->seen.anonymous_bytes = sample->vitals.anonymous_bytes;
    watch->seen.headroom = sample->headroom;
    weigh_memory(watch);
}

struct timing watch_timing(const struct watch *watch, const struct binding *binding)
{
    return rule_timing(binding->rule, &watch->seen, &watch->history, binding->pressure, binding->pressure_since_ms);
}

struct load {
    struct watch *watch;
    json_t *key;
};

static json_t *read_watch(struct store *store, void *context)
{
    return watch_load(store, ((const struct load *)context)->key);
}

static void take_snapshot_row(struct observation *seen, const json_t *row)
{
    seen->has_snapshot = true;
    seen->snapshot_ms = fmin(boot_time_of(json_int_at(row, "time_ms")), clock_ms(CLOCK_BOOTTIME));
    seen->snapshot_rss_bytes = json_int_at(row, "rss_bytes");
    seen->snapshot = (struct precedent){.objects = json_int_at(row, "objects"),
                                        .references = json_int_at(row, "refs"),
                                        .bytes = json_int_at(row, "bytes"),
                                        .anonymous_bytes = json_int_at(row, "anonymous_bytes")};
}

/* A snapshot that was taken while no rule matched has cost the process its pause too. */
static void take_history(struct watch *watch, const json_t *row, const json_t *snapshot)
{
    struct history *history = &watch->history;
    if (row && history->attempted_ms == 0)
        *history = (struct history){json_number_at(row, "attempted_ms"), json_number_at(row, "owed_pause_ms"),
                                    (int)json_int_at(row, "failures"), json_number_at(row, "luck")};
    if (snapshot && watch->seen.snapshot_ms > history->attempted_ms)
        *history = (struct history){watch->seen.snapshot_ms, json_number_at(snapshot, "pause_ms"), 0, history->luck};
}

static void on_watch_read(void *context, json_t *stored, const struct error *error)
{
    struct load *load = context;
    struct watch *watch = load->watch;
    json_decref(load->key);
    free(load);
    if (error)
        log_event(LOG_ERR, "cannot read the history of %s: %s", target_title(watch->target).text, error->message);
    const json_t *snapshot = json_object_get(stored, "snapshot");
    if (snapshot)
        take_snapshot_row(&watch->seen, snapshot);
    if (!watch->has_history)
        take_history(watch, json_object_get(stored, "history"), snapshot);
    watch->has_history = true;
    watch->loads--;
    weigh_memory(watch);
    watch->on_loaded();
}

/* On the writer, so that it follows what was saved, and so that merely watching opens no reader. */
void watch_refresh(struct watch *watch)
{
    watch->loads++;
    store_write(read_watch, on_watch_read, xmemdup(&(struct load){watch, key_of(watch)}, sizeof(struct load)));
}

static json_t *save_history(struct store *writer, void *row)
{
    watch_save(writer, row);
    json_decref(row);
    return NULL;
}

/* The most generous rule sets the pace of earning back, and each waits for what is owed at its own. */
void watch_charge(struct watch *watch, double pause_ms)
{
    double pause_budget = 0;
    ARRAY_EACH(binding, &watch->bindings)
        pause_budget = fmax(pause_budget, binding->rule->pause_budget);
    struct history *history = &watch->history;
    history_charge(history, clock_ms(CLOCK_BOOTTIME), pause_ms, pause_budget);
    history->luck = draw_luck();
    json_t *row = json_pack("{sf sf si sf}", "attempted_ms", history->attempted_ms, "owed_pause_ms",
                            history->owed_pause_ms, "failures", history->failures, "luck", history->luck);
    json_object_update_new(row, key_of(watch));
    store_write(save_history, NULL, row);
}

static bool has_ended(const json_t *key)
{
    struct target *target = target_new();
    bool is_running = !strcmp(json_string_or(key, "boot_id", ""), host_boot_id()) &&
                      inspect_process(target, (pid_t)json_int_at(key, "pid")) &&
                      target->process.start_ticks == (uint64_t)json_int_at(key, "start_ticks");
    target_release(target);
    return !is_running;
}

static json_t *sweep(struct store *writer, void *context)
{
    (void)context;
    watches_sweep(writer, has_ended);
    return NULL;
}

void watches_forget_ended(void)
{
    host_boot_id(); /* its first call is not for two threads at once */
    store_write(sweep, NULL, NULL);
}

json_t *watch_status(const struct watch *watch, const struct binding *binding)
{
    const struct rule *rule = binding->rule;
    const struct observation *seen = &watch->seen;
    struct timing timing = watch_timing(watch, binding);
    double wait_ms = fmax(timing.due_ms - clock_ms(CLOCK_BOOTTIME), 0);
    json_t *row =
        json_pack("{so so si sb ss? ss? so si so sI}", "rule", json_text(rule->title), "process",
                  json_text(watch->target->process.name), "pid", watch->target->process.pid, "collecting",
                  watch->is_collected || watch->loads, "trigger", trigger_name(timing.trigger), "hold",
                  hold_name(wait_ms > 0 ? timing.hold : HOLD_NONE), "next_in_ms",
                  timing.trigger ? json_integer(llround(wait_ms)) : json_null(), "failures", watch->history.failures,
                  "last_failure", json_text(watch->last_failure), "rss_bytes", (json_int_t)seen->rss_bytes);
    if (rule->growth > 0 && seen->has_snapshot)
        json_set_int(row, "growth_at_bytes", growth_threshold(rule, seen));
    if (rule->near_limit > 0)
        json_object_update_new(
            row, json_pack("{sf sf}", "share_of_limit", share_of_limit(seen), "near_limit", rule->near_limit));
    return row;
}
