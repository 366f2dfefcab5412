/* Applies the rules: surveys /proc at intervals, and asks for the collection that is due. It asks for one at a time,
 * so that a user never queues behind more than one of them. */
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/collect/failure.h"
#include "daemon/collect/queue.h"
#include "daemon/config/current.h"
#include "daemon/log.h"
#include "daemon/schedule/watch.h"
#include "daemon/server.h"
#include "daemon/target/discovery.h"

#define RETRY_FIRST_MISS_MS 1000

/* Items are added and removed only when a survey ends, so they line up with its samples. */
static ARRAY(struct watch *) watches;
static struct survey survey;
static bool is_surveying, rules_have_changed, has_looked;
static struct event *survey_timer, *due_timer;

static struct {
    struct watch *watch; /* NULL when no rule is collecting */
    json_t *options;
    struct ticket *ticket;
} firing;

static struct watch *watch_of(const struct target *target)
{
    ARRAY_EACH(watch, &watches)
        if (target && watch_is_of(*watch, target))
            return *watch;
    return NULL;
}

static void review(void);

static void on_collected(void *context, json_t *snapshot, const struct error *error)
{
    (void)context, (void)snapshot;
    struct watch *watch = firing.watch;
    json_decref(firing.options);
    memset(&firing, 0, sizeof firing);
    if (error) {
        free(watch->last_failure);
        watch->last_failure = xstrdup(error->message);
    }
    review();
}

static void explain_miss(const struct scan *scan, const struct error *scan_error, struct error *error)
{
    if (scan->nearest_miss)
        error_set(error, OUTCOME_FAILED, "cannot attach to %s", scan->why.message);
    else
        error_set(error, OUTCOME_FAILED, "cannot attach to %s: %s", target_title(firing.watch->target).text,
                  scan_error ? scan_error->message : "it has exited, or become another program");
}

static void on_target_found(void *context, struct scan *scan, const struct error *scan_error)
{
    (void)context;
    struct watch *watch = firing.watch;
    bool is_found = scan->targets.count && watch_is_of(watch, scan->targets.items[0]);
    bool is_first_miss = !is_found && !watch->was_missed;
    watch->was_missed = !is_found;
    if (is_first_miss) /* It may be starting or exiting. */
        watch->seen.watched_since_ms = clock_ms(CLOCK_BOOTTIME) + RETRY_FIRST_MISS_MS;
    if (is_first_miss || server.is_stopping) {
        on_collected(NULL, NULL, NULL);
        return;
    }
    /* It is saved as a failure until it has succeeded, so a daemon that dies of it does not repeat it at once. */
    watch->history.failures++;
    watch_charge(watch, 0);
    if (is_found) {
        firing.ticket =
            collect_request(scan->targets.items[0], firing.options, (struct ticket_handler){.done = on_collected});
        return;
    }
    struct error error;
    explain_miss(scan, scan_error, &error);
    report_failed_collection(watch->target, &error, 0, NULL);
    on_collected(NULL, NULL, &error);
}

static void fire(struct watch *watch, const struct rule *rule, enum trigger trigger)
{
    log_event(LOG_INFO, "rule %s collects from %s: %s", rule->title, target_title(watch->target).text,
              trigger_name(trigger));
    firing.watch = watch;
    firing.options = json_pack("{sb}", "types_only", rule->types_only);
    if (rule->max_pause_ms)
        json_set_int(firing.options, "max_pause", rule->max_pause_ms);
    json_t *query = rule_query(rule);
    json_set_int(query, "pid", watch->target->process.pid);
    targets_scan(CALLER_DAEMON, query, port_of_daemon(), on_target_found, NULL);
    json_decref(query);
}

/* Fires the most urgent of what is due, or the longest overdue of equals, or else waits for the next. */
static void review(void)
{
    if (firing.watch || server.is_stopping)
        return;
    double now_ms = clock_ms(CLOCK_BOOTTIME), next_ms = INFINITY;
    struct timing best = {0};
    struct watch *chosen = NULL;
    const struct rule *rule = NULL;
    ARRAY_EACH(slot, &watches) {
        struct watch *watch = *slot;
        if (watch->loads || watch->is_collected || watch->sample.vitals.has_exited)
            continue;
        ARRAY_EACH(binding, &watch->bindings) {
            struct timing timing = watch_timing(watch, binding);
            next_ms = fmin(next_ms, timing.due_ms);
            if (timing.due_ms <= now_ms &&
                (timing.trigger > best.trigger || (timing.trigger == best.trigger && timing.due_ms < best.due_ms))) {
                best = timing;
                chosen = watch;
                rule = binding->rule;
            }
        }
    }
    if (chosen)
        fire(chosen, rule, best.trigger);
    else if (isfinite(next_ms))
        timer_start(due_timer, next_ms - now_ms + 1);
}

static void on_due(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    review();
}

static void drop_finished_watches(void)
{
    size_t kept = 0;
    ARRAY_EACH(slot, &watches) {
        struct watch *watch = *slot;
        if (watch->loads || watch == firing.watch || (watch->bindings.count && !watch->sample.vitals.has_exited))
            watches.items[kept++] = watch;
        else
            watch_free(watch);
    }
    watches.count = kept;
}

