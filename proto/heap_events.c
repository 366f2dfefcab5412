#include "proto/heap_events.h"

#include "base/text.h"

#define EVENT_MODULE_LOAD 152
#define RUNDOWN_MODULE 154

enum wire_root_flag {
    PINS = 1,
    IS_WEAK = 2,
};

static bool is_whole(const struct trace_event *event, const struct cursor *payload, struct error *error)
{
    return !payload->overrun || fail(error, "the runtime's event %u is shorter than its content", event->id);
}

bool read_bulk(const struct trace_event *event, struct bulk *bulk, struct error *error)
{
    struct cursor payload = event->payload;
    unsigned pointer = bulk->pointer_size = event->trace->pointer_size;
    bulk->stride = event->id == EVENT_BULK_NODE   ? pointer + 24
                   : event->id == EVENT_BULK_EDGE ? pointer + 4
                   : event->id == EVENT_BULK_ROOT ? 2 * pointer + 5
                                                  : 3 * pointer;
    bulk->index = cursor_u32(&payload);
    bulk->count = cursor_u32(&payload);
    cursor_u16(&payload); /* runtime instance */
    bulk->entries = cursor_take(&payload, (uint64_t)bulk->count * bulk->stride);
    return is_whole(event, &payload, error);
}

struct bulk_root bulk_root(const struct bulk *bulk, uint32_t i)
{
    static const enum root_kind kinds[] = {ROOT_STACK, ROOT_FINALIZER_QUEUE, ROOT_HANDLE};
    const uint8_t *entry = bulk->entries + (size_t)i * bulk->stride, *rest = entry + bulk->pointer_size;
    enum root_kind kind = *rest < COUNT_OF(kinds) ? kinds[*rest] : ROOT_OTHER;
    uint32_t flags = load_u32(rest + 1);
    return (struct bulk_root){.address = load_pointer(entry, bulk->pointer_size),
                              .id = load_pointer(rest + 5, bulk->pointer_size),
                              .kind = kind == ROOT_HANDLE && flags & PINS ? ROOT_PINNED : kind,
                              .weak = flags & IS_WEAK};
}

void bulk_dependent(const struct bulk *bulk, uint32_t i, uint64_t *key, uint64_t *value)
{
    const uint8_t *entry = bulk->entries + (size_t)i * bulk->stride;
    *key = load_pointer(entry, bulk->pointer_size);
    *value = load_pointer(entry + bulk->pointer_size, bulk->pointer_size);
}

bool read_named_roots(const struct trace_event *event, root_sink *add, void *context, struct error *error)
{
    struct cursor payload = event->payload;
    bool statics = event->id == EVENT_BULK_STATIC;
    uint32_t count = cursor_u32(&payload);
    cursor_take(&payload, statics ? 10 : 2); /* app domain, runtime instance */
    for (; count && !payload.overrun; count--) {
        struct bulk_root root = {.id = cursor_u64(&payload)};
        root.address = cursor_u64(&payload);
        cursor_take(&payload, statics ? 8 : 24); /* type, and a wrapper's interface and counts */
        bool flagged = cursor_u32(&payload) & 1;
        root.kind = !statics ? ROOT_HANDLE : flagged ? ROOT_THREAD_STATIC : ROOT_STATIC;
        root.weak = !statics && !flagged;
        char *name = statics ? text_from_utf16(cursor_utf16z(&payload)) : NULL;
        add(context, root, name);
        free(name);
    }
    return is_whole(event, &payload, error);
}

static bool read_types(const struct trace_event *event, struct type_table *table, struct error *error)
{
    struct cursor payload = event->payload;
    uint32_t count = cursor_u32(&payload);
    cursor_u16(&payload);
    for (; count; count--) {
        struct heap_type type = {.runtime_id = cursor_u64(&payload)};
        uint64_t module_id = cursor_u64(&payload);
        type.token = cursor_u32(&payload);
        type.flags = cursor_u32(&payload);
        type.element_type = cursor_u8(&payload);
        struct cursor name = cursor_utf16z(&payload);
        type.argument_count = cursor_u32(&payload);
        struct cursor arguments = cursor_slice(&payload, type.argument_count * (uint64_t)sizeof(uint64_t));
        if (payload.overrun)
            break;
        uint32_t known = index_map_get(&table->types_by_id, type.runtime_id);
        if (!name.left && known != NO_INDEX && *table->types.items[known].runtime_name)
            continue;
        type.runtime_name = text_from_utf16(name);
        type.arguments = xmemdup(arguments.next, arguments.left);
        type_table_put(table, &type, module_id ? type_table_intern_module(table, module_id) : NO_INDEX);
        free(type.runtime_name);
        free(type.arguments);
    }
    return is_whole(event, &payload, error);
}

static bool read_module(const struct trace_event *event, struct type_table *table, struct error *error)
{
    struct cursor payload = event->payload;
    struct heap_module module = {.runtime_id = cursor_u64(&payload)};
    cursor_u64(&payload); /* assembly */
    module.flags = cursor_u32(&payload);
    cursor_u32(&payload);
    module.path = text_from_utf16(cursor_utf16z(&payload));
    if (event->version >= 2) {
        cursor_utf16z(&payload); /* native path */
        cursor_u16(&payload);
        const uint8_t *build_id = cursor_take(&payload, BUILD_ID_SIZE);
        if (build_id)
            memcpy(module.build_id, build_id, BUILD_ID_SIZE);
    }
    if (event->provider == PROVIDER_RUNDOWN)
        module.load_order = ++table->modules_listed;
    type_table_describe_module(table, &module);
    free(module.path);
    return is_whole(event, &payload, error);
}

bool read_type_event(const struct trace_event *event, struct type_table *table, struct error *error)
{
    if (table->types.count > MOST_TYPES)
        return fail(error, "the heap is past the limit of %u types", MOST_TYPES);
    if (event->provider == PROVIDER_RUNTIME && event->id == EVENT_BULK_TYPE)
        return read_types(event, table, error);
    if ((event->provider == PROVIDER_RUNTIME && event->id == EVENT_MODULE_LOAD) ||
        (event->provider == PROVIDER_RUNDOWN && event->id == RUNDOWN_MODULE))
        return read_module(event, table, error);
    return true;
}
