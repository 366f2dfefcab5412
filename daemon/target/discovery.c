#include "daemon/target/discovery.h"

#include "daemon/offload.h"
#include "daemon/target/identify.h"
#include "daemon/target/named_port.h"

/* A listing does not wait long for one runtime. */
#define LISTING_DEADLINE_MS 1000

struct search {
    struct scan scan;
    struct port *port;
    bool asks_runtimes;
    unsigned unanswered;
    scan_done *done;
    void *context;
};

static void end_search(struct search *search, const struct error *error)
{
    search->done(search->context, &search->scan, error);
    scan_free(&search->scan);
    port_release(search->port);
    free(search);
}

static void on_answered(void *context, json_t *result, const struct error *error)
{
    (void)result, (void)error;
    struct search *search = context;
    if (!--search->unanswered)
        end_search(search, NULL);
}

static void on_scanned(void *context, json_t *result, const struct error *error)
{
    (void)result;
    struct search *search = context;
    ARRAY_EACH(found, &search->scan.targets) {
        struct target *target = *found;
        if (target->socket_file < 0)
            target->port = port_retain(search->port);
        if (!error && search->asks_runtimes && !target->process.runtime && !target->process.vitals.is_stopped) {
            search->unanswered++;
            target_identify(target, LISTING_DEADLINE_MS, on_answered, search);
        }
    }
    if (!search->unanswered)
        end_search(search, error);
}

static void start_search(struct search description)
{
    struct search *search = xmemdup(&description, sizeof *search);
    search->scan.only_dialers = port_retain(search->port) != port_of_daemon();
    port_list_dialers(search->port, &search->scan.dialers);
    run_blocking(scan_run, on_scanned, search);
}

void targets_scan(struct caller caller, const json_t *query, struct port *port, scan_done *done, void *context)
{
    start_search(
        (struct search){{caller, .query = json_deep_copy(query)}, .port = port, .done = done, .context = context});
}

void targets_list(struct caller caller, scan_done *done, void *context)
{
    start_search((struct search){
        {.caller = caller}, .port = port_of_daemon(), .asks_runtimes = true, .done = done, .context = context});
}

struct lookup {
    struct request *request;
    const json_t *query;
    targets_found *found;
};

static bool fail_as_ambiguous(const struct targets *targets, struct error *error)
{
    error_set(error, OUTCOME_USAGE, "%zu processes match; give a pid, or --all-matching:", targets->count);
    ARRAY_EACH(target, targets)
        error_set(error, OUTCOME_USAGE, "%s%s %s", error->message, target == targets->items ? "" : ",",
                  target_title(*target).text);
    return false;
}

static bool fail_as_missing(const json_t *query, const struct targets *others, struct error *error)
{
    const char *name = json_string_at(query, "name");
    ARRAY_EACH(other, others)
        if (name && (*other)->process.name && strcasestr((*other)->process.name, name))
            return fail(error, "no such process: no .NET process has the name '%s'; did you mean %s?", name,
                        target_title(*other).text);
    if (json_has(query, "pid"))
        return fail(error, "no such process: pid %lld; gcdump-cli ps lists the .NET processes",
                    (long long)json_int_at(query, "pid"));
    const char *kind = json_has(query, "name") ? "name" : json_has(query, "unit") ? "unit" : "container";
    return fail(error, "no such process: no .NET process has the %s '%s'; gcdump-cli ps lists them", kind,
                json_string_or(query, kind, ""));
}

static void conclude(void *context, struct scan *scan, const struct error *scan_error)
{
    struct lookup lookup = *(struct lookup *)context;
    free(context);
    struct request *request = lookup.request;
    ARRAY_EACH(target, &scan->targets)
        if (process_matches(&(*target)->process, lookup.query))
            ARRAY_PUSH(&request->targets, target_retain(*target));
    struct error error;
    bool is_settled = true;
    if (request->targets.count > 1 && !json_bool_at(request->arguments, "all_matching"))
        is_settled = fail_as_ambiguous(&request->targets, &error);
    else if (!request->targets.count && scan->query && scan->nearest_miss)
        is_settled = fail(&error, "cannot attach to %s", scan->why.message);
    else if (!request->targets.count)
        is_settled = fail_as_missing(lookup.query, &scan->targets, &error);
    lookup.found(request, scan_error ? scan_error : is_settled ? NULL : &error);
}

/* A renamed single-file app, or one that we cannot see, has an entry assembly that only its runtime knows. */
static void on_first_scan(void *context, struct scan *scan, const struct error *error)
{
    const struct lookup *lookup = context;
    if (!error && !scan->targets.count && !scan->nearest_miss && json_has(lookup->query, "name"))
        targets_list(lookup->request->caller, conclude, context);
    else
        conclude(context, scan, error);
}

void targets_find_for(struct request *request, targets_found *found)
{
    const json_t *query = json_object_get(request->arguments, "target");
    if (json_has(query, "port")) {
        target_find_behind_port(request, found);
    } else if (json_has(query, "pid") || json_string_at(query, "name") || json_string_at(query, "unit") ||
               json_string_at(query, "container")) {
        struct lookup *lookup = xmemdup(&(struct lookup){request, query, found}, sizeof *lookup);
        targets_scan(request->caller, query, port_of_daemon(), on_first_scan, lookup);
    } else {
        struct error error;
        error_set(&error, OUTCOME_USAGE, "name a process, by pid or name; gcdump-cli ps lists them");
        found(request, &error);
    }
}
