/* Feeds a NetTrace decoder from a descriptor, through a window that holds a few blocks. */
#pragma once

#include "base/buffer.h"
#include "proto/nettrace.h"

struct trace_input {
    int fd; /* -1 once the end marker or the end of the file has come */
    struct nettrace *reader;
    struct buffer window;
};

/* Takes over `fd`. */
struct trace_input trace_input_open(int fd, struct trace_handler handler);
/* Reads once and decodes what has come. Whether the stream was whole is for nettrace_ended to say. */
bool trace_input_read(struct trace_input *input, struct error *error);
void trace_input_close(struct trace_input *input);
