#include "daemon/worker/gc/settings.h"

#include <sys/param.h>

#include "daemon/worker/gc/collection_json.h"

void gc_settings_add_collection(struct gc_settings *settings, const struct gc_collection *collection)
{
    if (!collection->global.raw.kind)
        return;
    settings->has_collection = true;
    settings->server |= collection->server;
    settings->has_background |= collection->kind == KIND_BACKGROUND;
    settings->most_heaps = MAX(settings->most_heaps, collection->global.global.heaps);
    settings->last_global = collection->global;
}

static uint64_t latency_mode(const struct gc_settings *settings)
{
    return settings->has_collection ? settings->last_global.global.latency_mode : GC_UNKNOWN;
}

/* The latency mode is batch exactly when background collections are off, however that came about. */
static json_t *concurrent_json(const struct gc_settings *settings)
{
    if (settings->has_background)
        return json_true();
    if (latency_mode(settings) <= LATENCY_INTERACTIVE)
        return json_boolean(latency_mode(settings) == LATENCY_INTERACTIVE);
    return settings->rundown.raw.kind ? json_boolean(settings->rundown.settings.flags & SETTING_CONCURRENT)
                                      : json_null();
}

/* The runtime gives 0 for what is not set. */
static json_t *setting_json(uint64_t value)
{
    return gc_figure_json(value ? value : GC_UNKNOWN);
}

json_t *gc_settings_json(const struct gc_settings *settings)
{
    const struct gc_event *rundown = &settings->rundown;
    uint64_t latency = latency_mode(settings);
    /* clang-format off */
    return json_pack("{ss? so so so so so so so so so so}",
        "mode", !settings->has_collection ? NULL : settings->server ? "server" : "workstation",
        "heaps", setting_json(settings->most_heaps),
        "concurrent", concurrent_json(settings),
        "latency_mode", latency == GC_UNKNOWN ? json_null() : gc_word_json(WORDS_LATENCY_MODE, latency),
        "hard_limit_bytes", setting_json(rundown->settings.hard_limit),
        "loh_threshold_bytes", setting_json(rundown->settings.loh_threshold),
        "physical_memory_bytes", setting_json(rundown->settings.physical_memory),
        "gen0_min_budget_bytes", setting_json(rundown->settings.gen0_min_budget),
        "gen0_max_budget_bytes", setting_json(rundown->settings.gen0_max_budget),
        "high_memory_percent", setting_json(rundown->settings.high_memory_percent),
        "flags", rundown->raw.kind ? gc_flags_json(WORDS_SETTING, rundown->settings.flags) : json_null());
    /* clang-format on */
}