static void on_surveyed(void *context, json_t *result, const struct error *error)
{
    (void)context, (void)result;
    is_surveying = false;
    has_looked = !rules_have_changed;
    if (error)
        log_event(LOG_ERR, "%s", error->message);
    if (server.is_stopping)
        return;
    for (size_t i = 0; i < survey.samples.count; i++)
        watch_observe(watches.items[i], &survey.samples.items[i]);
    drop_finished_watches();
    ARRAY_EACH(newcomer, &survey.newcomers)
        if (!watch_of(*newcomer))
            ARRAY_PUSH(&watches, watch_new(target_retain(*newcomer), review));
    targets_free(&survey.newcomers);
    if (rules_have_changed || current_config.rules.count || watches.count)
        timer_start(survey_timer, rules_have_changed ? 0 : (double)current_config.check_every_ms);
    review();
}

static void start_survey(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    if (is_surveying || server.is_stopping)
        return;
    if (rules_have_changed) {
        rules_have_changed = false;
        survey.sightings.count = 0;
        json_array_clear(survey.queries);
        ARRAY_EACH(rule, &current_config.rules)
            json_array_append_new(survey.queries, rule_query(rule));
    }
    survey.samples.count = 0;
    ARRAY_EACH(watch, &watches) {
        struct sample sample = (*watch)->sample;
        sample.wants_headroom = false;
        ARRAY_EACH(binding, &(*watch)->bindings)
            sample.wants_headroom |= binding->rule->near_limit > 0;
        ARRAY_PUSH(&survey.samples, sample);
    }
    is_surveying = true;
    run_blocking(survey_run, on_surveyed, &survey);
}

static void adopt_rules(void)
{
    ARRAY_EACH(watch, &watches)
        watch_bind(*watch);
    rules_have_changed = true;
    has_looked = false;
    timer_start(survey_timer, 0);
}

static const struct config_observer rules_observer = {adopt_rules};
REGISTER_CONFIG_OBSERVER(rules_observer);

static bool start_rules(struct error *error)
{
    (void)error;
    survey.queries = json_array();
    survey.only_own_user = server.is_private && geteuid() != 0;
    survey_timer = timer_new(start_survey, NULL);
    due_timer = timer_new(on_due, NULL);
    watches_forget_ended();
    if (current_config.rules.count)
        adopt_rules();
    return true;
}

/* Being cut short is no fault of the process's. */
static void stop_rules(void)
{
    if (!firing.ticket)
        return;
    firing.watch->history.failures -= firing.watch->history.failures > 0;
    watch_charge(firing.watch, 0);
    collect_withdraw(firing.ticket, SHUTTING_DOWN.message);
    on_collected(NULL, NULL, NULL);
}

/* A private daemon that has rules stays. */
static bool has_rules(void)
{
    return current_config.rules.count && !server.is_stopping;
}

static void on_walk_start(struct target *target, void (*proceed)(void))
{
    struct watch *watch = watch_of(target);
    if (watch)
        watch->is_collected = true;
    proceed();
}

static void on_walk_end(struct target *target, double pause_ms)
{
    struct watch *watch = watch_of(target);
    if (!watch)
        return;
    watch->is_collected = false;
    watch_charge(watch, pause_ms);
    timer_start(due_timer, 0);
}

static void on_published(int64_t snapshot, struct target *target)
{
    (void)snapshot;
    struct watch *watch = watch_of(target);
    if (!watch)
        return;
    watch->history.failures = 0;
    free(watch->last_failure);
    watch->last_failure = NULL;
    watch_charge(watch, 0);
    watch_refresh(watch);
    /* Whoever asked for this snapshot, the rule needs no other. */
    if (watch == firing.watch && firing.ticket) {
        collect_withdraw(firing.ticket, "a snapshot has just been taken");
        on_collected(NULL, NULL, NULL);
    }
}

/* A rule that matches nothing has a row with no process, for administrators. */
static void add_rules(struct caller caller, json_t *status)
{
    json_t *rows = json_array();
    ARRAY_EACH(rule, &current_config.rules) {
        size_t before = json_array_size(rows);
        ARRAY_EACH(slot, &watches) {
            const struct watch *watch = *slot;
            ARRAY_EACH(binding, &watch->bindings) {
                if (binding->rule != rule || !caller_may_access(caller, watch->target->process.uid))
                    continue;
                json_t *row = watch_status(watch, binding);
                if (watch == firing.watch)
                    json_object_update_new(row, json_pack("{sb si}", "collecting", true, "failures",
                                                          watch->history.failures - (firing.ticket != NULL)));
                json_array_append_new(rows, row);
            }
        }
        if (caller.is_admin && json_array_size(rows) == before)
            json_array_append_new(
                rows, json_pack("{so sn sb}", "rule", json_text(rule->title), "pid", "looking", !has_looked));
    }
    json_object_set_new(status, "rules", rows);
}

static const struct service rules_service = {.start = start_rules,
                                             .stop = stop_rules,
                                             .is_busy = has_rules,
                                             .status = add_rules,
                                             .before_walk = on_walk_start,
                                             .after_walk = on_walk_end,
                                             .published = on_published};
REGISTER_SERVICE(rules_service);
