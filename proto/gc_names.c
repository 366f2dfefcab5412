#include "proto/gc_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MECHANISM_HAPPENED 0x80000000U
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const *const vocabularies[] = {
    [WORDS_GENERATION] = WORDS("gen0", "gen1", "gen2", "loh", "poh"),
    [WORDS_REASON] =
        WORDS("small_allocation", "induced", "low_memory", "empty", "large_allocation", "out_of_small_space",
              "out_of_large_space", "induced_not_forced", "stress", "low_memory_blocking", "induced_compacting",
              "host_low_memory", "provisional_full", "host_low_memory_blocking", "background_tuning_small",
              "background_tuning_large", "background_stepping", "induced_aggressive"),
    [WORDS_COLLECTION_KIND] = WORDS("blocking", "background", "foreground"),
    [WORDS_SUSPENSION] = WORDS("other", "gc", "app_domain_shutdown", "code_pitching", "shutdown", "debugger",
                               "gc_preparation", "debugger_sweep"),
    [WORDS_SEGMENT] = WORDS("small", "large", "read_only", "pinned"),
    [WORDS_ALLOCATION] = WORDS("small", "large", "pinned"),
    [WORDS_ROOT] = WORDS("stack", "finalizer_queue", "handles", "older_generations", "sized_references", "overflow",
                         "dependent_handles", "newly_finalizable", "stolen_work", "background_roots"),
    [WORDS_JOIN_EDGE] = WORDS("start", "end"),
    [WORDS_JOIN_KIND] = WORDS("last", "join", "restart", "first", "follower"),
    [WORDS_LATENCY_MODE] = WORDS("batch", "interactive", "low_latency", "sustained_low_latency", "no_gc_region"),
    [WORDS_BUCKET] = WORDS("largest_free_list_items", "plugs_in_condemned"),
    [WORDS_PHASE] = WORDS("mark_sized_references", "mark_roots", "short_weak", "scan_finalization", "long_weak", "plan",
                          "relocate", "compact"),
    [WORDS_MECHANISM] = WORDS("concurrent", "compacting", "promotion", "demotion", "card_bundles", "elevation"),
    [WORDS_CONDITION] = WORDS("induced_full", "expand_full", "high_memory", "very_high_memory", "low_ephemeral_space",
                              "low_card_efficiency", "ephemeral_fragmented", "gen2_fragmented",
                              "gen2_fragmented_ephemeral", "gen2_fragmented_high_memory",
                              "gen2_fragmented_very_high_memory", "gen1_then_gen2", "before_out_of_memory",
                              "gen2_too_small", "induced_not_forced", "before_background", "gen2_budget_almost_spent"),
    [WORDS_COMPACTION] = WORDS("low_ephemeral_space", "fragmented", "no_gaps", "loh_forced", "before_out_of_memory",
                               "induced", "gen0_fragmented", "high_memory", "fragmented_high_memory",
                               "fragmented_very_high_memory", "no_gc_region", "aggressive"),
    [WORDS_EXPANSION] =
        WORDS("reuse", "reuse_best_fit", "new_segment_promoting", "new_segment", "no_memory", "next_full_collection"),
    [WORDS_SETTING] = WORDS("concurrent", "large_pages", "frozen_segments", "hard_limit_configured", "no_affinity"),
};

struct figure gc_word(enum gc_vocabulary vocabulary, uint64_t value)
{
    const char *const *word = vocabularies[vocabulary];
    for (uint64_t left = value; left && *word; left--)
        word++;
    struct figure spelled;
    if (*word)
        memcpy(spelled.text, *word, strlen(*word) + 1);
    else
        snprintf(spelled.text, sizeof spelled.text, "unknown_%" PRIu64, value);
    return spelled;
}

json_t *gc_word_json(enum gc_vocabulary vocabulary, uint64_t value)
{
    return json_string_nocheck(gc_word(vocabulary, value).text);
}

json_t *gc_flags_json(enum gc_vocabulary vocabulary, uint64_t flags)
{
    json_t *words = json_array();
    for (; flags; flags &= flags - 1)
        json_array_append_new(words, gc_word_json(vocabulary, (uint64_t)__builtin_ctzll(flags)));
    return words;
}

json_t *gc_mechanism_json(enum gc_vocabulary vocabulary, uint64_t mechanism)
{
    uint32_t reasons = (uint32_t)mechanism & ~MECHANISM_HAPPENED;
    return mechanism & MECHANISM_HAPPENED && reasons ? gc_word_json(vocabulary, 31U - (unsigned)__builtin_clz(reasons))
                                                     : json_null();
}

bool gc_reason_is_induced(uint64_t reason)
{
    enum {
        NOT_FORCED = 7,
        COMPACTING = 10,
        AGGRESSIVE = 17
    };
    return reason == REASON_INDUCED || reason == NOT_FORCED || reason == COMPACTING || reason == AGGRESSIVE;
}
