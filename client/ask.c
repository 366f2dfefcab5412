#include "client/ask.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "client/connect.h"
#include "client/output.h"
#include "proto/control.h"

#define READ_SIZE (256 << 10)
#define MOST_SENDINGS 3

struct exchange {
    struct invocation *invocation;
    const char *command;
    int socket;
    json_t *result;
    bool was_unread; /* the daemon hung up with the request unread, as an idle one may while it exits */
};

static volatile sig_atomic_t has_interrupt;
static struct sigaction usual_action;

static void on_interrupt(int signal_number)
{
    has_interrupt = true;
    sigaction(signal_number, &usual_action, NULL);
}

/* Fails on Ctrl-C, so that the command can clean up. */
static bool await_input(struct exchange *exchange, struct error *error)
{
    sigset_t interrupt, usual;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &usual);
    sigset_t waiting = usual;
    sigdelset(&waiting, SIGINT);
    if (!has_interrupt)
        ppoll(&(struct pollfd){exchange->socket, POLLIN, 0}, 1, NULL, &waiting);
    exchange->invocation->was_interrupted = has_interrupt;
    has_interrupt = false;
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return !exchange->invocation->was_interrupted || fail(error, "%s was interrupted", exchange->command);
}

/* A failure shows in what is read next, as the daemon may have said why it hung up. */
static void send_request(struct exchange *exchange, json_t *arguments)
{
    struct buffer request = {0};
    control_encode(&request, control_request(exchange->command, json_incref(arguments)), NULL, 0);
    struct descriptors copies = {0};
    ARRAY_EACH(fd, &exchange->invocation->descriptors)
        ARRAY_PUSH(&copies, fcntl(*fd, F_DUPFD_CLOEXEC, 0));
    ssize_t sent = 0;
    for (size_t at = 0; sent >= 0 && at < request.count; at += (size_t)sent)
        sent = send_with_descriptors(exchange->socket, request.items + at, request.count - at, &copies);
    exchange->was_unread = sent < 0;
    descriptors_close(&copies);
    ARRAY_FREE(&request);
}

static bool take_message(struct exchange *exchange, const struct message *message, struct error *error)
{
    struct invocation *invocation = exchange->invocation;
    const json_t *event = json_object_get(message->json, "event");
    const char *progress = json_string_at(message->json, "progress");
    exchange->was_unread = false;
    if (progress && !json_bool_at(invocation->arguments, "quiet"))
        show_progress(progress);
    if (event && invocation->on_event)
        return invocation->on_event(invocation, event, message->data, error);
    exchange->result = json_incref(json_object_get(message->json, "result"));
    return !control_is_error(message->json, error);
}

static bool take_messages(struct exchange *exchange, struct buffer *input, struct error *error)
{
    struct cursor bytes = cursor_over(input->items, input->count);
    struct message message;
    bool is_sound;
    do {
        is_sound = control_decode(&bytes, LONGEST_MESSAGE, &message, error) &&
                   (!message.json || take_message(exchange, &message, error));
        json_decref(message.json);
    } while (is_sound && message.json && !exchange->result);
    if (bytes.next != input->items)
        memmove(input->items, bytes.next, bytes.left);
    input->count = bytes.left;
    return is_sound;
}

static void read_answer(struct exchange *exchange, struct error *error)
{
    struct buffer input = {0};
    while (!exchange->result && await_input(exchange, error)) {
        ARRAY_RESERVE(&input, READ_SIZE);
        ssize_t size = read(exchange->socket, input.items + input.count, READ_SIZE);
        if (size <= 0) {
            exchange->was_unread |= size < 0 && errno == ECONNRESET;
            error_set(error, OUTCOME_FAILED, "%s failed: the daemon ended before it answered; its log may say why",
                      exchange->command);
            break;
        }
        input.count += (size_t)size;
        if (!take_messages(exchange, &input, error))
            break;
    }
    clear_progress();
    ARRAY_FREE(&input);
}

/* Ctrl-C is caught once, and only meanwhile. One that comes with the answer has its usual effect. */
static void converse(struct exchange *exchange, json_t *arguments, struct error *error)
{
    sigaction(SIGINT, NULL, &usual_action);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    send_request(exchange, arguments);
    read_answer(exchange, error);
    sigaction(SIGINT, &usual_action, NULL);
    if (has_interrupt)
        raise(SIGINT);
    has_interrupt = false;
}

json_t *ask_daemon(struct invocation *invocation, const char *command, json_t *arguments, struct error *error)
{
    struct exchange exchange = {.invocation = invocation, .command = command, .was_unread = true};
    for (int sending = 0; exchange.was_unread && sending < MOST_SENDINGS; sending++) {
        if (!connect_to_daemon(invocation->as_typed, true, &exchange.socket, error))
            break;
        converse(&exchange, arguments, error);
        close_fd(&exchange.socket);
        exchange.was_unread &= !invocation->was_interrupted;
    }
    descriptors_close(&invocation->descriptors);
    return exchange.result;
}

json_t *ask_daemon_to_stop(struct invocation *invocation, struct error *error)
{
    struct exchange exchange = {.invocation = invocation, .command = "shutdown"};
    if (!connect_to_daemon(invocation->as_typed, false, &exchange.socket, error))
        return NULL;
    if (exchange.socket < 0)
        return json_object();
    converse(&exchange, invocation->arguments, error);
    /* The connection stays open until the daemon has exited. */
    if (exchange.result)
        await_input(&exchange, error);
    close_fd(&exchange.socket);
    return exchange.result;
}
