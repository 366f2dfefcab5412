#include "daemon/assemblies/type_spelling.h"

#include <sys/mman.h>

#include "daemon/workers.h"
#include "store/assemblies.h"
#include "store/snapshots.h"

struct spelling {
    int64_t snapshot;
    uid_t owner;
    const struct mapped_files *files;
    task_done *done;
    void *context;

    uint64_t native_base;
    struct descriptors inputs;
    struct buffer names;
    char *unread;
};

static void finish(void *context, json_t *result, const struct error *error)
{
    struct spelling *spelling = context;
    spelling->done(spelling->context, result, error);
    descriptors_close(&spelling->inputs);
    ARRAY_FREE(&spelling->names);
    free(spelling->unread);
    free(spelling);
}

static json_t *save_names(struct store *writer, void *context)
{
    const struct spelling *spelling = context;
    struct cursor names = cursor_over(spelling->names.items, spelling->names.count);
    if (spelling->native_base)
        assemblies_save_native_names(writer, spelling->snapshot, spelling->native_base, names, spelling->unread);
    else
        assemblies_save_spellings(writer, spelling->snapshot, names);
    return NULL;
}

static void on_names(void *context, const json_t *event, struct cursor data)
{
    (void)event;
    struct spelling *spelling = context;
    spelling->names.count = 0;
    buffer_put(&spelling->names, data.next, data.left);
}

static void on_spelled(void *context, json_t *result, const struct error *error)
{
    struct spelling *spelling = context;
    if (error && !spelling->native_base) {
        finish(spelling, result, error);
        return;
    }
    spelling->unread = error ? xstrdup(error->message) : NULL;
    store_write(save_names, finish, spelling);
}

static void start_worker(void *context, json_t *result, const struct error *error)
{
    struct spelling *spelling = context;
    if (error)
        on_spelled(spelling, result, error);
    else
        worker_start(spelling->native_base ? "spell-native-types" : "spell-types",
                     json_pack("{sI}", "base", (json_int_t)spelling->native_base), (struct cursor){0},
                     &spelling->inputs,
                     (struct worker_handler){.event = on_names, .done = on_spelled, .context = spelling});
}

static bool open_program(void *context, struct error *error)
{
    struct spelling *spelling = context;
    const char *path = "";
    ARRAY_EACH(file, &spelling->files->files)
        if (file->start == spelling->native_base)
            path = file->path;
    int program = mapped_files_open(spelling->files, path, error);
    if (program < 0)
        return false;
    ARRAY_PUSH(&spelling->inputs, program);
    int debug_file = mapped_files_open_beside(spelling->files, path, ".dbg", spelling->owner);
    if (debug_file >= 0)
        ARRAY_PUSH(&spelling->inputs, debug_file);
    return true;
}

static json_t *load_unspelled_types(struct store *reader, void *context)
{
    struct spelling *spelling = context;
    if (!assemblies_have_unspelled_types(reader, spelling->snapshot))
        return NULL;
    spelling->native_base = assemblies_native_base(reader, spelling->snapshot);
    ARRAY_PUSH(&spelling->inputs, memfd_create("types", MFD_CLOEXEC));
    snapshot_write_types(reader, spelling->snapshot, spelling->inputs.items[0]);
    return NULL;
}

static void on_types_loaded(void *context, json_t *result, const struct error *error)
{
    struct spelling *spelling = context;
    if (error || !spelling->inputs.count)
        finish(spelling, result, error);
    else if (spelling->native_base)
        run_blocking(open_program, start_worker, spelling);
    else
        start_worker(spelling, NULL, NULL);
}

void type_spelling_start(int64_t snapshot, uid_t owner, const struct mapped_files *files, task_done *done,
                         void *context)
{
    struct spelling spelling = {.snapshot = snapshot, .owner = owner, .files = files, .done = done, .context = context};
    store_read(CALLER_DAEMON, load_unspelled_types, on_types_loaded, xmemdup(&spelling, sizeof spelling));
}
