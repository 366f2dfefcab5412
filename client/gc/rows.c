#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "client/gc/print.h"
#include "client/output.h"

#define COLLECTION_LINE "%9s %7s  %3s  %-10s  %9s  %9s  %9s  %9s  %s"
#define GENERATION_LINE "%19s%-12s %10s %10s %10s %10s %10s %10s\n"

static struct figure decimal_at(const json_t *object, const char *key, double scale, const char *unit)
{
    struct figure figure = {"?"};
    if (json_has(object, key))
        snprintf(figure.text, sizeof figure.text, "%.*f%s", scale == 1 ? 2 : 3, json_number_at(object, key) / scale,
                 unit);
    return figure;
}

void print_collection_heading(void)
{
    printf("\n" COLLECTION_LINE "\n", "SECONDS", "GC", "GEN", "KIND", "PAUSE", "BEFORE", "AFTER", "PROMOTED", "REASON");
}

static void print_generations(const char *prefix, const json_t *generations)
{
    size_t index;
    const json_t *generation;
    json_array_foreach(generations, index, generation) {
        char name[64];
        snprintf(name, sizeof name, "%s%s", prefix, json_string_or(generation, "name", ""));
        printf(GENERATION_LINE, "", name, size_at(generation, "bytes_before").text,
               size_at(generation, "free_bytes_before").text, size_at(generation, "reserved_bytes_before").text,
               size_at(generation, "bytes_after").text, size_at(generation, "free_bytes_after").text,
               size_at(generation, "reserved_bytes").text);
    }
}

static void print_details(const json_t *collection)
{
    const char *phase;
    json_t *value, *phases = json_object_get(collection, "phases_ms");
    printf("%19sms: suspend %s", "", decimal_at(collection, "suspend_ms", 1, "").text);
    json_object_foreach(phases, phase, value)
        printf(", %s %.2f", phase, json_number_value(value));
    const json_t *generations = json_object_get(collection, "generations");
    const char *reserved = json_has(json_array_get(generations, 0), "reserved_bytes") ? "reserved" : "";
    printf("\n" GENERATION_LINE, "", "", "before", "free", reserved, "after", "free", reserved);
    print_generations("", generations);
    size_t index;
    json_array_foreach(json_object_get(collection, "heaps"), index, value) {
        char prefix[64];
        snprintf(prefix, sizeof prefix, "heap %s ", number_at(value, "heap").text);
        print_generations(prefix, json_object_get(value, "generations"));
        if (json_has(value, "join_wait_ms"))
            printf("%19s%swaited %.2f ms for the others\n", "", prefix, json_number_at(value, "join_wait_ms"));
    }
}

void print_collection(const json_t *collection)
{
    printf(COLLECTION_LINE, decimal_at(collection, "time_ms", 1000, "").text, number_at(collection, "number").text,
           number_at(collection, "generation").text, json_string_or(collection, "kind", ""),
           decimal_at(collection, "pause_ms", 1, " ms").text, size_at(collection, "bytes_before").text,
           size_at(collection, "bytes_after").text, size_at(collection, "promoted_bytes").text,
           json_string_or(collection, "reason", ""));
    if (json_has(collection, "inside"))
        printf(", inside %s", number_at(collection, "inside").text);
    if (json_bool_at(collection, "ours"))
        printf(", ours: forced by a snapshot");
    puts(json_bool_at(collection, "complete") ? "" : ", partly recorded");
    if (json_has(collection, "generations"))
        print_details(collection);
}

void print_event(const json_t *event)
{
    static const char *const leading[] = {"time_ms", "thread", "event", "version"};
    printf("%12.3f ms  thread %-7s %s v%s", json_number_at(event, "time_ms"), number_at(event, "thread").text,
           json_string_or(event, "event", ""), number_at(event, "version").text);
    json_t *fields = json_copy((json_t *)event), *value;
    for (size_t i = 0; i < COUNT_OF(leading); i++)
        json_object_del(fields, leading[i]);
    const char *name;
    json_object_foreach(fields, name, value) {
        printf(" %s=", name);
        if (json_is_string(value))
            fputs(json_string_value(value), stdout);
        else
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_COMPACT);
    }
    putchar('\n');
    json_decref(fields);
}
