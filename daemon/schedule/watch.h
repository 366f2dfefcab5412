/* A process that at least one rule matches: what was last seen of it, and what it has been put through. */
#pragma once

#include "daemon/schedule/survey.h"
#include "daemon/schedule/timing.h"

/* One rule's view of the process. */
struct binding {
    const struct rule *rule;
    enum trigger pressure;
    double pressure_since_ms;
};

struct watch {
    struct target *target; /* as a survey found it */
    ARRAY(struct binding) bindings;
    struct sample sample;
    struct observation seen;
    struct history history;
    char *last_failure;
    void (*on_loaded)(void);
    unsigned loads;    /* from the store, under way */
    bool has_history;  /* the first load has come */
    bool was_missed;   /* its socket could not be found the last time */
    bool is_collected; /* by anyone, at this moment */
};

/* Takes over `target`, and starts watch_refresh. */
struct watch *watch_new(struct target *target, void (*on_loaded)(void));
/* Not while it has `loads`. The store forgets a process that has exited. */
void watch_free(struct watch *watch);
bool watch_is_of(const struct watch *watch, const struct target *target);

/* Finds which rules of the current configuration match. */
void watch_bind(struct watch *watch);
void watch_observe(struct watch *watch, const struct sample *sample);
struct timing watch_timing(const struct watch *watch, const struct binding *binding);

/* Reads its newest snapshot from the store, and then calls `on_loaded`. */
void watch_refresh(struct watch *watch);
/* Notes a collection's pause, draws new jitter, and saves the history. */
void watch_charge(struct watch *watch, double pause_ms);

/* Makes the store forget the processes that ended while no daemon ran. */
void watches_forget_ended(void);

/* Its row of `status` for one rule. */
json_t *watch_status(const struct watch *watch, const struct binding *binding);
