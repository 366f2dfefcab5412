#include "daemon/metrics/page.h"

#include "base/text.h"

#define PREFIX "gcdumpd_"

static const struct family {
    const char *name, *help;
} families[] = {
    {"heap_bytes", "Live managed bytes in the app's latest snapshot."},
    {"heap_objects", "Live objects in the app's latest snapshot."},
    {"resident_bytes", "Resident memory at the app's latest snapshot."},
    {"memory_limit_bytes", "The memory limit at the app's latest snapshot."},
    {"snapshot_timestamp_seconds", "When the app's latest snapshot was taken."},
    {"snapshot_pause_seconds", "How long the app's latest snapshot paused it."},
    {"type_bytes", "Bytes of each of the largest types in the app's latest snapshot."},
    {"type_objects", "Objects of each of the largest types in the app's latest snapshot."},
    {"leak_verdict", "1 for the present verdict of gcdump-cli leaks."},
    {"leak_bytes_per_second", "Growth of each of the leading leak suspects."},
    {"leak_retained_bytes", "What each of the leading leak suspects holds."},
    {"leak_time_to_limit_seconds", "Time from the latest snapshot until the leak reaches the memory limit."},
    {"apps_omitted", "Apps with recent snapshots that are left out, beyond the configured number."},
    {"collections_total", "Collections since the daemon started, by outcome."},
    {"pause_seconds_total", "Pauses that collections have caused since the daemon started."},
    {"rule_processes", "Processes that the rule matches."},
    {"rule_failing_processes", "Processes of the rule whose last collection failed or was refused."},
    {"config_valid", "0 if the last reload of the configuration was rejected."},
    {"store_bytes", "Size of the store."},
    {"store_limit_bytes", "The size to which the store is pruned."},
    {"store_snapshots", "Snapshots in the store."},
};

char *labels_with(const char *earlier, const char *name, const char *value)
{
    char *printable = text_printable(value);
    size_t length = strnlen(printable, LONGEST_LABEL_VALUE);
    while ((printable[length] & 0xc0) == 0x80)
        length--;
    struct buffer labels = {0};
    buffer_printf(&labels, "%s%s%s=\"", earlier, *earlier ? "," : "", name);
    for (size_t i = 0; i < length; i++)
        buffer_printf(&labels, "%s%c", strchr("\\\"", printable[i]) ? "\\" : "", printable[i]);
    buffer_printf(&labels, "\"");
    free(printable);
    return buffer_take_string(&labels);
}

void page_add(json_t *page, const char *family, const char *labels, double value)
{
    if (!json_has(page, family))
        json_object_set_new(page, family, json_object());
    json_t *series = json_object_get(page, family);
    json_object_set_new(series, labels, json_real(json_number_at(series, labels) + value));
}

void page_render(const json_t *page, struct buffer *text)
{
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        json_t *series = json_object_get(page, family->name), *value;
        if (series)
            buffer_printf(text, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", family->name, family->help,
                          family->name, text_ends_with(family->name, "_total") ? "counter" : "gauge");
        const char *labels;
        json_object_foreach(series, labels, value)
            buffer_printf(text, PREFIX "%s%s%s%s %.15g\n", family->name, *labels ? "{" : "", labels, *labels ? "}" : "",
                          json_number_value(value));
    }
}
