#pragma once

#include "heap/analysis.h"

/* Fills the holders' `sharers`. `kept` gives, for each holder of the whole tree, its index among them or NO_INDEX. */
void sharers_find(struct analysis *analysis, const uint32_t *kept);
