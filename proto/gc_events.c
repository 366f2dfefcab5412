#include "proto/gc_events.h"

#include <assert.h>
#include <inttypes.h>
#include <stddef.h>
#include <sys/param.h>

#include "base/text.h"
#include "proto/gc_layouts.h"

#define DYNAMIC_EVENT_ID 39
#define SETTINGS_RUNDOWN_ID 10
#define COMMITTED_USAGE u"CommittedUsage"

static const uint8_t kinds_by_id[] = {
    [1] = GC_START,
    [2] = GC_END,
    [3] = GC_RESTART_END,
    [4] = GC_HEAP_STATS,
    [5] = GC_CREATE_SEGMENT,
    [6] = GC_FREE_SEGMENT,
    [7] = GC_RESTART_BEGIN,
    [8] = GC_SUSPEND_END,
    [9] = GC_SUSPEND_BEGIN,
    [10] = GC_ALLOCATION_TICK,
    [11] = GC_CREATE_THREAD,
    [12] = GC_TERMINATE_THREAD,
    [13] = GC_FINALIZERS_END,
    [14] = GC_FINALIZERS_BEGIN,
    [23] = GC_GENERATION_RANGE,
    [33] = GC_PINNED_OBJECT,
    [35] = GC_TRIGGERED,
    [202] = GC_MARK,
    [203] = GC_JOIN,
    [204] = GC_HEAP_HISTORY,
    [205] = GC_GLOBAL_HISTORY,
    [208] = GC_LOH_COMPACTION,
    [209] = GC_FIT_BUCKETS,
    [303] = GC_ALLOCATION_SAMPLE,
};

static enum gc_event_kind kind_of(const struct trace_event *event)
{
    if (event->provider != PROVIDER_RUNTIME)
        return event->provider == PROVIDER_RUNDOWN && event->id == SETTINGS_RUNDOWN_ID ? GC_SETTINGS : GC_NOT_AN_EVENT;
    if (event->id == DYNAMIC_EVENT_ID && cursor_starts_with(event->payload, COMMITTED_USAGE, sizeof COMMITTED_USAGE))
        return GC_COMMITTED_USAGE;
    return event->id < COUNT_OF(kinds_by_id) ? kinds_by_id[event->id] : GC_NOT_AN_EVENT;
}

static bool is_in_version(const struct gc_field *field, unsigned version)
{
    return version >= field->since && (!field->before || version < field->before);
}

static unsigned width_of(const struct gc_field *field, unsigned pointer_size)
{
    return field->type >= WIRE_POINTER ? pointer_size : 1U << field->type;
}

static unsigned padding_of(const struct gc_field *field, unsigned pointer_size)
{
    return field->type == WIRE_ALIGNED_POINTER ? pointer_size - 4 : 0;
}

/* One step of reading a version of an event on one pointer size. */
struct step {
    uint64_t mask; /* of the 8 bytes at `source`; 0 for the text, after which sources count from its end */
    uint16_t source, member;
};

/* What the table comes to for one kind, version and pointer size. It is worked out when it is first needed. */
struct plan {
    struct step steps[MOST_FIELDS];
    unsigned count;
    unsigned size; /* of the fields after the text, or of all if there is none */
};

struct plans {
    bool are_made;
    struct plan fields, record;
};

static struct plan make_plan(const struct gc_field *fields, unsigned version, unsigned pointer_size)
{
    struct plan plan = {0};
    for (const struct gc_field *field = fields; field && field->name; field++) {
        if (!is_in_version(field, version))
            continue;
        assert(plan.count < MOST_FIELDS);
        unsigned width = width_of(field, pointer_size);
        plan.size += padding_of(field, pointer_size);
        plan.steps[plan.count++] = (struct step){field->type == WIRE_TEXT ? 0 : UINT64_MAX >> (64 - 8 * width),
                                                 (uint16_t)plan.size, field->offset};
        plan.size = field->type == WIRE_TEXT ? 0 : plan.size + width;
    }
    return plan;
}

static const struct plans *plans_for(const struct gc_raw_event *raw)
{
    static struct plans all[GC_EVENT_KIND_COUNT][NEWEST_VERSION + 1][2];
    unsigned version = MIN(raw->version, NEWEST_VERSION);
    struct plans *plans = &all[raw->kind][version][raw->pointer_size == 8];
    if (!plans->are_made)
        *plans = (struct plans){true, make_plan(gc_layouts[raw->kind].fields, version, raw->pointer_size),
                                make_plan(gc_layouts[raw->kind].record_fields, version, raw->pointer_size)};
    return plans;
}

/* Up to 8 bytes, of those before `size`. */
static inline uint64_t load_within(const uint8_t *bytes, size_t size, size_t at)
{
    if (at + 8 <= size)
        return load_u64(bytes + at);
    if (size >= 8 && at < size)
        return load_u64(bytes + size - 8) >> 8 * (at + 8 - size);
    uint64_t value = 0;
    while (size > at)
        value = value << 8 | bytes[--size];
    return value;
}

