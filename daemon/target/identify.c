#include "daemon/target/identify.h"

#include "daemon/target/exchange.h"

struct inquiry {
    struct target *target;
    int revision;
    double deadline_ms;
    task_done *done;
    void *context;
};

static int major_of(const char *version)
{
    long major = version ? strtol(version, NULL, 10) : 0;
    return major > 0 && major < 1000 ? (int)major : 0;
}

static void replace_unless_empty(char **text, char *replacement)
{
    if (!*replacement) {
        free(replacement);
        return;
    }
    free(*text);
    *text = replacement;
}

/* Before .NET 6 a runtime gives no version, and shows it by the commands that it knows. */
static void settle_version(struct target *target, int revision)
{
    if (!target->process.runtime && revision < 2)
        target->process.runtime = xstrdup(revision ? "5.0" : "3.1");
    int major = major_of(target->process.runtime);
    target->runtime_major = major ? major : NEWEST_KNOWN_RUNTIME;
}

static exchange_handler on_reply;

static void ask(struct inquiry *inquiry)
{
    struct buffer command = {0};
    ipc_put_process_info(&command, inquiry->revision);
    exchange_start(inquiry->target, &command, inquiry->deadline_ms, on_reply, inquiry);
}

static void on_reply(void *context, struct exchange_reply *reply)
{
    struct inquiry *inquiry = context;
    struct target *target = inquiry->target;
    struct error error;
    struct runtime_info info;
    if (reply->refusal == IPC_UNKNOWN_COMMAND && --inquiry->revision) {
        ask(inquiry);
        return;
    }
    if (!inquiry->revision) {
        reply->error = NULL;
    } else if (!reply->error && ipc_read_process_info(reply->payload, inquiry->revision, &info, &error)) {
        if (!target->process.pid)
            target->process.inner_pid = (pid_t)info.pid;
        if (!target->port)
            memcpy(target->cookie, info.cookie, IPC_COOKIE_SIZE);
        replace_unless_empty(&target->process.name, info.assembly);
        info.version[strcspn(info.version, "+")] = 0;
        replace_unless_empty(&target->process.runtime, info.version);
    } else if (!reply->error) {
        reply->error = &error;
    }
    if (!reply->error)
        settle_version(target, inquiry->revision);
    inquiry->done(inquiry->context, NULL, reply->error);
    free(inquiry);
}

void target_identify(struct target *target, double deadline_ms, task_done *done, void *context)
{
    ask(xmemdup(&(struct inquiry){target, NEWEST_PROCESS_INFO, deadline_ms, done, context}, sizeof(struct inquiry)));
}
