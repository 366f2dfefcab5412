/* The kinds of value in the configuration file. */
#pragma once

#include "base/error.h"

/* Reads `text`, which is not empty, into `field`. */
typedef bool value_reader(const char *text, void *field, struct error *error);

value_reader read_text_value, read_address_value; /* into a char *, which the caller frees */
value_reader read_size_value, read_duration_value, read_period_value, read_count_value; /* into an int64_t */
value_reader read_share_value, read_growth_value;                                       /* into a double */
value_reader read_switch_value;                                                         /* into a bool */
