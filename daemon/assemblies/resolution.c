/* Modules that have no assembly yet go through these steps in batches: list them, open their files, recognise those
 * that were read before, have a worker read the rest, and save. Then the types are spelled. */
#include "daemon/assemblies/resolution.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "daemon/assemblies/type_spelling.h"
#include "daemon/workers.h"
#include "store/assemblies.h"

#define MODULES_A_BATCH 256

struct resolution {
    int64_t snapshot;
    struct target *target;
    struct mapped_files files;
    bool has_fresh_files;
    task_done *done;
    void *context;

    struct module_readings batch;
    int64_t last_module;
    size_t next_reading; /* where to look for the one that the worker's next event is about */
};

static void finish(void *context, json_t *result, const struct error *error)
{
    struct resolution *resolution = context;
    resolution->done(resolution->context, result, error);
    target_release(resolution->target);
    mapped_files_free(&resolution->files);
    module_readings_free(&resolution->batch);
    free(resolution);
}

static task_done start_batch;

static json_t *save_batch(struct store *writer, void *context)
{
    const struct resolution *resolution = context;
    assemblies_save(writer, resolution->snapshot, resolution->target->process.uid, &resolution->batch);
    return NULL;
}

static bool is_for_worker(const struct module_reading *reading)
{
    return reading->stamp && !reading->assembly;
}

static struct module_reading *next_reading(struct resolution *resolution)
{
    while (resolution->next_reading < resolution->batch.count) {
        struct module_reading *reading = &resolution->batch.items[resolution->next_reading++];
        if (is_for_worker(reading))
            return reading;
    }
    return NULL;
}

static void on_digest(void *resolution, const json_t *event, struct cursor data)
{
    struct module_reading *reading = next_reading(resolution);
    if (reading && data.left)
        buffer_put(&reading->digest, data.next, data.left);
    else if (reading)
        reading->unread = xstrdup(json_string_or(event, "unread", ""));
}

/* What a worker read before it failed is kept. */
static void on_read(void *resolution, json_t *result, const struct error *error)
{
    (void)result;
    for (struct module_reading *reading; error && (reading = next_reading(resolution));)
        reading->unread = xstrdup(error->message);
    store_write(save_batch, start_batch, resolution);
}

static json_t *recognise_batch(struct store *reader, void *context)
{
    struct resolution *resolution = context;
    assemblies_recognise(reader, resolution->target->process.uid, &resolution->batch);
    return NULL;
}

static void on_recognised(void *context, json_t *result, const struct error *error)
{
    struct resolution *resolution = context;
    if (error) {
        finish(resolution, result, error);
        return;
    }
    struct descriptors files = {0};
    struct buffer build_ids = {0};
    ARRAY_EACH(reading, &resolution->batch) {
        if (!is_for_worker(reading))
            continue;
        ARRAY_PUSH(&files, reading->fd);
        reading->fd = -1;
        buffer_put(&build_ids, reading->build_id, BUILD_ID_SIZE);
    }
    resolution->next_reading = 0;
    if (files.count)
        worker_start("read-assemblies", NULL, cursor_over(build_ids.items, build_ids.count), &files,
                     (struct worker_handler){.event = on_digest, .done = on_read, .context = resolution});
    else
        on_read(resolution, NULL, NULL);
    ARRAY_FREE(&build_ids);
}

static bool open_module(struct resolution *resolution, struct module_reading *reading, struct error *error)
{
    if (reading->flags & MODULE_IS_DYNAMIC)
        return fail(error, "it was generated at run time");
    if (*reading->path != '/')
        return fail(error, "it has no file of its own");
    if (!resolution->has_fresh_files)
        mapped_files_update(&resolution->files, resolution->target->folder);
    resolution->has_fresh_files = true;
    struct stat status;
    if ((reading->fd = mapped_files_open(&resolution->files, reading->path, error)) < 0)
        return false;
    if (fstat(reading->fd, &status) < 0)
        return fail(error, "it cannot be examined: %m");
    /* A file that is overwritten keeps its inode. The worker tells by the build id, where there is one. */
    int64_t changed_ms = status.st_ctim.tv_sec * 1000 + status.st_ctim.tv_nsec / 1000000;
    if (!build_id_is_known(reading->build_id) && changed_ms > resolution->target->process.started_ms)
        return fail(error, "it has no build id, and was changed after the process started");
    reading->stamp = xasprintf("%ju:%ju:%jd:%jd.%09ld", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                               (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return true;
}

static bool open_batch(void *context, struct error *error)
{
    struct resolution *resolution = context;
    ARRAY_EACH(reading, &resolution->batch)
        if (!open_module(resolution, reading, error))
            reading->unread = xstrdup(error->message);
    return true;
}

static void on_opened(void *resolution, json_t *result, const struct error *error)
{
    (void)result, (void)error;
    store_read(CALLER_DAEMON, recognise_batch, on_recognised, resolution);
}

static json_t *list_batch(struct store *reader, void *context)
{
    struct resolution *resolution = context;
    assemblies_list_missing(reader, resolution->snapshot, resolution->last_module, MODULES_A_BATCH, &resolution->batch);
    return NULL;
}

static void on_listed(void *context, json_t *result, const struct error *error)
{
    struct resolution *resolution = context;
    if (error) {
        finish(resolution, result, error);
    } else if (resolution->batch.count) {
        resolution->last_module = resolution->batch.items[resolution->batch.count - 1].module;
        run_blocking(open_batch, on_opened, resolution);
    } else {
        type_spelling_start(resolution->snapshot, resolution->target->process.uid, &resolution->files, finish,
                            resolution);
    }
}

static void start_batch(void *context, json_t *result, const struct error *error)
{
    struct resolution *resolution = context;
    module_readings_free(&resolution->batch);
    if (error)
        finish(resolution, result, error);
    else
        store_read(CALLER_DAEMON, list_batch, on_listed, resolution);
}

void resolution_start(int64_t snapshot, struct target *target, struct mapped_files files, task_done *done,
                      void *context)
{
    struct resolution *resolution = xmalloc(sizeof *resolution);
    *resolution = (struct resolution){
        .snapshot = snapshot, .target = target_retain(target), .files = files, .done = done, .context = context};
    start_batch(resolution, NULL, NULL);
}
