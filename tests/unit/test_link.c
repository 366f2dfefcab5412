#include "tests/unit/support.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/units.h"
#include "daemon/link.h"
#include "daemon/server.h"

#define MESSAGE_SIZE (32 * KIB)

/* The address sanitizer has it, though GCC ships no header for it. */
size_t allocated_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes");

static void a_reader_that_never_catches_up_costs_only_its_backlog(void **state)
{
    (void)state;
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    server.loop = must(event_base_new());
    struct link *link = link_new(ends[0], LONGEST_REQUEST, (struct link_handler){0});
    static uint8_t data[MESSAGE_SIZE], received[CONTROL_HEADER_SIZE + sizeof "{}" - 1 + MESSAGE_SIZE];
    for (unsigned sent = 0, taken = 0; taken < 1000; taken++) {
        while (link_backlog(link) < MIB) {
            memset(data, (uint8_t)sent++, sizeof data);
            link_send(link, json_object(), data, sizeof data);
        }
        require(recv(ends[1], received, sizeof received, MSG_DONTWAIT) == sizeof received);
        assert_int_equal(received[sizeof received - 1], (uint8_t)taken);
        event_base_loop(server.loop, EVLOOP_NONBLOCK);
    }
    assert_in_range(allocated_bytes(), MIB, 8 * MIB);
    link_free(link);
    close(ends[1]);
    event_base_free(server.loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_reader_that_never_catches_up_costs_only_its_backlog)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
