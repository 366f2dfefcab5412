/* A command that a worker answers from the graph of the request's snapshot. */
#pragma once

#include "daemon/command.h"
#include "daemon/offload.h"

struct graph_question {
    const char *job;        /* its arguments are the request's, always with "top" */
    store_task *read_known; /* given the request: the members of the answer that the store has */
    const char *rows;       /* optional: the member that is cut down to "top" */
};

/* Finishes the request. `question` must last. */
void ask_graph(struct request *request, const struct graph_question *question);
