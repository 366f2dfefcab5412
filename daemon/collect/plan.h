/* Predicts what a collection will cost its target, picks a recipe, and refuses what would hurt. It causes no GC. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "daemon/target/headroom.h"

#define DEFAULT_MAX_PAUSE_MS 10000
#define MOST_PRECEDENTS 3

enum recipe {
    RECIPE_STREAMED, /* a listener that is already draining, then a trigger */
    RECIPE_SINGLE,   /* one session, which from .NET 5 on holds the whole dump until the walk is over */
};

/* An earlier snapshot of the same process. */
struct precedent {
    enum recipe recipe;
    int64_t objects, references, bytes, anonymous_bytes;
    int walks;
    double walk_ms, pause_ms;
};

struct circumstances {
    int runtime_major;
    bool is_busy;
    bool walks_every_collection; /* as NativeAOT does, for as long as a session asks for walks */
    int64_t anonymous_bytes;     /* 0 if unknown */
    struct headroom headroom;
    bool is_limit_unknown;                        /* its cgroup is out of sight, so the headroom is only the host's */
    struct precedent precedents[MOST_PRECEDENTS]; /* newest first */
    size_t precedent_count;
    int64_t worker_allowance_bytes, free_disk_bytes;

    double max_pause_ms;
    bool force, types_only, must_stream;
};

struct plan {
    enum recipe recipe;
    uint32_t buffer_mib;
    bool is_blind;                   /* nothing is known of the heap's size */
    int64_t objects;                 /* predicted, as are the next four */
    double walk_ms, pause_ms;        /* of one walk, and of all */
    int64_t extra_bytes, disk_bytes; /* in the target, and in the store */
    int64_t headroom_bytes;
    bool is_busy;
    double max_pause_ms; /* infinite with --force */
};

/* Fills `plan` in any case. Fails with OUTCOME_REFUSED, the figures and the way forward. */
bool plan_collection(const struct circumstances *circumstances, struct plan *plan, struct error *refusal);

const char *recipe_name(enum recipe recipe);
