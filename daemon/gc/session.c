#include "daemon/gc/session.h"

#include <sys/param.h>

#include "base/units.h"

/* The target's memory, and taken only while we fall behind. */
#define SMALLEST_BUFFER (2 * MIB)
#define USUAL_BUFFER (16 * MIB)
#define VERBOSE_BUFFER (128 * MIB)
#define HEADROOM_A_BUFFER 4

bool recording_session(const struct target *target, const json_t *arguments, struct session_request *session,
                       struct error *error)
{
    bool detail = json_bool_at(arguments, "detail"), verbose = detail || json_bool_at(arguments, "allocations");
    int64_t headroom = process_read_headroom(&target->process).free_bytes;
    int64_t buffer = MIN(headroom / HEADROOM_A_BUFFER, verbose ? VERBOSE_BUFFER : USUAL_BUFFER);
    /* The settings come with the rundown, which before .NET 9 also lists every compiled method. */
    *session = (struct session_request){.keywords = KEYWORD_GC | (detail ? KEYWORD_SURVIVAL : 0),
                                        .buffer_mib = (uint32_t)(buffer / MIB),
                                        .verbose = verbose,
                                        .rundown = detail || target->runtime_major >= 9};
    return buffer >= SMALLEST_BUFFER ||
           fail_with(error, OUTCOME_REFUSED,
                     "it has only %s of headroom, and a recording needs %s; raise its memory limit",
                     format_size(headroom).text, format_size(HEADROOM_A_BUFFER * SMALLEST_BUFFER).text);
}
