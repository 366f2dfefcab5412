#include "daemon/collect/plan.h"

#include <math.h>
#include <sys/param.h>

#include "base/units.h"

/* A heap of small objects, as measured on a slow machine: what is assumed of memory that no snapshot has shown. */
#define USUAL_BYTES_AN_OBJECT 45.0
#define USUAL_MS_AN_OBJECT 110e-6
#define USUAL_REFERENCES_AN_OBJECT 1.5
/* A smaller snapshot is mostly the runtime's own objects, and says little of what will be added. */
#define FEWEST_TELLING_OBJECTS 200000
/* Growth is not trusted to be all large arrays just because the heap was. */
#define MOST_BYTES_AN_OBJECT 200.0

/* The events of one walk, with their framing, never pass this multiple of the live bytes. */
#define MOST_EVENT_BYTES_A_BYTE (1.85 * 1.1)
#define MODEST_BUFFER (256 * MIB)
#define LARGEST_BUFFER (1024 * MIB)
#define UNSEEN_TARGET_BUFFER (256 * MIB)
/* What piles up while the runtime's streaming thread sleeps for 100 ms and then catches up. */
#define STREAMING_BACKLOG (140 * MIB)
/* In a long walk it falls further behind, by this share of the events, until its passes are long enough to keep up. */
#define BACKLOG_GROWTH 0.15
#define LARGEST_BACKLOG (300 * MIB)
#define SMALLEST_BUFFER (4 * MIB)
/* Those of the sessions that are open beside the heap's. */
#define SIDE_BUFFERS (9 * MIB)
/* Usually two, but an app that allocates flat out on a loaded machine gets many, and they cannot be cut short. */
#define WALKS_OF_A_BUSY_NATIVE_AOT 16

#define WORKER_BASE (32 * MIB)
#define ANALYSIS_BYTES_AN_OBJECT 30
#define DISK_BASE (16 * MIB)
#define DISK_BYTES_AN_OBJECT 4

struct heap_estimate {
    double objects, references, walk_ms;
};

const char *recipe_name(enum recipe recipe)
{
    return recipe == RECIPE_SINGLE ? "single" : "streamed";
}

/* The earlier heap, and as much again as the process's memory has grown by. */
static struct heap_estimate extrapolate(const struct precedent *earlier, int64_t anonymous_bytes)
{
    struct heap_estimate heap = {(double)earlier->objects, (double)earlier->references, earlier->walk_ms};
    struct heap_estimate each = {1 / USUAL_BYTES_AN_OBJECT, USUAL_REFERENCES_AN_OBJECT, USUAL_MS_AN_OBJECT};
    if (earlier->objects >= FEWEST_TELLING_OBJECTS)
        each = (struct heap_estimate){fmax(heap.objects / (double)earlier->bytes, 1 / MOST_BYTES_AN_OBJECT),
                                      heap.references / heap.objects, heap.walk_ms / heap.objects};
    double added = (double)MAX(anonymous_bytes - earlier->anonymous_bytes, 0) * each.objects;
    /* A heap is never larger than the memory that holds it. */
    if (anonymous_bytes && anonymous_bytes < earlier->bytes && anonymous_bytes < earlier->anonymous_bytes)
        added = heap.objects * ((double)anonymous_bytes / (double)earlier->anonymous_bytes - 1);
    return (struct heap_estimate){heap.objects + added, fmax(heap.references + added * each.references, 0),
                                  fmax(heap.walk_ms + added * each.walk_ms, 0)};
}

/* The size follows the newest snapshot; the speed, which is noisy, is the median of the last three. */
static struct heap_estimate estimate_heap(const struct circumstances *given)
{
    struct heap_estimate heap =
        extrapolate(given->precedent_count ? given->precedents : &(struct precedent){0}, given->anonymous_bytes);
    double sum_ms = heap.walk_ms, least_ms = sum_ms, most_ms = sum_ms;
    int samples = 1;
    for (size_t i = 1; i < given->precedent_count; i++) {
        const struct precedent *earlier = &given->precedents[i];
        double scale = heap.objects / (double)MAX(earlier->objects, 1);
        if (scale > 0.5 && scale < 2) {
            sum_ms += earlier->walk_ms * scale;
            least_ms = fmin(least_ms, earlier->walk_ms * scale);
            most_ms = fmax(most_ms, earlier->walk_ms * scale);
            samples++;
        }
    }
    heap.walk_ms = samples == 3 ? fmax(sum_ms - least_ms - most_ms, 0) : sum_ms / samples;
    return heap;
}

/* Before .NET 10, ending a session that asked for a collection forces another, often with a second walk. */
static double pauses_a_walk(const struct circumstances *given, enum recipe recipe)
{
    if (given->walks_every_collection)
        return given->is_busy ? WALKS_OF_A_BUSY_NATIVE_AOT : 1;
    if (given->runtime_major >= 10)
        return 1;
    const struct precedent *last = given->precedents;
    if (given->precedent_count && last->recipe == recipe && last->walks <= 2 && last->walk_ms > 0)
        return fmin(fmax(last->pause_ms / last->walk_ms, 1), 2.5);
    return recipe == RECIPE_SINGLE && given->runtime_major >= 5 ? 1.5 : 2;
}

