/* A socket that runtimes dial, through DOTNET_DiagnosticPorts. Each new one is resumed at once, as it may be holding
 * its start-up for us. After that it keeps one connection open, and dials again whenever that has been used. */
#pragma once

#include <sys/socket.h>

#include "proto/ipc.h"

#define RUNTIMES_SOCKET_NAME "runtimes.sock" /* beside the control socket */

struct port;

struct dialer {
    struct ucred peer;
    pid_t inner_pid;
    uint8_t cookie[IPC_COOKIE_SIZE];
};

struct dialers {
    struct dialer *items;
    size_t count, capacity;
};

/* The one that the daemon always listens on. */
struct port *port_of_daemon(void);
/* Takes over a listening socket. */
struct port *port_adopt(int fd);
struct port *port_retain(struct port *port);
/* Accepts NULL. */
void port_release(struct port *port);

void port_list_dialers(const struct port *port, struct dialers *dialers);
/* Returns -1 with errno EAGAIN until the runtime has dialled again, or ESRCH if it has hung up. */
int port_take_connection(struct port *port, const uint8_t *cookie, uid_t uid);
