#include "daemon/target/scan.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

/* Fewer than any runtime starts with, and more than most other processes have. */
#define FEWEST_RUNTIME_THREADS 2
#define OTHER_USERS "permission denied: it is another user's; run gcdump-cli as that user or as root"

static bool is_named(const char *name, const char *wanted, const char *optional_suffix)
{
    size_t length = name ? strlen(name) : 0;
    return name && !strncasecmp(name, wanted, length) &&
           (!wanted[length] || !strcasecmp(wanted + length, optional_suffix));
}

bool process_matches(struct process *process, const json_t *query)
{
    const char *name = json_string_at(query, "name"), *unit = json_string_at(query, "unit");
    const char *container = json_string_at(query, "container"), *user = json_string_at(query, "user");
    if ((json_has(query, "pid") && json_int_at(query, "pid") != (process->pid ? process->pid : process->inner_pid)) ||
        (name && !is_named(process->name, name, ".dll") && !is_named(process->command, name, "")) ||
        (unit && !(process->unit && is_named(unit, process->unit, ".service"))) ||
        (container && !(process->container && text_starts_with(process->container, container))))
        return false;
    if (!user)
        return true;
    process_look_up_user(process);
    int64_t uid;
    return !strcmp(user, process->user) || (parse_count(user, &uid, &(struct error){0}) && uid == process->uid);
}

static void note_miss(struct scan *scan, const struct target *target, enum finding finding, const struct error *why)
{
    bool is_dotnet = finding == NO_SOCKET || (finding == NEEDS_RIGHTS && process_has_runtime_threads(target->folder));
    scan->needing_rights += is_dotnet && finding == NEEDS_RIGHTS;
    scan->without_socket += is_dotnet && finding == NO_SOCKET;
    if (finding <= scan->nearest_miss)
        return;
    scan->nearest_miss = finding;
    /* Of another user's process, the caller is told no more than they gave. */
    if (caller_may_access(scan->caller, target->process.uid))
        error_set(&scan->why, OUTCOME_FAILED, "%s: %s", target_title(target).text, why->message);
    else if (json_has(scan->query, "pid"))
        error_set(&scan->why, OUTCOME_FAILED, "pid %d: " OTHER_USERS, target->process.pid);
    else
        error_set(&scan->why, OUTCOME_FAILED, "%s: " OTHER_USERS, json_string_or(scan->query, "name", "that process"));
}

static bool has_dialled(const struct scan *scan, pid_t pid)
{
    ARRAY_EACH(dialer, &scan->dialers)
        if (dialer->peer.pid == pid)
            return true;
    return false;
}

static bool examine(struct scan *scan, struct target *target, pid_t pid)
{
    struct process *process = &target->process;
    bool is_asked_for = json_has(scan->query, "pid") || json_has(scan->query, "name");
    if (!inspect_process(target, pid) || (!is_asked_for && process->threads < FEWEST_RUNTIME_THREADS))
        return false;
    process_read_names(target->folder, process);
    if (!process_matches(process, scan->query))
        return false;
    struct error why = {0};
    enum finding finding = NEEDS_RIGHTS;
    if (caller_may_access(scan->caller, process->uid))
        finding = inspect_socket(target, &why);
    if (finding != FOUND && !has_dialled(scan, pid))
        note_miss(scan, target, finding, &why);
    return finding == FOUND && inspect_details(target);
}

static void consider(struct scan *scan, int64_t pid)
{
    struct target *target = target_new();
    if (pid > 0 && pid <= INT32_MAX && examine(scan, target, (pid_t)pid))
        ARRAY_PUSH(&scan->targets, target);
    else
        target_release(target);
}

struct target *target_of_peer(struct ucred peer)
{
    struct target *target = target_new();
    if (peer.pid && inspect_process(target, peer.pid) && target->process.uid == peer.uid) {
        process_read_names(target->folder, &target->process);
        if (inspect_details(target))
            return target;
    }
    target_release(target);
    target = target_new();
    target->process = (struct process){.pid = peer.pid, .uid = peer.uid, .gid = peer.gid};
    process_look_up_user(&target->process);
    return target;
}

static void consider_dialer(struct scan *scan, const struct dialer *dialer)
{
    ARRAY_EACH(found, &scan->targets)
        if (dialer->peer.pid && (*found)->process.pid == dialer->peer.pid)
            return;
    /* A runtime that exits before it has dialled again leaves no connection to hang up. */
    if (dialer->peer.pid && kill(dialer->peer.pid, 0) < 0 && errno == ESRCH)
        return;
    struct target *target = target_of_peer(dialer->peer);
    target->process.inner_pid = dialer->inner_pid;
    memcpy(target->cookie, dialer->cookie, IPC_COOKIE_SIZE);
    bool matches = process_matches(&target->process, scan->query);
    if (matches && caller_may_access(scan->caller, dialer->peer.uid)) {
        ARRAY_PUSH(&scan->targets, target);
        return;
    }
    if (matches && target->folder >= 0)
        note_miss(scan, target, NEEDS_RIGHTS, &(struct error){0});
    target_release(target);
}

bool scan_run(void *context, struct error *error)
{
    struct scan *scan = context;
    if (json_has(scan->query, "pid")) {
        consider(scan, json_int_at(scan->query, "pid"));
    } else if (!scan->only_dialers) {
        DIR *processes = opendir("/proc");
        if (!processes)
            return fail(error, "cannot list /proc: %m");
        for (const struct dirent *entry; (entry = readdir(processes));)
            consider(scan, strtol(entry->d_name, NULL, 10));
        closedir(processes);
    }
    ARRAY_EACH(dialer, &scan->dialers)
        consider_dialer(scan, dialer);
    return true;
}

void scan_free(struct scan *scan)
{
    json_decref(scan->query);
    ARRAY_FREE(&scan->dialers);
    targets_free(&scan->targets);
}
