#include "daemon/target/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/io.h"
#include "daemon/spawn.h"
#include "daemon/worker/sandbox.h"

#define DISMISSAL_FD 0
#define CONNECTION_FD 1
/* The answer and the stream's header, 130 bytes, are sent before the thread starts. */
#define MORE_THAN_PREAMBLE 160
/* For the thread that started it to go on and create the event. */
#define LINGER_US 100000
/* Longer than any walk. A session may never send an event. */
#define LONGEST_WAIT_S 600

int keeper_start(int connection)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    if (!spawn_self(KEEPER_OPTION, (int[]){[DISMISSAL_FD] = ends[0], [CONNECTION_FD] = connection, -1, -1}))
        close_fd(&ends[1]);
    close_fd(&ends[0]);
    return ends[1];
}

void keeper_dismiss(int *keeper)
{
    write_all(*keeper, "", 1);
    close_fd(keeper);
}

static void await_first_events(void)
{
    char discarded[MORE_THAN_PREAMBLE];
    struct pollfd connection = {.fd = CONNECTION_FD, .events = POLLIN};
    for (size_t left = sizeof discarded; left && poll(&connection, 1, -1) > 0;) {
        ssize_t got = read(CONNECTION_FD, discarded, left);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            return;
        left -= (size_t)MAX(got, 0);
    }
}

_Noreturn void keeper_main(void)
{
    sandbox_drop_capabilities();
    char dismissal;
    if (read(DISMISSAL_FD, &dismissal, 1) < 1) {
        /* If the command was never sent, the runtime would wait for it, and serve no one, for as long as we stay. */
        shutdown(CONNECTION_FD, SHUT_WR);
        alarm(LONGEST_WAIT_S);
        await_first_events();
        usleep(LINGER_US);
    }
    _exit(0);
}
