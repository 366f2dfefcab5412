#include "daemon/worker/gc/rows.h"

#include "daemon/worker/job.h"

void rows_add(struct rows *rows, json_t *row)
{
    char *text = must(json_dumps(row, JSON_COMPACT | JSON_REAL_PRECISION(15)));
    buffer_put(&rows->lines, text, strlen(text));
    buffer_put_u8(&rows->lines, '\n');
    rows->count++;
    free(text);
    json_decref(row);
}

bool rows_send(struct rows *rows)
{
    if (!rows->count)
        return false;
    job_send(json_pack("{ss sI}", "rows", rows->name, "count", (json_int_t)rows->count), rows->lines.items,
             rows->lines.count);
    rows->count = rows->lines.count = 0;
    return true;
}
