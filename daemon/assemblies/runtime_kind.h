/* Three runtimes answer on a diagnostics socket, and none of them says which it is. */
#pragma once

enum runtime_kind {
    RUNTIME_CORECLR, /* also any whose files we cannot see */
    RUNTIME_NATIVE_AOT,
    RUNTIME_MONO,
};

/* Tells by the files that the process has mapped. `folder` is its /proc/PID, or -1. It may block. */
enum runtime_kind runtime_kind_of(int folder);
