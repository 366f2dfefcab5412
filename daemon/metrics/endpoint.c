/* GET /metrics. A scrape reads the store and never touches a target. Scrapes that overlap share one reading. */
#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>

#include "daemon/config/current.h"
#include "daemon/log.h"
#include "daemon/metrics/apps.h"
#include "daemon/metrics/page.h"
#include "daemon/offload.h"
#include "daemon/server.h"

#define IDLE_TIMEOUT_S 30
#define LONGEST_HEADERS 8192
#define LISTEN_BACKLOG 16

static struct evhttp *http;
static struct evhttp_bound_socket *bound;
static char *bound_address;

static ARRAY(struct evhttp_request *) scrapes;
static struct app_samples app_samples;
static struct {
    int64_t stored, failed, refused;
    double pause_ms;
} totals;

static void add_daemon_samples(json_t *page)
{
    page_add(page, "collections_total", "outcome=\"stored\"", (double)totals.stored);
    page_add(page, "collections_total", "outcome=\"failed\"", (double)totals.failed);
    page_add(page, "collections_total", "outcome=\"refused\"", (double)totals.refused);
    page_add(page, "pause_seconds_total", "", totals.pause_ms / 1000);

    json_t *status = json_pack("{s[]}", "jobs"), *row;
    SERVICES_CALL(status, CALLER_DAEMON, status);
    page_add(page, "store_bytes", "", json_number_at(status, "store_bytes"));
    page_add(page, "store_limit_bytes", "", json_number_at(status, "store_limit_bytes"));
    page_add(page, "config_valid", "", !json_has(json_object_get(status, "config"), "error"));
    size_t index;
    json_array_foreach(json_object_get(status, "rules"), index, row) {
        char *labels = labels_with("", "rule", json_string_or(row, "rule", ""));
        page_add(page, "rule_processes", labels, json_has(row, "pid"));
        page_add(page, "rule_failing_processes", labels, json_int_at(row, "failures") > 0);
        free(labels);
    }
    json_decref(status);
}

static void answer_scrapes(void *context, json_t *result, const struct error *error)
{
    (void)context, (void)result;
    struct buffer text = {0};
    if (error) {
        log_event(LOG_ERR, "cannot read the metrics: %s", error->message);
    } else {
        json_t *page = json_copy(app_samples.page);
        add_daemon_samples(page);
        page_render(page, &text);
        json_decref(page);
    }
    ARRAY_EACH(scrape, &scrapes) {
        evhttp_add_header(evhttp_request_get_output_headers(*scrape), "Content-Type",
                          "text/plain; version=0.0.4; charset=utf-8");
        if (text.count && evhttp_request_get_command(*scrape) == EVHTTP_REQ_GET)
            evbuffer_add(evhttp_request_get_output_buffer(*scrape), text.items, text.count);
        evhttp_send_reply(*scrape, error ? HTTP_INTERNAL : HTTP_OK, NULL, NULL);
    }
    ARRAY_FREE(&scrapes);
    ARRAY_FREE(&text);
}

static void on_scrape(struct evhttp_request *scrape, void *context)
{
    (void)context;
    if (server.is_stopping) {
        evhttp_send_error(scrape, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    ARRAY_PUSH(&scrapes, scrape);
    if (scrapes.count > 1)
        return;
    app_samples.most_apps = current_config.metrics_apps;
    app_samples.most_types = current_config.metrics_types;
    store_read(CALLER_DAEMON, app_samples_refresh, answer_scrapes, &app_samples);
}

/* The default page would repeat the path that was asked for. */
static void on_other_path(struct evhttp_request *request, void *context)
{
    (void)context;
    evhttp_send_error(request, HTTP_NOTFOUND, NULL);
}

static bool listen_on(const char *address, struct error *error)
{
    if (!http) {
        http = must(evhttp_new(server.loop));
        evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
        evhttp_set_timeout(http, IDLE_TIMEOUT_S);
        evhttp_set_max_headers_size(http, LONGEST_HEADERS);
        evhttp_set_max_body_size(http, 0);
        evhttp_set_cb(http, "/metrics", on_scrape, NULL);
        evhttp_set_gencb(http, on_other_path, NULL);
    }
    struct sockaddr_storage parsed;
    int size = sizeof parsed;
    evutil_parse_sockaddr_port(address, (struct sockaddr *)&parsed, &size);
    struct evconnlistener *listener = evconnlistener_new_bind(
        server.loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, LISTEN_BACKLOG,
        (struct sockaddr *)&parsed, size);
    if (!listener)
        return fail(error, "cannot serve metrics on %s: %m; change listen under [metrics]", address);
    bound = must(evhttp_bind_listener(http, listener));
    bound_address = xstrdup(address);
    return true;
}

static bool start_metrics(struct error *error)
{
    return !current_config.metrics_address || listen_on(current_config.metrics_address, error);
}

/* The old address is given up first, as the new one may share its port, and taken again if the new one fails. */
static void move_endpoint(void)
{
    const char *wanted = current_config.metrics_address;
    if (wanted && bound_address && !strcmp(wanted, bound_address))
        return;
    char *earlier = bound_address;
    bound_address = NULL;
    if (earlier)
        evhttp_del_accept_socket(http, bound);
    struct error error;
    if (!start_metrics(&error)) {
        log_event(LOG_ERR, "%s", error.message);
        if (earlier && !listen_on(earlier, &error))
            log_event(LOG_ERR, "%s", error.message);
    }
    free(earlier);
}

static const struct config_observer metrics_observer = {move_endpoint};
REGISTER_CONFIG_OBSERVER(metrics_observer);

/* A private daemon that is scraped stays. */
static bool is_serving(void)
{
    return bound_address && !server.is_stopping;
}

static void add_address(struct caller caller, json_t *status)
{
    (void)caller;
    if (bound_address)
        json_object_set_new(status, "metrics", json_sprintf("http://%s/metrics", bound_address));
}

static void count_pause(struct target *target, double pause_ms)
{
    (void)target;
    totals.pause_ms += pause_ms;
}

static void count_snapshot(int64_t snapshot, struct target *target)
{
    (void)snapshot;
    totals.stored += target != NULL;
}

static void count_failure(struct target *target, const json_t *failure)
{
    (void)target;
    ++*(json_bool_at(failure, "refused") ? &totals.refused : &totals.failed);
}

static const struct service metrics_service = {.start = start_metrics,
                                               .is_busy = is_serving,
                                               .status = add_address,
                                               .after_walk = count_pause,
                                               .published = count_snapshot,
                                               .failed = count_failure};
REGISTER_SERVICE(metrics_service);
