#include <stdio.h>

#include "client/gc/print.h"
#include "client/gc/settings.h"
#include "client/output.h"

static struct figure collections_at(const json_t *summary, const char *key)
{
    return count_at(json_object_get(summary, key), "collections");
}

static void print_totals(const json_t *summary)
{
    printf("Collections  %s in %s: %s of gen0, %s of gen1, %s of gen2 (%s in the background)\n",
           count_at(summary, "collections").text, duration_at(summary, "duration_ms").text,
           collections_at(summary, "gen0").text, collections_at(summary, "gen1").text,
           collections_at(summary, "gen2").text, collections_at(summary, "background").text);
    if (json_int_at(summary, "pauses"))
        printf("Paused       %s, %.1f%% of the time\nPauses       median %.2f ms, 90%% %.2f ms, 99%% %.2f ms, longest "
               "%.2f ms\n",
               duration_at(summary, "pause_ms").text, json_number_at(summary, "paused_percent"),
               json_number_at(summary, "pause_p50_ms"), json_number_at(summary, "pause_p90_ms"),
               json_number_at(summary, "pause_p99_ms"), json_number_at(summary, "pause_max_ms"));
    const json_t *ours = json_object_get(summary, "ours");
    if (json_int_at(ours, "collections"))
        printf("Ours         %s forced by snapshots, which paused for %s more\n", count_at(ours, "collections").text,
               duration_at(ours, "pause_ms").text);
    if (json_has(summary, "allocated_bytes_per_second"))
        printf("Allocated    %s a second: %s in the %s between collections\n",
               size_at(summary, "allocated_bytes_per_second").text, size_at(summary, "allocated_bytes").text,
               duration_at(summary, "allocated_in_ms").text);
}

static void print_generations(const json_t *generations)
{
    if (json_array_size(generations))
        puts("\nAfter the last collection:");
    struct libscols_table *table = TABLE("GENERATION", ">SIZE", ">FREE", "?>RESERVED");
    size_t index;
    const json_t *generation;
    json_array_foreach(generations, index, generation)
        TABLE_ROW(table, json_string_at(generation, "name"), size_at(generation, "bytes_after").text,
                  size_at(generation, "free_bytes_after").text, size_at(generation, "reserved_bytes").text);
    table_print(table);
}

static void print_allocations(const json_t *result)
{
    const json_t *rows = json_object_get(result, "allocations"), *row;
    if (!json_is_array(rows))
        return;
    if (json_array_size(rows) || json_has(json_object_get(result, "omitted"), "allocations"))
        puts("\nAllocations, sampled about every 100 KiB:");
    else
        puts("\nNo allocation was sampled. They are recorded only with --allocations, or at the verbose level.");
    struct libscols_table *table = TABLE(">BYTES", "?>AS LARGE OBJECTS", ">SAMPLES", "TYPE");
    size_t index;
    json_array_foreach(rows, index, row)
        TABLE_ROW(table, size_at(row, "bytes").text,
                  json_int_at(row, "large_bytes") ? size_at(row, "large_bytes").text : NULL,
                  count_at(row, "samples").text, json_string_at(row, "name"));
    table_print(table);
    print_omitted(result, "allocations");
}

static void print_pins(const json_t *result)
{
    const json_t *rows = json_object_get(result, "pinned_types"), *row;
    if (json_array_size(rows))
        puts("\nPinned objects, counted once for each collection that met them:");
    struct libscols_table *table = TABLE(">BYTES", ">PINS", "TYPE");
    size_t index;
    json_array_foreach(rows, index, row)
        TABLE_ROW(table, size_at(row, "bytes").text, count_at(row, "pins").text, json_string_at(row, "name"));
    table_print(table);
    print_omitted(result, "pinned_types");
}

static void print_shortfalls(const json_t *result)
{
    const json_t *summary = json_object_get(result, "summary"), *recording = json_object_get(result, "recording"), *gap;
    const json_t *trace = json_object_get(result, "trace");
    size_t index;
    json_array_foreach(json_object_get(result, "gaps"), index, gap)
        printf("Gap: the recording stood aside for a snapshot from %.3f s to %.3f s.\n",
               json_number_at(gap, "from_ms") / 1000, json_number_at(gap, "to_ms") / 1000);
    if (json_int_at(summary, "lost_events"))
        printf("Events that the runtime dropped, so the totals are too low: %s\n",
               count_at(summary, "lost_events").text);
    if (json_int_at(summary, "unreadable_events"))
        printf("Events that could not be decoded: %s\n", count_at(summary, "unreadable_events").text);
    if (json_int_at(summary, "unrecorded_collections"))
        printf("Collections that ran and were not recorded: %s\n", count_at(summary, "unrecorded_collections").text);
    if (json_has(recording, "ended_by"))
        printf("The recording ended early: %s.\n", json_string_at(recording, "ended_by"));
    else if (json_bool_at(recording, "running"))
        puts("The recording is still running.");
    if (json_bool_at(summary, "cut"))
        puts("The stream of events was cut off, so its last collections may be missing.");
    if (json_int_at(trace, "events_of_other_processes"))
        printf("This is pid %s. Events of other processes, which -p PID selects: %s\n", number_at(trace, "pid").text,
               count_at(trace, "events_of_other_processes").text);
}

void print_gc_summary(const json_t *result)
{
    const json_t *summary = json_object_get(result, "summary"), *finding;
    putchar('\n');
    print_gc_settings(json_object_get(result, "settings"));
    if (json_int_at(summary, "collections"))
        print_totals(summary);
    else
        printf("No collection %s %s.\n", json_has(result, "trace") ? "is in this trace of" : "was seen in",
               duration_at(summary, "duration_ms").text);
    print_shortfalls(result);
    print_generations(json_object_get(result, "generations"));
    print_allocations(result);
    print_pins(result);
    size_t index;
    json_array_foreach(json_object_get(result, "findings"), index, finding)
        printf("%s- %s\n", index ? "" : "\n", json_string_or(finding, "text", ""));
}

void print_recordings(const json_t *result)
{
    struct libscols_table *table = TABLE(">ID", "TIME", ">LENGTH", ">COLLECTIONS", ">PID", "PROCESS", "?NOTE");
    size_t index;
    const json_t *row;
    json_array_foreach(json_object_get(result, "recordings"), index, row)
        TABLE_ROW(table, number_at(row, "id").text, time_at(row, "time").text, duration_at(row, "duration_ms").text,
                  count_at(row, "collections").text, number_at(row, "pid").text, json_string_at(row, "process"),
                  json_bool_at(row, "running") ? "running" : json_string_at(row, "ended_by"));
    table_print(table);
    if (!index)
        printf("There are no such recordings in %s.\n", json_string_or(result, "store", ""));
}
