/* The socket that clients connect to. */
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/listener.h"
#include "daemon/request.h"
#include "daemon/server.h"
#include "daemon/systemd.h"

static struct listener *listener;

static void on_client(void *context, int fd)
{
    (void)context;
    client_accept(fd);
}

static bool open_control_socket(struct error *error)
{
    int fd;
    if (!systemd_take_socket(&fd, error))
        return false;
    struct sockaddr_un address = {0};
    if (fd >= 0 && getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0) {
        free(server.socket_path);
        server.socket_path = xstrndup(address.sun_path, sizeof address.sun_path);
    }
    listener = fd >= 0 ? listener_adopt(fd, on_client, NULL) : listener_bind(server.socket_path, on_client, error);
    return listener;
}

static void close_control_socket(void)
{
    listener_free(listener);
}

static const struct service control_socket_service = {.start = open_control_socket, .stop = close_control_socket};
REGISTER_SERVICE(control_socket_service);
