#include "heap/leak_patterns.h"

#include "base/text.h"
#include "heap/load_contexts.h"
#include "heap/type_roles.h"

/* A type this far above the site holds the whole application, and is not to blame. */
#define FARTHEST_CAUSE 4

const struct leak_pattern LOAD_CONTEXT_PATTERN = {
    "load-context",
    "Load contexts are not unloading. One stays until Unload is called and nothing outside it refers to its objects."};

static const struct leak_pattern
    FINALIZER = {"finalizer", "Objects wait for the finalizer thread. Look for a finalizer that blocks or is slow, and "
                              "call Dispose."},
    PINNED = {"pinned", "Pinned handles pile up. Look for a GCHandle or MemoryHandle that is never freed, or I/O that "
                        "never completes."},
    HANDLE = {"handle", "Strong handles pile up. Look for a GCHandle.Alloc without a Free."},
    STACK = {"stack", "Running threads hold this. Look for threads that never end, or a local of a long-lived loop."},
    THREAD_STATIC = {"thread-static", "This is a [ThreadStatic] field, which lasts as long as its thread. Clear it "
                                      "after use."},
    UNNAMED_STATIC = {"unnamed-static", "This is a [ThreadStatic] field or a static of a generic class, which the "
                                        "runtime does not name. Look for one of this type."},
    INTERNED = {"interned",
                "Interned strings are never freed. Look for String.Intern, or else a static array of a generic class."},
    WEAK_TABLE = {"weak-table", "A ConditionalWeakTable keeps each value while its key lives. Let go of the keys."},
    EVENT = {"event", "An event keeps its subscribers alive. Look for a += without a -=, or an OnChange whose "
                      "result is not disposed of."},
    TASK = {"task", "Async methods wait for something that never completes. Complete it, cancel it or give it a "
                    "timeout."},
    COLLECTION = {"collection", "A collection only grows. Remove entries when they are done with, or bound its size."};

/* Each is tried on the types around the site, in this order. */
static const struct {
    const char *type;
    int farthest; /* 0 where one such object that holds a growing collection is not to blame for it */
    struct leak_pattern pattern;
} BY_TYPE[] = {
    {"System.Threading.TimerQueueTimer",
     0,
     {"timer", "A scheduled timer keeps its callback alive. Dispose of each Timer, and cancel each Task.Delay."}},
    {"CallbackNode",
     0,
     {"cancellation", "A long-lived token, as of the host or the configuration, keeps its callbacks. Dispose of each "
                      "registration, ChangeToken.OnChange and linked source; an endless Task.Delay registers too."}},
    {"System.Threading.Channels.*",
     FARTHEST_CAUSE,
     {"channel", "A channel is written faster than it is read. Check its reader, or use a bounded channel."}},
    {"Microsoft.Extensions.Caching.Memory.CacheEntry",
     FARTHEST_CAUSE,
     {"memory-cache", "A MemoryCache only grows. Give its entries an expiry, or the cache a SizeLimit."}},
    {"Microsoft.Extensions.DependencyInjection.ServiceLookup.ServiceProviderEngineScope",
     2,
     {"service-scope", "A scope keeps the disposable services that it made. Resolve them from a short-lived scope."}},
    {"*AsyncLocalValueMap",
     1,
     {"async-local", "An AsyncLocal's value lasts as long as its flow of awaits. Restore it after use."}},
    {"LinkedSlot<*", 2, {"thread-local", "A ThreadLocal's value lasts as long as its thread. Clear it after use."}},
    {"System.Threading.ThreadPoolWorkQueue",
     FARTHEST_CAUSE,
     {"thread-pool", "Work is queued faster than the thread pool runs it. Look for blocked threads."}},
};

static const char *type_at(const struct routes *routes, const struct type_table *types, uint32_t route)
{
    return types->types.items[routes->items[route].type].name;
}

/* A nested type has no namespace, so the application may have one of the same name. */
static bool is_of_type(const struct routes *routes, const struct type_table *types, uint32_t route, const char *pattern)
{
    const char *name = type_at(routes, types, route);
    return type_role(types, routes->items[route].type) != ROLE_APPLICATION &&
           (strchr(pattern, '*') ? text_matches(pattern, name) : !strcmp(pattern, name));
}

