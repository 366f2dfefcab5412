/* The end of any session is written to all the others. So each round starts and stops one that listens to nothing,
 * which forces no collection whatever is open. Before .NET 10 a session's end can force one, which holds up the other
 * ends and our next round alike: after a round that was not held up, whatever remains has a reader. */
#include "daemon/collect/sweep.h"

#include "base/clock.h"
#include "daemon/server.h"
#include "daemon/target/threads.h"

/* A session writes, and stops, within 100 ms. */
#define ROUND_MS 150
#define MOST_ROUNDS 6

/* From .NET 8 on, the diagnostics server's thread and each session's have this name. */
static bool shows_no_session(const struct target *target)
{
    return target->runtime_major >= 8 && threads_count(target->folder, ".NET EventPipe\n", ALL_THREADS) == 1;
}

static bool finish_round(struct sweep *sweep)
{
    struct session *session = *sweep->session;
    if (session->state == SESSION_OPEN)
        session_stop(session);
    if (session->state != SESSION_OVER)
        return false;
    session_free(session);
    *sweep->session = NULL;
    sweep->round_ms = monotonic_ms() - sweep->round_began_ms;
    return true;
}

bool sweep_advance(struct sweep *sweep, struct event *timer, bool gives_up)
{
    if (*sweep->session && !finish_round(sweep))
        return false;
    if (gives_up || (sweep->rounds > 1 && sweep->round_ms < ROUND_MS) || sweep->rounds == MOST_ROUNDS ||
        shows_no_session(sweep->target))
        return true;
    double left_ms = sweep->rounds ? sweep->round_began_ms + ROUND_MS - monotonic_ms() : 0;
    if (left_ms > 0) {
        timer_start(timer, left_ms);
        return false;
    }
    sweep->rounds++;
    sweep->round_began_ms = monotonic_ms();
    *sweep->session = session_start(sweep->target, &(struct session_request){.source = SOURCE_NOTHING, .buffer_mib = 1},
                                    sweep->changed, sweep->context);
    return false;
}
