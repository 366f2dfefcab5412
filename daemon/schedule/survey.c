#include "daemon/schedule/survey.h"

#include <dirent.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/target/scan.h"

#define LONGEST_BETWEEN_LOOKS_MS (5 * 60000.0)
#define OLDEST_HEADROOM_MS 60000.0
/* Resident memory may move by this fraction of the headroom before that is read again. */
#define HEADROOM_DRIFT_DIVISOR 50

json_t *rule_query(const struct rule *rule)
{
    return json_pack("{so so so so}", "name", json_text(rule->name), "unit", json_text(rule->unit), "user",
                     json_text(rule->user), "container", json_text(rule->container));
}

static bool is_wanted(const struct survey *survey, struct target *target)
{
    struct process *process = &target->process;
    if (process->threads < 2 || process->vitals.has_exited || (survey->only_own_user && process->uid != geteuid()))
        return false;
    process_read_names(target->folder, process);
    const json_t *query;
    size_t index;
    json_array_foreach(survey->queries, index, query)
        if (process_matches(process, query))
            return process_has_runtime_threads(target->folder) || process_maps_runtime(target->folder, process);
    return false;
}

static void examine(struct survey *survey, struct sighting *sighting, double now_ms)
{
    struct target *target = target_new();
    bool is_there = inspect_process(target, sighting->pid);
    if (is_there && is_wanted(survey, target)) {
        process_look_up_user(&target->process);
        target->process.headroom = process_read_headroom(&target->process);
        ARRAY_PUSH(&survey->newcomers, target);
        sighting->next_look_ms = INFINITY;
        return;
    }
    /* A launcher mostly turns into its service early in its life. */
    double age_ms = is_there ? (double)(wall_ms() - target->process.started_ms) : 0;
    sighting->next_look_ms = now_ms + fmin(age_ms / 2, LONGEST_BETWEEN_LOOKS_MS);
    target_release(target);
}

/* /proc lists the pids in ascending order, so this merges it with the last listing. */
static bool find_newcomers(struct survey *survey, double now_ms, struct error *error)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return fail(error, "cannot list /proc: %m");
    __typeof__(survey->sightings) earlier = survey->sightings;
    memset(&survey->sightings, 0, sizeof survey->sightings);
    size_t at = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        struct sighting sighting = {.pid = (pid_t)strtol(entry->d_name, NULL, 10), .inode = entry->d_ino};
        if (!sighting.pid)
            continue;
        while (at < earlier.count && earlier.items[at].pid < sighting.pid)
            at++;
        if (at < earlier.count && earlier.items[at].pid == sighting.pid && earlier.items[at].inode == sighting.inode)
            sighting = earlier.items[at];
        if (sighting.next_look_ms <= now_ms)
            examine(survey, &sighting, now_ms);
        ARRAY_PUSH(&survey->sightings, sighting);
    }
    closedir(processes);
    ARRAY_FREE(&earlier);
    return true;
}

static void take_sample(struct sample *sample, double now_ms)
{
    sample->vitals = process_read_vitals(sample->target->folder);
    bool is_stale = now_ms - sample->headroom_read_ms >= OLDEST_HEADROOM_MS ||
                    llabs(sample->vitals.rss_bytes - sample->headroom_rss_bytes) >=
                        sample->headroom.free_bytes / HEADROOM_DRIFT_DIVISOR;
    if (!sample->wants_headroom || !is_stale || sample->vitals.has_exited)
        return;
    sample->headroom = process_read_headroom(&sample->target->process);
    sample->headroom_read_ms = now_ms;
    sample->headroom_rss_bytes = sample->vitals.rss_bytes;
}

bool survey_run(void *context, struct error *error)
{
    struct survey *survey = context;
    double now_ms = clock_ms(CLOCK_BOOTTIME);
    ARRAY_EACH(sample, &survey->samples)
        take_sample(sample, now_ms);
    return find_newcomers(survey, now_ms, error);
}
