#include "daemon/target/target.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "daemon/peer.h"
#include "daemon/target/port.h"

struct target *target_new(void)
{
    return xmemdup(&(struct target){.references = 1, .folder = -1, .pidfd = -1, .socket_file = -1},
                   sizeof(struct target));
}

struct target *target_retain(struct target *target)
{
    target->references++;
    return target;
}

void target_release(struct target *target)
{
    if (!target || --target->references)
        return;
    process_free(&target->process);
    close_fd(&target->folder);
    close_fd(&target->pidfd);
    close_fd(&target->socket_file);
    port_release(target->port);
    free(target);
}

void targets_free(struct targets *targets)
{
    ARRAY_EACH(target, targets)
        target_release(*target);
    ARRAY_FREE(targets);
}

bool targets_are_same(const struct target *a, const struct target *b)
{
    return a->process.uid == b->process.uid && a->process.pid == b->process.pid &&
           a->process.start_ticks == b->process.start_ticks &&
           (a->process.pid || !memcmp(a->cookie, b->cookie, IPC_COOKIE_SIZE));
}

pid_t target_pid(const struct target *target)
{
    return target->process.pid ? target->process.pid : target->process.inner_pid;
}

struct target_title target_title(const struct target *target)
{
    struct target_title title;
    const char *name = target->process.name && *target->process.name ? target->process.name : "the process";
    if (target_pid(target))
        snprintf(title.text, sizeof title.text, "%.255s (pid %d)", name, target_pid(target));
    else
        snprintf(title.text, sizeof title.text, "%.255s behind the diagnostic port", name);
    return title;
}

json_t *target_record(const struct target *target)
{
    const struct process *process = &target->process;
    char host[HOST_NAME_MAX + 1] = "", cookie[2 * IPC_COOKIE_SIZE + 1];
    gethostname(host, sizeof host);
    for (size_t i = 0; i < IPC_COOKIE_SIZE; i++)
        snprintf(cookie + 2 * i, 3, "%02x", target->cookie[i]);
    return json_pack("{sI ss si sI ss so* so so so so so so}", "uid", (json_int_t)process->uid, "boot_id",
                     host_boot_id(), "pid", target_pid(target), "start_ticks", (json_int_t)process->start_ticks,
                     "cookie", cookie, "started_ms", process->started_ms ? json_integer(process->started_ms) : NULL,
                     "name", json_text(process->name ? process->name : "unknown"), "command",
                     json_text(process->command), "runtime", json_text(process->runtime), "unit",
                     json_text(process->unit), "container", json_text(process->container), "host", json_text(host));
}

static bool has_exited(const struct target *target)
{
    return poll(&(struct pollfd){.fd = target->pidfd, .events = POLLIN}, 1, 0) > 0;
}

/* A socket outlives the process that made it listen, and goes on naming that pid. So the pid must still be the
 * target's, and the uid its own, or root's if it has changed user since. */
static bool is_peer(const struct target *target, int fd)
{
    struct ucred peer = peer_credentials(fd);
    return peer.pid == target->process.pid && (peer.uid == target->process.uid || !peer.uid) && !has_exited(target);
}

int target_connect(const struct target *target, struct error *error)
{
    if (target->socket_file < 0) {
        int fd = port_take_connection(target->port, target->cookie, target->process.uid);
        error_set(error, OUTCOME_FAILED, "it has stopped dialling the diagnostic port, and may have exited");
        return fd;
    }
    int fd = unix_connect_file(target->socket_file, SOCK_NONBLOCK), reason = errno;
    if (fd >= 0 && is_peer(target, fd))
        return fd;
    if (has_exited(target))
        error_set(error, OUTCOME_FAILED, "the process has exited");
    else if (fd >= 0)
        error_set(error, OUTCOME_FAILED, "another process (pid %d) is listening on its diagnostics socket",
                  peer_credentials(fd).pid);
    else if (reason == ECONNREFUSED)
        error_set(error, OUTCOME_FAILED,
                  "its diagnostics socket is stale: nothing listens on it; restart the process to get a new one");
    else if (reason == EACCES)
        error_set(error, OUTCOME_FAILED, "permission denied on its diagnostics socket; run as its user or as root");
    else
        error_set(error, OUTCOME_FAILED, "cannot connect to its diagnostics socket: %m");
    errno = fd >= 0 ? EPERM : reason;
    close_fd(&fd);
    return -1;
}

bool target_check_running(struct target *target, struct error *error)
{
    if (target->folder < 0)
        return true;
    struct vitals vitals = process_read_vitals(target->folder);
    if (vitals.has_exited)
        return fail(error, "the process has exited");
    if (vitals.is_stopped)
        return fail(error, "the process is stopped; resume it with kill -CONT %d", target->process.pid);
    target->process.vitals = vitals;
    return true;
}
