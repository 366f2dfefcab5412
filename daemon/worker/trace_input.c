#include "daemon/worker/trace_input.h"

#include <errno.h>
#include <unistd.h>

#include "base/io.h"
#include "base/units.h"

/* More than a socket holds, and little enough to stay in the processor's cache. */
#define READ_SIZE (256 * KIB)

struct trace_input trace_input_open(int fd, struct trace_handler handler)
{
    return (struct trace_input){.fd = fd, .reader = nettrace_new(handler)};
}

bool trace_input_read(struct trace_input *input, struct error *error)
{
    struct buffer *window = &input->window;
    ARRAY_RESERVE(window, READ_SIZE);
    ssize_t got = read(input->fd, window->items + window->count, READ_SIZE);
    if (got < 0 && errno != ECONNRESET)
        return errno == EAGAIN || errno == EINTR || fail(error, "cannot read the events: %m");
    if (got > 0) {
        struct cursor unread = cursor_over(window->items, window->count + (size_t)got);
        if (!nettrace_feed(input->reader, &unread, error))
            return false;
        if (unread.next != window->items)
            memmove(window->items, unread.next, unread.left);
        window->count = unread.left;
    }
    if (got <= 0 || nettrace_ended(input->reader))
        close_fd(&input->fd);
    return true;
}

void trace_input_close(struct trace_input *input)
{
    close_fd(&input->fd);
    nettrace_free(input->reader);
    ARRAY_FREE(&input->window);
}