/* Looks at the site, and the framework's types just above it. */
static bool lies_under(const struct routes *routes, const struct type_table *types, uint32_t site, const char *type,
                       int farthest)
{
    uint32_t at = site;
    for (int steps = 0; at && steps <= farthest; steps++, at = routes->items[at].parent) {
        if (at != site && type_is_familiar(types, routes->items[at].type))
            break;
        if (is_of_type(routes, types, at, type))
            return true;
    }
    return false;
}

/* A chain may be entered through one of its items, so that its links lie just below the site. */
static bool is_linked_by(const struct routes *routes, const struct type_table *types, uint32_t site, const char *type)
{
    for (uint32_t at = site + 1; routes->items[site].flags & ROUTE_REPEATS && at < routes->count; at++) {
        uint32_t parent = routes->items[at].parent;
        if ((parent == site || routes->items[parent].parent == site) &&
            2 * routes->items[at].count > routes->items[site].count && is_of_type(routes, types, at, type))
            return true;
    }
    return false;
}

static const struct leak_pattern *pattern_below(const struct routes *routes, const struct type_table *types,
                                                uint32_t site, uint32_t focus)
{
    for (uint32_t at = focus; at && at >= site; at = routes->items[at].parent) {
        const char *type = type_at(routes, types, at);
        if (!strcmp(type, LOADER_ALLOCATOR) || text_ends_with(type, "LoadContext"))
            return &LOAD_CONTEXT_PATTERN;
        if (routes->items[at].flags & ROUTE_WEAK_VALUE)
            return &WEAK_TABLE;
        if (type_is_async_box(types, routes->items[at].type))
            return &TASK;
    }
    return NULL;
}

/* For a site that a root refers to. One static holds one object, so many are copies of it, unless they are a chain. */
static const struct leak_pattern *pattern_of_root(const struct route *top)
{
    switch (top->root_kind) {
    case ROOT_STATIC:
        return top->count > 1 && !(top->flags & ROUTE_REPEATS) ? &LOAD_CONTEXT_PATTERN : NULL;
    case ROOT_PINNED:
        return &PINNED;
    case ROOT_HANDLE:
        return &HANDLE;
    default:
        return NULL;
    }
}

/* The runtime keeps the statics that it does not name in arrays of objects. */
static const struct leak_pattern *pattern_of_holder(const struct routes *routes, const struct type_table *types,
                                                    uint32_t site)
{
    uint32_t top = site;
    for (; routes->items[top].parent; top = routes->items[top].parent)
        if (top != site && type_is_familiar(types, routes->items[top].type))
            return NULL;
    bool is_array = !strcmp(type_at(routes, types, top), "System.Object[]");
    switch (routes->items[top].root_kind) {
    case ROOT_THREAD_STATIC:
        return &THREAD_STATIC;
    case ROOT_STACK:
        return is_array && routes->items[top].flags & ROUTE_REPEATS ? &THREAD_STATIC : &STACK;
    case ROOT_HANDLE:
    case ROOT_PINNED:
        if (is_array && routes->items[site].parent == top && !strcmp(type_at(routes, types, site), "System.String"))
            return &INTERNED;
        return is_array ? &UNNAMED_STATIC : NULL;
    default:
        return NULL;
    }
}

const struct leak_pattern *leak_pattern_of(const struct routes *routes, const struct type_table *types, uint32_t site,
                                           uint32_t focus)
{
    if (!site)
        return NULL;
    const struct route *at = &routes->items[site];
    if (at->root_kind == ROOT_FINALIZER_QUEUE)
        return &FINALIZER;
    for (size_t i = 0; i < COUNT_OF(BY_TYPE); i++)
        if (lies_under(routes, types, site, BY_TYPE[i].type, BY_TYPE[i].farthest) ||
            is_linked_by(routes, types, site, BY_TYPE[i].type))
            return &BY_TYPE[i].pattern;
    const struct leak_pattern *pattern = pattern_below(routes, types, site, focus);
    if (!pattern && at->flags & ROUTE_REPEATS && type_is_delegate(types, at->type))
        pattern = &EVENT;
    if (!pattern && !at->parent)
        pattern = pattern_of_root(at);
    if (!pattern)
        pattern = pattern_of_holder(routes, types, site);
    if (!pattern && (type_role(types, at->type) == ROLE_COLLECTION ||
                     (at->parent && type_role(types, routes->items[at->parent].type) <= ROLE_COLLECTION)))
        pattern = &COLLECTION;
    return pattern;
}
