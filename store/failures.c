#include "store/failures.h"

#define FAILURES_KEPT "50"

void failure_record(struct store *store, const json_t *failure)
{
    store_run(store,
              "INSERT INTO failure (uid, time_ms, pid, process, refused, pause_ms, message)"
              " VALUES (:uid, :time_ms, :pid, :process, :refused, :pause_ms, :message)",
              SQL_NAMED(failure));
    store_run(store,
              "DELETE FROM failure WHERE id IN"
              " (SELECT id FROM failure WHERE uid = :uid ORDER BY id DESC LIMIT -1 OFFSET " FAILURES_KEPT ")",
              SQL_NAMED(failure));
}

json_t *failures_list(struct store *store)
{
    return store_rows(store,
                      "SELECT" SQL_TIME "AS time, pid, process, refused AS \"refused:bool\","
                      " round(pause_ms, 3) AS pause_ms, message FROM failure ORDER BY id DESC LIMIT " FAILURES_KEPT);
}
