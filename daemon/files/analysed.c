#include "daemon/files/analysed.h"

#include "daemon/leaks/analyser.h"
#include "daemon/offload.h"
#include "store/analyses.h"

struct wait {
    struct request *request;
    void (*proceed)(struct request *request);
};

static json_t *list_untried(struct store *reader, void *context)
{
    struct request *request = ((struct wait *)context)->request;
    for (sqlite3_stmt *row = store_query(reader,
                                         "SELECT id FROM snapshot s WHERE id > 0 AND" SQL_IS_UNTRIED
                                         " AND (NOT ?1 OR process = (SELECT process FROM snapshot WHERE id = ?1))",
                                         SQL_INT(request->snapshots.count ? request->snapshots.items[0] : 0));
         store_step(reader, row);)
        ARRAY_PUSH(&request->snapshots, sqlite3_column_int64(row, 0));
    return NULL;
}

static void on_listed(void *context, json_t *result, const struct error *error)
{
    struct wait wait = *(struct wait *)context;
    free(context);
    if (error)
        request_done(wait.request, result, error);
    else
        analyser_await(wait.request, wait.proceed);
}

void await_related_analyses(struct request *request, void (*proceed)(struct request *request))
{
    store_read(request->caller, list_untried, on_listed,
               xmemdup(&(struct wait){request, proceed}, sizeof(struct wait)));
}
