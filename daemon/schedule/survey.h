/* One look at /proc for the rules: which matching .NET processes are new, and the memory of those already watched.
 * It talks to no process. A process is examined when it first appears, and then ever more rarely, in case it becomes
 * another program. So an idle host costs a listing of /proc, and one small file for each watched process. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/target/target.h"

struct sample {
    const struct target *target; /* only its folder and pid are read */
    bool wants_headroom;
    struct vitals vitals;
    struct headroom headroom;
    /* A limit takes a dozen files to read, so it is read again only once it is old or the memory has moved. */
    double headroom_read_ms;
    int64_t headroom_rss_bytes;
};

struct sighting {
    pid_t pid;
    ino_t inode; /* of /proc/PID, which a reused pid does not keep */
    double next_look_ms;
};

struct survey {
    /* Given. */
    json_t *queries; /* an array (daemon/target/scan.h), of which one must match */
    bool only_own_user;
    ARRAY(struct sample) samples; /* brought up to date */

    /* Found. They have a folder, names, vitals and a headroom, but cannot be talked to. */
    struct targets newcomers;

    /* Kept from run to run. Empty it to have every process examined again. */
    ARRAY(struct sighting) sightings;
};

/* A blocking_task (daemon/offload.h) whose context is the survey. */
bool survey_run(void *survey, struct error *error);

/* The query that a rule's processes match. */
json_t *rule_query(const struct rule *rule);
