/* Who is at the other end of a Unix socket, by the kernel's word. */
#pragma once

#include <sys/socket.h>

#include "store/store.h"

/* The pid is 0 for a process outside our pid namespace, and the uid -1 if the kernel does not say. */
struct ucred peer_credentials(int fd);
/* Root, the daemon's own user and members of the admin group are administrators. */
struct caller peer_as_caller(int fd);
