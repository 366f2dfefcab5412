#include "daemon/config/current.h"

#include <signal.h>

#include "daemon/log.h"
#include "daemon/server.h"

REGISTRY(config_observers, const struct config_observer);

struct config current_config;

static struct {
    const char *path;
    bool must_exist, is_rejected;
    struct error rejection;
    int64_t reloads;
} source;

bool config_load(const char *path, bool must_exist, struct error *error)
{
    source.path = path;
    source.must_exist = must_exist;
    return config_read(path, must_exist, &current_config, error);
}

static void on_hangup(evutil_socket_t signal_number, short what, void *context)
{
    (void)signal_number, (void)what, (void)context;
    if (server.is_stopping)
        return;
    struct config fresh;
    source.is_rejected = !config_read(source.path, source.must_exist, &fresh, &source.rejection);
    if (source.is_rejected) {
        log_event(LOG_ERR, "kept the old configuration: %s", source.rejection.message);
        return;
    }
    config_free(&current_config);
    current_config = fresh;
    source.reloads++;
    log_event(LOG_INFO, "reloaded %s: %zu rule%s", source.path, current_config.rules.count,
              current_config.rules.count == 1 ? "" : "s");
    REGISTRY_EACH(observer, config_observers)
        (*observer)->changed();
}

static bool reload_on_hangup(struct error *error)
{
    return evsignal_add(must(evsignal_new(server.loop, SIGHUP, on_hangup, NULL)), NULL) == 0 ||
           fail(error, "cannot handle SIGHUP");
}

static void add_config(struct caller caller, json_t *status)
{
    json_object_set_new(status, "config",
                        json_pack("{so sI so}", "file", json_text(source.path), "reloads", (json_int_t)source.reloads,
                                  "error",
                                  json_text(source.is_rejected && caller.is_admin ? source.rejection.message : NULL)));
}

static const struct service config_service = {.start = reload_on_hangup, .status = add_config};
REGISTER_SERVICE(config_service);
