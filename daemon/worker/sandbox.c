#include "daemon/worker/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/io.h"

static const int allowed_calls[] = {
    SCMP_SYS(read),          SCMP_SYS(pread64),      SCMP_SYS(recvmsg),     SCMP_SYS(recvfrom),
    SCMP_SYS(write),         SCMP_SYS(pwrite64),     SCMP_SYS(writev),      SCMP_SYS(lseek),
    SCMP_SYS(_llseek),       SCMP_SYS(fstat),        SCMP_SYS(ftruncate),   SCMP_SYS(close),
    SCMP_SYS(poll),          SCMP_SYS(ppoll),        SCMP_SYS(brk),         SCMP_SYS(mmap),
    SCMP_SYS(mmap2),         SCMP_SYS(mremap),       SCMP_SYS(munmap),      SCMP_SYS(madvise),
    SCMP_SYS(mprotect),      SCMP_SYS(futex),        SCMP_SYS(getrandom),   SCMP_SYS(getrusage),
    SCMP_SYS(clock_gettime), SCMP_SYS(gettimeofday), SCMP_SYS(sysinfo),     SCMP_SYS(getpid),
    SCMP_SYS(gettid),        SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack), SCMP_SYS(restart_syscall),
    SCMP_SYS(exit_group),    SCMP_SYS(setitimer),
};

/* Under `docker exec` a worker shares the target's memory limit, and must be the one to go. */
static void volunteer_for_oom_killer(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    write_all(fd, "1000", 4);
    close_fd(&fd);
}

static bool limit_memory(int64_t bytes)
{
#ifdef __SANITIZE_ADDRESS__
    return bytes > 0; /* the sanitizer's shadow counts as data */
#else
    struct rlimit limit;
    if (getrlimit(RLIMIT_DATA, &limit) < 0)
        return false;
    if ((rlim_t)bytes < limit.rlim_cur)
        limit.rlim_cur = (rlim_t)bytes;
    return setrlimit(RLIMIT_DATA, &limit) == 0;
#endif
}

/* It is the daemon's log, where a worker that a target had taken over could forge lines. */
static void close_standard_error(void)
{
#ifndef __SANITIZE_ADDRESS__
    close(STDERR_FILENO);
#endif
}

bool sandbox_drop_capabilities(void)
{
    cap_t none = must(cap_init());
    bool dropped = cap_set_proc(none) == 0;
    cap_free(none);
    return dropped;
}

static bool filter_system_calls(void)
{
    scmp_filter_ctx filter = must(seccomp_init(SCMP_ACT_ERRNO(EPERM)));
    for (size_t i = 0; i < COUNT_OF(allowed_calls); i++)
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
    /* libseccomp can spin for ever after an allocation has failed. The timer's signal then ends the worker. */
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 500000}, NULL);
    int status = seccomp_load(filter);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    seccomp_release(filter);
    errno = -status;
    return !status;
}

bool sandbox_enter(int64_t memory_limit, struct error *error)
{
    volunteer_for_oom_killer();
    close_standard_error();
    return (limit_memory(memory_limit) && sandbox_drop_capabilities() && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
            filter_system_calls()) ||
           fail(error, "cannot put the worker in its sandbox: %m");
}
