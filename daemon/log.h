/* One line an event, on standard error. Nothing in the arguments can break the line or steer a terminal. */
#pragma once

#include <syslog.h>

#include "base/error.h"

void log_event(int priority, const char *format, ...) PRINTF_LIKE(2, 3);
bool log_goes_to_journal(void);

/* Moves standard error to a file of bounded size in `folder`. */
void log_to_file(const char *folder);
