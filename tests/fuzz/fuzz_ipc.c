/* What a runtime says on its diagnostics socket. */
#include "proto/ipc.h"
#include "tests/fuzz/target.h"

void fuzz(struct cursor input)
{
    struct runtime_info info = {0};
    struct error error;
    struct cursor payload;
    uint32_t refusal;
    ipc_read_advertise(input, &info);
    if (ipc_reply_missing(input) || !ipc_read_reply(input, &payload, &refusal, &error))
        return;
    for (int revision = 1; revision <= NEWEST_PROCESS_INFO; revision++)
        if (ipc_read_process_info(payload, revision, &info, &error)) {
            free(info.assembly);
            free(info.version);
        }
}
