/* Analyses each snapshot after it is stored, one at a time, and holds back the commands that have NEEDS_ANALYSIS.
 * A failure is stored and fails no request: a command that cannot do without calls analysis_require. */
#pragma once

#include "daemon/request.h"

/* Calls `proceed` once each of the request's snapshots has been tried, unless it has had to fail the request. */
void analyser_await(struct request *request, void (*proceed)(struct request *request));
