/* Gathers what a plan needs, from /proc, the runtime, the store and the services, and makes it. */
#pragma once

#include "daemon/collect/plan.h"
#include "daemon/offload.h"
#include "daemon/target/target.h"

struct forecast {
    struct circumstances circumstances;
    struct plan plan;
};

/* `forecast` is borrowed. It is NULL if there is none, and comes with the error if that is a refusal. */
typedef void forecast_done(void *context, const struct forecast *forecast, const struct error *error);

/* Identifies the target and updates its vitals. `options` (daemon/collect/queue.h) is copied. `done` is never called
 * from inside this call. */
void forecast_start(struct target *target, const json_t *options, forecast_done *done, void *context);

/* As `collect --dry-run` shows it. */
json_t *forecast_json(const struct target *target, const struct forecast *forecast);
