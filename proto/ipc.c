#include "proto/ipc.h"

#include "base/text.h"

#define MAGIC "DOTNET_IPC_V1"
#define ADVERTISE_MAGIC "ADVR_V1"
#define FORMAT_NETTRACE 1
#define RUNDOWN_MODULES_AND_GC_SETTINGS 0x9

/* The command set in the low byte, and the command's id in the high one. */
enum command_code {
    STOP_TRACING = 0x0102,
    COLLECT_TRACING_2 = 0x0302,
    COLLECT_TRACING_4 = 0x0502,
    COLLECT_TRACING_5 = 0x0602,
    PROCESS_INFO = 0x0004,
    RESUME_RUNTIME = 0x0104,
    PROCESS_INFO_2 = 0x0404,
    PROCESS_INFO_3 = 0x0804,
    REPLY_OK = 0x00ff,
    REPLY_ERROR = 0xffff,
};

static const struct {
    const char *name, *arguments;
} providers[] = {
    [SOURCE_RUNTIME] = {"Microsoft-Windows-DotNETRuntime", ""},
    /* The shortest interval that anyone asks for stays in force for all, so this is the one that other tools use. */
    [SOURCE_COUNTERS] = {"System.Runtime", "EventCounterIntervalSec=1"},
    [SOURCE_NOTHING] = {"gcdumpd", ""},
};

static void put_command(struct buffer *output, enum command_code code, const void *payload, size_t size)
{
    buffer_put_string(output, MAGIC);
    buffer_put_u16(output, (uint16_t)(IPC_HEADER_SIZE + size));
    buffer_put_u16(output, code);
    buffer_put_u16(output, 0);
    buffer_put(output, payload, size);
}

static void put_text(struct buffer *output, const char *ascii)
{
    size_t units = *ascii ? strlen(ascii) + 1 : 0;
    buffer_put_u32(output, (uint32_t)units);
    for (size_t i = 0; i < units; i++)
        buffer_put_u16(output, (uint8_t)ascii[i]);
}

void ipc_put_start(struct buffer *output, const struct session_request *request, int runtime_major)
{
    bool selects_rundown = runtime_major >= 9, filters = runtime_major >= 10 && request->unwanted_count;
    struct buffer payload = {0};
    if (filters)
        buffer_put_u32(&payload, 0); /* a stream */
    buffer_put_u32(&payload, request->buffer_mib);
    buffer_put_u32(&payload, FORMAT_NETTRACE);
    if (selects_rundown) {
        buffer_put_u64(&payload, request->rundown ? RUNDOWN_MODULES_AND_GC_SETTINGS : 0);
        buffer_put_u8(&payload, false); /* stacks */
    } else {
        buffer_put_u8(&payload, request->rundown);
    }
    buffer_put_u32(&payload, 1); /* providers */
    buffer_put_u64(&payload, request->keywords);
    buffer_put_u32(&payload, request->verbose ? 5 : 4);
    put_text(&payload, providers[request->source].name);
    put_text(&payload, providers[request->source].arguments);
    if (filters) {
        buffer_put_u8(&payload, false); /* all but these */
        buffer_put_u32(&payload, request->unwanted_count);
        buffer_put(&payload, request->unwanted, request->unwanted_count * sizeof *request->unwanted);
    }
    enum command_code code = filters ? COLLECT_TRACING_5 : selects_rundown ? COLLECT_TRACING_4 : COLLECT_TRACING_2;
    put_command(output, code, payload.items, payload.count);
    ARRAY_FREE(&payload);
}

void ipc_put_stop(struct buffer *output, uint64_t session_id)
{
    put_command(output, STOP_TRACING, &session_id, sizeof session_id);
}

void ipc_put_resume(struct buffer *output)
{
    put_command(output, RESUME_RUNTIME, NULL, 0);
}

void ipc_put_process_info(struct buffer *output, int revision)
{
    put_command(output, revision == 1 ? PROCESS_INFO : revision == 2 ? PROCESS_INFO_2 : PROCESS_INFO_3, NULL, 0);
}

size_t ipc_reply_missing(struct cursor received)
{
    size_t count = received.left;
    if (count < IPC_HEADER_SIZE)
        return IPC_HEADER_SIZE - count;
    size_t size = cursor_expect(&received, MAGIC, sizeof MAGIC) ? cursor_u16(&received) : 0;
    return size > count ? size - count : 0;
}

static const char *refusal_cause(uint32_t refusal)
{
    switch (refusal) {
    case IPC_UNKNOWN_COMMAND:
        return "it does not know the command";
    case 0x80004005:
        return "it could not open a session, and may have its limit of 64 open";
    case 0x80131515:
        return "it does not support the command";
    case 0x8013135b:
    case 0x80131371:
        return "it has not finished starting";
    default:
        return "it rejected the command";
    }
}

bool ipc_read_reply(struct cursor reply, struct cursor *payload, uint32_t *refusal, struct error *error)
{
    *refusal = 0;
    size_t size = reply.left;
    bool framed = cursor_expect(&reply, MAGIC, sizeof MAGIC) && cursor_u16(&reply) == size;
    uint16_t code = cursor_u16(&reply);
    cursor_u16(&reply);
    if (!framed || reply.overrun || (code != REPLY_OK && code != REPLY_ERROR))
        return fail(error, "what answered on the socket is not a .NET runtime");
    *payload = reply;
    if (code == REPLY_OK)
        return true;
    *refusal = cursor_u32(&reply);
    return fail(error, "the runtime answered with error 0x%08x: %s", *refusal, refusal_cause(*refusal));
}

static struct cursor take_string(struct cursor *payload)
{
    return cursor_slice(payload, 2 * (uint64_t)cursor_u32(payload));
}

bool ipc_read_process_info(struct cursor payload, int revision, struct runtime_info *info, struct error *error)
{
    if (revision >= 3)
        cursor_u32(&payload);
    uint64_t pid = cursor_u64(&payload);
    const uint8_t *cookie = cursor_take(&payload, IPC_COOKIE_SIZE);
    take_string(&payload); /* command line */
    take_string(&payload); /* operating system */
    take_string(&payload); /* architecture */
    struct cursor assembly = {0}, version = {0};
    if (revision >= 2) {
        assembly = take_string(&payload);
        version = take_string(&payload);
    }
    if (!cookie || payload.overrun)
        return fail(error, "the runtime's description of itself is cut short");
    *info =
        (struct runtime_info){.pid = pid, .assembly = text_from_utf16(assembly), .version = text_from_utf16(version)};
    memcpy(info->cookie, cookie, IPC_COOKIE_SIZE);
    return true;
}

bool ipc_read_advertise(struct cursor bytes, struct runtime_info *info)
{
    if (bytes.left != IPC_ADVERTISE_SIZE || !cursor_expect(&bytes, ADVERTISE_MAGIC, sizeof ADVERTISE_MAGIC))
        return false;
    *info = (struct runtime_info){.pid = load_u64(bytes.next + IPC_COOKIE_SIZE)};
    memcpy(info->cookie, bytes.next, IPC_COOKIE_SIZE);
    return true;
}