/* Returns how many bytes the fields take, which is more than `size` if they are cut short. */
static inline size_t read_fields(const struct plan *plan, const uint8_t *bytes, size_t size, void *holder)
{
    size_t base = 0;
    for (const struct step *step = plan->steps, *end = step + plan->count; step < end; step++) {
        void *member = (char *)holder + step->member;
        size_t at = base + step->source;
        if (step->mask) {
            *(uint64_t *)member = load_within(bytes, size, at) & step->mask;
            continue;
        }
        for (base = at; base + 2 <= size && load_u16(bytes + base);)
            base += 2;
        if (at <= size)
            *(struct cursor *)member = cursor_over(bytes + at, base - at);
        base += 2;
    }
    return base + plan->size;
}

bool gc_event_decode(const struct gc_raw_event *raw, struct gc_event *event)
{
    const struct plans *plans = plans_for(raw);
    memset(&event->stats, 0xff, sizeof *event - offsetof(struct gc_event, stats));
    event->runtime_instance = GC_UNKNOWN;
    event->type_name = (struct cursor){0};
    event->record_count = 0;
    const uint8_t *bytes = raw->payload.next;
    size_t size = raw->payload.left;
    if (raw->kind == GC_COMMITTED_USAGE) {
        struct cursor named = raw->payload;
        cursor_take(&named, sizeof COMMITTED_USAGE);
        struct cursor data = cursor_slice(&named, cursor_u32(&named));
        bytes = data.next;
        size = data.left;
    }
    size_t used = read_fields(&plans->fields, bytes, size, event);
    if (used + event->record_count * plans->record.size > size || raw->version < gc_layouts[raw->kind].oldest_version)
        return false;
    event->records = event->record_count ? bytes + used : NULL;
    event->raw = *raw;
    return true;
}

bool gc_event_from_trace(const struct trace_event *source, struct gc_event *event)
{
    struct gc_raw_event raw = gc_raw_event_of(source, 0);
    return raw.kind && gc_event_decode(&raw, event);
}

struct gc_raw_event gc_raw_event_of(const struct trace_event *source, int64_t ns)
{
    return (struct gc_raw_event){.kind = kind_of(source),
                                 .version = (uint8_t)MIN(source->version, UINT8_MAX),
                                 .pointer_size = (uint8_t)source->trace->pointer_size,
                                 .thread = source->thread,
                                 .ns = ns,
                                 .payload = source->payload};
}

union gc_record gc_event_record(const struct gc_event *event, uint64_t index)
{
    union gc_record record = {0};
    const struct plan *plan = &plans_for(&event->raw)->record;
    read_fields(plan, event->records + index * plan->size, plan->size, &record);
    return record;
}

static json_t *number_json(const struct gc_field *field, const void *holder, unsigned pointer_size)
{
    uint64_t value = load_u64((const uint8_t *)holder + field->offset);
    switch (field->spelling) {
    case SPELL_SIGNED:
        return json_integer(width_of(field, pointer_size) == 4 ? (int32_t)value : (int64_t)value);
    case SPELL_ADDRESS:
        return json_sprintf("0x%" PRIx64, value);
    case SPELL_NAME:
        return gc_word_json(field->vocabulary, value);
    case SPELL_FLAGS:
        return gc_flags_json(field->vocabulary, value);
    case SPELL_MECHANISM:
        return gc_mechanism_json(field->vocabulary, value);
    default:
        return json_integer((json_int_t)value);
    }
}

/* A record of one field stands as that field's value. */
static json_t *records_json(const struct gc_event *event)
{
    const struct gc_field *fields = gc_layouts[event->raw.kind].record_fields;
    json_t *list = json_array();
    for (uint64_t i = 0; i < event->record_count; i++) {
        union gc_record record = gc_event_record(event, i);
        json_t *row = fields[1].name ? json_object() : number_json(fields, &record, event->raw.pointer_size);
        for (const struct gc_field *field = fields; fields[1].name && field->name; field++)
            json_object_set_new(row, field->name, number_json(field, &record, event->raw.pointer_size));
        json_array_append_new(list, row);
    }
    return list;
}

json_t *gc_event_json(const struct gc_event *event)
{
    const struct gc_raw_event *raw = &event->raw;
    json_t *json = json_pack("{sf sI ss si}", "time_ms", (double)raw->ns / 1e6, "thread", (json_int_t)raw->thread,
                             "event", gc_layouts[raw->kind].name, "version", raw->version);
    for (const struct gc_field *field = gc_layouts[raw->kind].fields; field->name; field++) {
        if (!is_in_version(field, raw->version))
            continue;
        if (field->type == WIRE_TEXT) {
            char *text = text_from_utf16(event->type_name);
            json_set_text(json, field->name, text);
            free(text);
        } else {
            json_object_set_new(json, field->name,
                                field->spelling == SPELL_LIST ? records_json(event)
                                                              : number_json(field, event, raw->pointer_size));
        }
    }
    return json;
}
