#include "client/gc/settings.h"

#include <stdio.h>
#include <string.h>

#include "client/output.h"

void print_gc_settings(const json_t *settings)
{
    if (!json_has(settings, "mode"))
        return;
    if (!strcmp(json_string_or(settings, "mode", ""), "server"))
        printf("Server GC with %s heap%s", count_at(settings, "heaps").text,
               json_int_at(settings, "heaps") == 1 ? "" : "s");
    else
        printf("Workstation GC");
    if (json_has(settings, "concurrent"))
        printf(", background collections %s", json_bool_at(settings, "concurrent") ? "on" : "off");
    const char *latency = json_string_or(settings, "latency_mode", "batch");
    if (strcmp(latency, "batch") != 0 && strcmp(latency, "interactive") != 0)
        printf(", latency mode %s", latency);
    if (json_has(settings, "hard_limit_bytes"))
        printf(", heap limit %s", size_at(settings, "hard_limit_bytes").text);
    if (json_has(settings, "loh_threshold_bytes"))
        printf(", large objects from %s bytes", count_at(settings, "loh_threshold_bytes").text);
    putchar('\n');
}
