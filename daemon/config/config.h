/* The configuration file: its values, and how it is read. */
#pragma once

#include <stdint.h>

#include "base/array.h"

#define CONFIG_FILE_NAME "gcdumpd.conf"
#define MOST_RULES 256

/* Durations are in milliseconds, and shares from 0 to 1. A trigger of 0 is off. */
struct rule {
    char *title;
    int line;
    char *name, *unit, *user, *container; /* each that is not NULL must match */
    int64_t every_ms;
    double growth, near_limit;
    int64_t warm_up_ms, cooldown_ms, jitter_ms, max_pause_ms;
    double pause_budget;
    bool types_only;
};

struct config {
    int64_t store_limit_bytes; /* 0 leaves it to the size of the file system */
    int64_t check_every_ms;
    char *metrics_address; /* "127.0.0.1:9464" or "[::1]:9464"; NULL if there is no endpoint */
    int64_t metrics_apps, metrics_types;
    ARRAY(struct rule) rules;
};

/* Each fills `config`, or leaves it empty and fails with "path:line: cause". */
bool config_parse(const char *path, const char *text, size_t size, struct config *config, struct error *error);
/* A file that is absent gives the defaults, unless it `must_exist`. */
bool config_read(const char *path, bool must_exist, struct config *config, struct error *error);
void config_free(struct config *config);
