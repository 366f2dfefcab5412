#pragma once

#include "daemon/target/target.h"

/* Logs why nothing was stored of `target`, tells the services, and saves it for `status`. `saved` may be NULL. */
void report_failed_collection(struct target *target, const struct error *error, double pause_ms, void (*saved)(void));
