/* The runtime describes each type once, until a session starts or stops while none has the Type keyword. So each
 * recipe opens with such a session, which gets us every name, and closes with one, which does so for the next tool. */
#include "daemon/collect/recipes.h"

#define KEYWORDS_WALK (KEYWORD_GC | KEYWORD_HEAP_DUMP | KEYWORD_TYPE | KEYWORD_TYPE_NAMES)

/* A session's own streaming thread starts only after the walk that it asks for, so another one listens. With the
 * thread keyword, the listener reports its streaming thread's birth, which proves that it runs. With the GC keyword,
 * a trigger that we leave behind by dying ends at the next collection. */
/* clang-format off */
#define STREAMED_STEPS(first_stopped, second_stopped) \
    {SWEEP, .session = SWEEPER}, \
    {START, FLUSH, .request = {KEYWORD_GC, .buffer_mib = 1}}, \
    {START, LISTENER, {KEYWORDS_WALK | KEYWORD_THREADS, .rundown = true}, .role = STREAM_HEAP}, \
    {.action = AWAIT_STREAMING}, \
    {.action = AWAIT_CALM}, \
    {START, TRIGGER, {KEYWORD_COLLECT | KEYWORD_GC, .buffer_mib = 8}, STREAM_TRIGGER, .is_last_stream = true}, \
    {STOP, .session = (first_stopped)}, \
    {STOP, .session = (second_stopped)}, \
    {STOP, .session = FLUSH}, \
    {.action = AWAIT_WORKER}, \
    {.action = END}
/* clang-format on */

/* Each stop takes 100 ms, and the snapshot needs only the listener's. Before .NET 10, stopping that one first would
 * force a third collection. */
static const struct step streamed[] = {STREAMED_STEPS(LISTENER, TRIGGER)};
static const struct step streamed_before_10[] = {STREAMED_STEPS(TRIGGER, LISTENER)};

/* No other session may be open when this one stops, or the collection that the stop forces is walked as well. */
static const struct step single[] = {
    {SWEEP, .session = SWEEPER},
    {START, FLUSH, {KEYWORD_GC, .buffer_mib = 1}, .role = STREAM_WATCH},
    {.action = AWAIT_CALM},
    {STOP, .session = FLUSH},
    {START, SINGLE, {.keywords = KEYWORDS_WALK | KEYWORD_COLLECT}, .role = STREAM_HEAP},
    {STOP, .session = SINGLE},
    {START, RUNDOWN, {KEYWORD_GC, .buffer_mib = 256, .rundown = true}, STREAM_RUNDOWN, .is_last_stream = true},
    {STOP, .session = RUNDOWN},
    {.action = AWAIT_WORKER},
    {.action = END},
};

const struct step *recipe_steps(enum recipe recipe, int runtime_major)
{
    return recipe == RECIPE_SINGLE ? single : runtime_major < 10 ? streamed_before_10 : streamed;
}
