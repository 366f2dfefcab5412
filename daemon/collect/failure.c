#include "daemon/collect/failure.h"

#include "base/clock.h"
#include "daemon/log.h"
#include "daemon/offload.h"
#include "daemon/server.h"
#include "store/failures.h"

struct report {
    json_t *failure;
    void (*saved)(void);
};

static json_t *save_failure(struct store *writer, void *context)
{
    failure_record(writer, ((const struct report *)context)->failure);
    return NULL;
}

static void on_saved(void *context, json_t *result, const struct error *error)
{
    (void)result;
    struct report *report = context;
    if (error)
        log_event(LOG_ERR, "%s", error->message);
    if (report->saved)
        report->saved();
    json_decref(report->failure);
    free(report);
}

void report_failed_collection(struct target *target, const struct error *error, double pause_ms, void (*saved)(void))
{
    json_t *failure =
        json_pack("{sI sI si so sb sf so}", "uid", (json_int_t)target->process.uid, "time_ms", (json_int_t)wall_ms(),
                  "pid", target_pid(target), "process", json_text(target->process.name), "refused",
                  error->outcome == OUTCOME_REFUSED, "pause_ms", pause_ms, "message", json_text(error->message));
    log_event(LOG_WARNING, "%s", error->message);
    SERVICES_CALL(failed, target, failure);
    store_write(save_failure, on_saved, xmemdup(&(struct report){failure, saved}, sizeof(struct report)));
}
