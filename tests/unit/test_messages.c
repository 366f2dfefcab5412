/* The diagnostics socket's messages, and our own control messages. */
#include "tests/unit/support.h"

#include "proto/control.h"
#include "proto/ipc.h"

static struct cursor over(const struct buffer *bytes)
{
    return cursor_over(bytes->items, bytes->count);
}

static void a_start_uses_the_command_that_the_runtime_knows(void **state)
{
    (void)state;
    static const struct {
        int runtime_major;
        unsigned command, size;
    } starts[] = {{3, 3, 117}, {8, 3, 117}, {9, 5, 125}, {42, 5, 125}};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct buffer bytes = {0};
        ipc_put_start(&bytes, &(struct session_request){KEYWORD_GC, .buffer_mib = 7}, starts[i].runtime_major);
        require(bytes.count == starts[i].size);
        assert_int_equal(load_u16(bytes.items + 14), bytes.count);
        assert_int_equal(bytes.items[17], starts[i].command);
        assert_int_equal(load_u32(bytes.items + IPC_HEADER_SIZE), 7);
        ARRAY_FREE(&bytes);
    }
}

static void a_refusal_is_read_to_its_end_and_explained(void **state)
{
    (void)state;
    static const char reply[] = "DOTNET_IPC_V1\0\x18\0\xff\xff\0\0\x05\x40\0\x80";
    assert_int_equal(ipc_reply_missing(cursor_over(reply, 3)), IPC_HEADER_SIZE - 3);
    assert_int_equal(ipc_reply_missing(cursor_over(reply, IPC_HEADER_SIZE)), 4);
    struct cursor payload;
    uint32_t refusal;
    struct error error;
    assert_false(ipc_read_reply(cursor_over(reply, sizeof reply - 1), &payload, &refusal, &error));
    assert_int_equal(refusal, 0x80004005);
    assert_contains(error.message, "limit of 64");
    assert_false(ipc_read_reply(cursor_over("HTTP/1.1 400 Bad Request", 24), &payload, &refusal, &error));
    assert_contains(error.message, "not a .NET runtime");
}

static void a_control_message_is_decoded_only_when_whole(void **state)
{
    (void)state;
    struct buffer bytes = {0};
    control_encode(&bytes, control_request("list", json_object()), "raw", 3);
    struct message message;
    struct error error;
    for (size_t size = 0; size < bytes.count; size++) {
        struct cursor part = cursor_over(bytes.items, size);
        assert_true(control_decode(&part, LONGEST_REQUEST, &message, &error) && !message.json && part.left == size);
    }
    struct cursor whole = over(&bytes), header = cursor_over(bytes.items, CONTROL_HEADER_SIZE);
    assert_succeeds(control_decode(&whole, LONGEST_REQUEST, &message, &error), error);
    assert_string_equal(json_string_or(message.json, "command", ""), "list");
    assert_true(message.data.left == 3 && !whole.left);
    json_decref(message.json);
    assert_false(control_decode(&header, 10, &message, &error));
    assert_contains(error.message, "longer than the limit");
    ARRAY_FREE(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_uses_the_command_that_the_runtime_knows),
        cmocka_unit_test(a_refusal_is_read_to_its_end_and_explained),
        cmocka_unit_test(a_control_message_is_decoded_only_when_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
