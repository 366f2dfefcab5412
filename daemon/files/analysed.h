#pragma once

#include "daemon/request.h"

/* Calls `proceed` once the analysis has been tried of every snapshot of the same process as the request's, or of all
 * the caller's if it has none; or fails the request. Those that it waited for are added to the request's snapshots. */
void await_related_analyses(struct request *request, void (*proceed)(struct request *request));
