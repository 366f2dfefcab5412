#include "proto/gc_events.h"

#include <inttypes.h>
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
    if (event->id == DYNAMIC_EVENT_ID && event->payload.left >= sizeof COMMITTED_USAGE &&
        !memcmp(event->payload.next, COMMITTED_USAGE, sizeof COMMITTED_USAGE))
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

static uint64_t read_number(struct cursor *payload, const struct gc_field *field, unsigned pointer_size)
{
    cursor_take(payload, padding_of(field, pointer_size));
    switch (width_of(field, pointer_size)) {
    case 1:
        return cursor_u8(payload);
    case 2:
        return cursor_u16(payload);
    case 4:
        return cursor_u32(payload);
    default:
        return cursor_u64(payload);
    }
}

static void read_fields(const struct gc_field *fields, const struct gc_raw_event *raw, struct cursor *payload,
                        void *holder)
{
    for (const struct gc_field *field = fields; field->name; field++) {
        void *member = (char *)holder + field->offset;
        if (!is_in_version(field, raw->version))
            continue;
        if (field->type == WIRE_TEXT)
            *(struct cursor *)member = cursor_utf16z(payload);
        else
            *(uint64_t *)member = read_number(payload, field, raw->pointer_size);
    }
}

static uint64_t record_size(const struct gc_raw_event *raw)
{
    uint64_t size = 0;
    for (const struct gc_field *field = gc_layouts[raw->kind].record_fields; field && field->name; field++)
        size += padding_of(field, raw->pointer_size) + width_of(field, raw->pointer_size);
    return size;
}

bool gc_event_decode(const struct gc_raw_event *raw, struct gc_event *event)
{
    const struct gc_layout *layout = &gc_layouts[raw->kind];
    memset(event, 0xff, sizeof *event);
    event->raw = *raw;
    event->type_name = (struct cursor){0};
    event->record_count = 0;
    struct cursor payload = raw->payload;
    if (raw->kind == GC_COMMITTED_USAGE) {
        cursor_take(&payload, sizeof COMMITTED_USAGE);
        payload = cursor_slice(&payload, cursor_u32(&payload));
    }
    read_fields(layout->fields, raw, &payload, event);
    event->records = cursor_slice(&payload, event->record_count ? event->record_count * record_size(raw) : 0);
    return !payload.overrun && raw->version >= layout->oldest_version;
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
    struct cursor bytes = event->records;
    cursor_take(&bytes, index * (bytes.left / event->record_count));
    read_fields(gc_layouts[event->raw.kind].record_fields, &event->raw, &bytes, &record);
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
