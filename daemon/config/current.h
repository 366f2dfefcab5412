/* The configuration in force, which SIGHUP replaces. It belongs to the loop. */
#pragma once

#include "base/registry.h"
#include "daemon/config/config.h"

extern struct config current_config;

/* Reads it for the first time, before the services start. `path` must last. */
bool config_load(const char *path, bool must_exist, struct error *error);

/* Called after each reload. The earlier rules have been freed by then. */
struct config_observer {
    void (*changed)(void);
};

#define REGISTER_CONFIG_OBSERVER(observer) REGISTER(config_observers, observer)
