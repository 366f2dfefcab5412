/* The floor of any collector: asks a runtime (.NET 5 or later) for a heap walk, and reads it without looking.
 * Usage: drain SOCKET MAJOR_VERSION. Prints the bytes that came, and the milliseconds until the last. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "proto/ipc.h"

#define TRACE_HEADER_SIZE 102

struct session {
    int stream;
    uint64_t id;
    pthread_t reader;
    atomic_size_t bytes;
};

static const char *socket_path;
static int runtime_major;

static int send_command(struct buffer command, uint64_t *session_id)
{
    uint8_t reply[IPC_HEADER_SIZE + sizeof *session_id];
    int fd = unix_connect(socket_path, 0);
    if (fd < 0 || !write_all(fd, command.items, command.count) || read(fd, reply, sizeof reply) != sizeof reply) {
        perror(socket_path);
        exit(1);
    }
    ARRAY_FREE(&command);
    *session_id = load_u64(reply + IPC_HEADER_SIZE);
    return fd;
}

static void *discard(void *context)
{
    struct session *session = context;
    char bytes[256 << 10];
    for (ssize_t got; (got = read(session->stream, bytes, sizeof bytes)) > 0;)
        session->bytes += (size_t)got;
    return NULL;
}

static void start(struct session *session, uint64_t keywords, uint32_t buffer_mib)
{
    struct buffer command = {0};
    ipc_put_start(&command, &(struct session_request){.keywords = keywords, .buffer_mib = buffer_mib}, runtime_major);
    session->stream = send_command(command, &session->id);
    pthread_create(&session->reader, NULL, discard, session);
}

static void stop(struct session *session)
{
    struct buffer command = {0};
    ipc_put_stop(&command, session->id);
    close(send_command(command, &session->id));
    pthread_join(session->reader, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    socket_path = argv[1];
    runtime_major = (int)strtol(argv[2], NULL, 10);
    static struct session flush, listener, trigger;
    double started_ms = monotonic_ms();
    start(&flush, KEYWORD_GC, 1);
    start(&listener, KEYWORD_GC | KEYWORD_THREADS | KEYWORD_HEAP_DUMP | KEYWORD_TYPE | KEYWORD_TYPE_NAMES, 1024);
    while (listener.bytes <= TRACE_HEADER_SIZE)
        usleep(100);
    start(&trigger, KEYWORD_COLLECT, 1);
    stop(&listener);
    printf("%zu %.1f\n", (size_t)listener.bytes, monotonic_ms() - started_ms);
    stop(&trigger);
    stop(&flush);
    return 0;
}
