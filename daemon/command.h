/* A command of the daemon, described once. The dispatcher checks the caller, and turns the request's words into
 * snapshots and targets that the caller may use, before the command sees it. */
#pragma once

#include "base/registry.h"
#include "daemon/request.h"

enum command_access {
    ADMINISTRATORS_ONLY, /* what a command gets by saying nothing */
    EVERYONE_THEIR_OWN,  /* it reads as the caller, and acts only on the request's snapshots and targets */
};

/* How the argument "snapshots" becomes `request->snapshots`. Each of its items is a word (store/naming.h), or
 * {"file": name} for the request's next descriptor. With no words, the argument "target" narrows the search. */
enum command_snapshots {
    NO_SNAPSHOTS,
    ONE_SNAPSHOT,    /* the latest, if none is named */
    TWO_SNAPSHOTS,   /* if one or none is named, the one before it comes first */
    NAMED_SNAPSHOTS, /* one or more, each named exactly, and no files */
};

/* How the argument "target" (daemon/target/discovery.h) becomes `request->targets`. */
enum command_targets {
    NO_TARGETS,
    ONE_TARGET,      /* or all that match, given the argument "all_matching" */
    OPTIONAL_TARGET, /* the same, if there is such an argument */
};

/* What services must get ready before the command runs. */
enum command_needs {
    NEEDS_NAMES = 1,
    NEEDS_ANALYSIS = 2,
};

struct command {
    const char *name;
    enum command_access access;
    enum command_snapshots snapshots;
    enum command_targets targets;
    unsigned needs;
    /* One of these three. `query` runs on a reader and `change` on the writer: each returns the result, a JSON
     * object. `run` runs on the loop, and must see to it that the request is finished. */
    json_t *(*query)(struct store *reader, const struct request *request);
    json_t *(*change)(struct store *writer, const struct request *request);
    void (*run)(struct request *request);
};

#define REGISTER_COMMAND(command) REGISTER(commands, command)

/* Adds to the result of another file's `query`, in the same transaction. */
struct command_section {
    const char *command;
    void (*add)(struct store *reader, const struct request *request, json_t *result);
};

#define REGISTER_COMMAND_SECTION(section) REGISTER(command_sections, section)

void dispatch(struct request *request, const json_t *message);

/* How many rows the caller wants: the argument "top", or INT64_MAX. */
int64_t request_top(const struct request *request);
/* Says in `result["omitted"][member]` how many rows were left out, if any. */
void note_omitted_rows(json_t *result, const char *member, int64_t count);
/* Cuts the array `result[member]` down to request_top, and notes the rest. */
void keep_top_rows(const struct request *request, json_t *result, const char *member);
/* The request's "target", with "since_ms" from its "since": a filter for store/snapshots.h. */
json_t *request_filter(const struct request *request);