static enum recipe choose_recipe(const struct circumstances *given, int64_t largest_buffer)
{
    /* .NET 3.1 streams from one session, and has crashed when a trigger's socket closed without a stop. NativeAOT
     * gives no sign that a listener is streaming. */
    if (given->runtime_major < 5 || given->walks_every_collection)
        return RECIPE_SINGLE;
    bool is_sure_to_fit =
        given->anonymous_bytes && !given->is_busy &&
        (double)given->anonymous_bytes * MOST_EVENT_BYTES_A_BYTE <= (double)MIN(largest_buffer, MODEST_BUFFER);
    return given->runtime_major < 10 && is_sure_to_fit && !given->must_stream ? RECIPE_SINGLE : RECIPE_STREAMED;
}

static int64_t predict_extra_bytes(const struct circumstances *given, enum recipe recipe, int64_t event_bytes)
{
    if (given->walks_every_collection)
        return (int64_t)((double)event_bytes * pauses_a_walk(given, recipe));
    if (recipe == RECIPE_SINGLE && given->runtime_major >= 5)
        return event_bytes;
    return MIN(event_bytes, MIN(STREAMING_BACKLOG + (int64_t)(BACKLOG_GROWTH * (double)event_bytes), LARGEST_BACKLOG));
}

static bool check_target(const struct plan *plan, const struct circumstances *given, struct error *refusal)
{
    int64_t buffer_bytes = plan->buffer_mib * MIB;
    if (plan->extra_bytes > buffer_bytes && buffer_bytes + SIDE_BUFFERS + MIB < plan->headroom_bytes / 2 &&
        !given->force)
        return fail_with(
            refusal, OUTCOME_REFUSED,
            "its runtime would hold about %s of events, and may be given a buffer of only %s; try --force, "
            "which may lose the snapshot but not the service",
            format_size(plan->extra_bytes).text, format_size(buffer_bytes).text);
    if (buffer_bytes < SMALLEST_BUFFER || (plan->extra_bytes > buffer_bytes && !given->force))
        return fail_with(
            refusal, OUTCOME_REFUSED,
            "it would need about %s of extra memory, and only half of its headroom of %s may be used; "
            "%s%s",
            format_size(MAX(plan->extra_bytes, SMALLEST_BUFFER) + SIDE_BUFFERS).text,
            format_size(plan->headroom_bytes).text,
            given->headroom.limit_bytes ? "raise its memory limit" : "free some memory on the host",
            buffer_bytes < SMALLEST_BUFFER
                ? ""
                : ", or try --force, which keeps to that half and may lose the snapshot but not the service");
    if (plan->pause_ms > plan->max_pause_ms)
        return fail_with(refusal, OUTCOME_REFUSED,
                         "it would be paused for about %s, and the limit is %s; take it out of service first, or allow "
                         "it with --max-pause %.0fs or --force",
                         format_duration(plan->pause_ms).text, format_duration(plan->max_pause_ms).text,
                         ceil(plan->pause_ms * 1.5 / 1000));
    return true;
}

static bool check_ourselves(const struct plan *plan, const struct circumstances *given, struct error *refusal)
{
    int64_t memory_bytes = WORKER_BASE + (given->types_only ? 0 : plan->objects * ANALYSIS_BYTES_AN_OBJECT);
    const char *lighter = given->types_only ? "" : ", or keep totals and no graph with --types-only";
    if (memory_bytes > given->worker_allowance_bytes && !given->force)
        return fail_with(refusal, OUTCOME_REFUSED,
                         "gcdumpd would need about %s of memory and may take only %s; free some or run it outside the "
                         "service's memory limit%s",
                         format_size(memory_bytes).text, format_size(given->worker_allowance_bytes).text, lighter);
    if (plan->disk_bytes > given->free_disk_bytes && !given->force)
        return fail_with(refusal, OUTCOME_REFUSED,
                         "the snapshot would need about %s of disk and the store has %s free; make room%s",
                         format_size(plan->disk_bytes).text, format_size(given->free_disk_bytes).text, lighter);
    return true;
}

bool plan_collection(const struct circumstances *given, struct plan *plan, struct error *refusal)
{
    struct heap_estimate heap = estimate_heap(given);
    int64_t headroom = MAX(given->headroom.free_bytes - (given->headroom.shared_with_self ? WORKER_BASE : 0), 0);
    int64_t buffer_bytes =
        MIN(MAX(headroom / 2 - SIDE_BUFFERS, 0), given->is_limit_unknown ? UNSEEN_TARGET_BUFFER : LARGEST_BUFFER);
    enum recipe recipe = choose_recipe(given, buffer_bytes);
    if (recipe == RECIPE_SINGLE && given->runtime_major >= 5 && !given->walks_every_collection)
        buffer_bytes = MIN(buffer_bytes, MODEST_BUFFER);
    *plan = (struct plan){
        .recipe = recipe,
        .buffer_mib = (uint32_t)(buffer_bytes / MIB),
        .is_blind = !given->anonymous_bytes && !given->precedent_count,
        .objects = (int64_t)heap.objects,
        .walk_ms = heap.walk_ms,
        .pause_ms = heap.walk_ms * pauses_a_walk(given, recipe),
        .extra_bytes = predict_extra_bytes(given, recipe, (int64_t)(32 * heap.objects + 12 * heap.references)),
        .disk_bytes = DISK_BASE + (given->types_only ? 0 : (int64_t)heap.objects * DISK_BYTES_AN_OBJECT),
        .headroom_bytes = headroom,
        .is_busy = given->is_busy,
        .max_pause_ms = given->force ? INFINITY : given->max_pause_ms,
    };
    return check_target(plan, given, refusal) && check_ourselves(plan, given, refusal);
}
