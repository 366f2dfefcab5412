/* What a worker can do once it is in its sandbox. */
#include "tests/unit/support.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "daemon/worker/sandbox.h"

static bool is_refused(long result)
{
    return result < 0 && errno == EPERM;
}

/* Returns 0, or the number of the first check that failed. */
static int try_everything(int given)
{
    struct error error;
    pid_t self = getpid();
    if (!sandbox_enter(GIB, &error))
        return 1;
    const bool checks[] = {
        write(given, "x", 1) == 1,
        is_refused(open("/dev/null", O_RDONLY)),
        is_refused(socket(AF_UNIX, SOCK_STREAM, 0)),
        is_refused(connect(given, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(struct sockaddr))),
        is_refused(sendmsg(given, &(struct msghdr){0}, 0)),
        is_refused(syscall(SYS_kill, self, 0)),
        is_refused(syscall(SYS_clone3, NULL, 0)),
        is_refused(syscall(SYS_execve, "", NULL, NULL)),
        is_refused(syscall(SYS_io_uring_setup, 0, NULL)),
    };
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (!checks[i])
            return 2 + (int)i;
    return 0;
}

static void it_uses_what_it_was_given_and_gets_nothing_more(void **state)
{
    (void)state;
    int ends[2], status;
    require(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    pid_t child = fork();
    if (!child)
        syscall(SYS_exit_group, try_everything(ends[1]));
    require(waitpid(child, &status, 0) == child && WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 0);
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_uses_what_it_was_given_and_gets_nothing_more)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
