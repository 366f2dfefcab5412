#include "daemon/gc/session.h"

#include <sys/param.h>

#include "base/units.h"

/* The target's memory, and taken only while we fall behind. */
#define SMALLEST_BUFFER (2 * MIB)
#define USUAL_BUFFER (16 * MIB)
#define VERBOSE_BUFFER (128 * MIB)
#define HEADROOM_A_BUFFER 4

/* Each event is written inside a pause. The first few are never decoded: survivors' ranges and finalized objects. The
 * rest are more than half of a collection's events, and only --detail and --events show them: segments, pins, marks
 * and fit buckets. Joins (203) must stay: at each collection the runtime takes their being on as the sign of a verbose
 * session, and otherwise stops sampling allocations. */
static const uint32_t unwanted_events[] = {21, 22, 29, 5, 6, 33, 202, 209};
#define NEVER_DECODED 3

bool recording_session(const struct target *target, const json_t *arguments, struct session_request *session,
                       struct error *error)
{
    bool detail = json_bool_at(arguments, "detail"), verbose = detail || json_bool_at(arguments, "allocations");
    int64_t headroom = process_read_headroom(&target->process).free_bytes;
    int64_t buffer = MIN(headroom / HEADROOM_A_BUFFER, verbose ? VERBOSE_BUFFER : USUAL_BUFFER);
    /* The settings come with the rundown, which before .NET 9 also lists every compiled method. */
    *session = (struct session_request){
        .keywords = KEYWORD_GC | (detail ? KEYWORD_SURVIVAL : 0),
        .buffer_mib = (uint32_t)(buffer / MIB),
        .verbose = verbose,
        .unwanted = unwanted_events,
        .unwanted_count = detail || json_bool_at(arguments, "events") ? NEVER_DECODED : COUNT_OF(unwanted_events),
        .rundown = detail || target->runtime_major >= 9};
    return buffer >= SMALLEST_BUFFER ||
           fail_with(error, OUTCOME_REFUSED,
                     "it has only %s of headroom, and a recording needs %s; raise its memory limit",
                     format_size(headroom).text, format_size(HEADROOM_A_BUFFER * SMALLEST_BUFFER).text);
}
