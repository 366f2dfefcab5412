#pragma once

#include "base/json.h"

/* "Server GC with 4 heaps, background collections on, ...", or nothing if the mode is unknown. */
void print_gc_settings(const json_t *settings);
