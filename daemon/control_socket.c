/* The socket that clients connect to. */
#include "daemon/listener.h"
#include "daemon/request.h"
#include "daemon/server.h"

static struct listener *listener;

static void on_client(void *context, int fd)
{
    (void)context;
    client_accept(fd);
}

static bool open_control_socket(struct error *error)
{
    return (listener = listener_bind(server.socket_path, on_client, error));
}

static void close_control_socket(void)
{
    listener_free(listener);
}

static const struct service control_socket_service = {.start = open_control_socket, .stop = close_control_socket};
REGISTER_SERVICE(control_socket_service);
