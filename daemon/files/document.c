#include "daemon/files/document.h"

#include <inttypes.h>

#include "store/snapshots.h"
#include "store/types.h"

json_t *document_read(struct store *reader, int64_t id, unsigned parts)
{
    json_t *snapshot = snapshot_json(reader, id), *document = json_pack("{so?}", "snapshot", snapshot);
    if (!snapshot)
        store_fail(reader, "snapshot %" PRId64 " has just been removed", id);
    json_set_int(snapshot, "time_ms", store_integer(reader, "SELECT time_ms FROM snapshot WHERE id = ?", SQL_INT(id)));
    if (parts & DOCUMENT_TYPES)
        json_object_set_new(document, "types", types_report(reader, id, NULL, BY_BYTES, INT64_MAX));
    return document;
}
