#include "daemon/ingest.h"

#include "daemon/server.h"
#include "store/snapshots.h"

/* Each commit syncs, which takes processor time from the target while it is sending. */
#define LEAST_BATCH (512U << 10)

/* What one transaction writes. */
struct batch {
    bool discards_earlier;
    struct buffer chunks; /* as an image */
};

/* One write is under way at a time, so a slow disk gets fewer and larger ones. */
struct ingest {
    enum {
        RECEIVING,
        PUBLISHING,
        ABANDONING
    } goal;
    json_t *process, *facts;
    bool transient, is_writing, has_failed;
    struct error error;
    struct batch waiting, writing;
    struct buffer types;
    int64_t id, written_id; /* 0 until the pending row is committed; the writer's own copy */
    struct target *target;
    task_done *done;
    void *context;
};

struct ingest *ingest_new(json_t *process, bool transient)
{
    return xmemdup(&(struct ingest){.process = process, .transient = transient}, sizeof(struct ingest));
}

static void free_ingest(struct ingest *ingest)
{
    json_decref(ingest->process);
    json_decref(ingest->facts);
    ARRAY_FREE(&ingest->waiting.chunks);
    ARRAY_FREE(&ingest->writing.chunks);
    ARRAY_FREE(&ingest->types);
    target_release(ingest->target);
    free(ingest);
}

static json_t *write_batch(struct store *store, void *context)
{
    struct ingest *ingest = context;
    store_defer_checkpoints(store); /* they too would compete with the target, and hold up the answer */
    int64_t id = ingest->written_id =
        ingest->id ? ingest->id : snapshot_begin(store, ingest->process, ingest->transient);
    if (ingest->writing.discards_earlier)
        snapshot_drop_chunks(store, id);
    for (struct cursor image = cursor_over(ingest->writing.chunks.items, ingest->writing.chunks.count); image.left;) {
        enum chunk_kind kind = cursor_u32(&image);
        snapshot_add_chunk(store, id, kind, cursor_slice(&image, cursor_u32(&image)));
    }
    return NULL;
}

static json_t *write_last_batch(struct store *store, void *context)
{
    struct ingest *ingest = context;
    write_batch(store, ingest);
    struct type_table types = {0};
    struct error error;
    if (type_table_decode(cursor_over(ingest->types.items, ingest->types.count), &types, &error))
        snapshot_publish(store, ingest->written_id, ingest->facts, &types);
    else
        store_fail(store, "%s", error.message);
    type_table_free(&types);
    SERVICES_CALL(save, store, ingest->written_id, ingest->facts);
    return snapshot_json(store, ingest->written_id);
}

static json_t *delete_pending(struct store *store, void *context)
{
    const struct ingest *ingest = context;
    snapshot_delete(store, ingest->id);
    return NULL;
}

/* A pending row that cannot be deleted now is deleted at the next start. */
static void on_deleted(void *context, json_t *result, const struct error *error)
{
    (void)result, (void)error;
    free_ingest(context);
    store_write_tidy(NULL, NULL);
}

static void advance(struct ingest *ingest);

static void on_batch_written(void *context, json_t *result, const struct error *error)
{
    (void)result;
    struct ingest *ingest = context;
    ingest->is_writing = false;
    ARRAY_FREE(&ingest->writing.chunks);
    if ((ingest->has_failed = error))
        ingest->error = *error;
    else
        ingest->id = ingest->written_id;
    advance(ingest);
}

static void on_published(void *context, json_t *snapshot, const struct error *error)
{
    struct ingest *ingest = context;
    if (error) {
        on_batch_written(ingest, NULL, error);
        return;
    }
    /* The services hear first, so that a request which follows finds their work under way. */
    SERVICES_CALL(published, ingest->written_id, ingest->target);
    ingest->done(ingest->context, snapshot, NULL);
    free_ingest(ingest);
    store_write_tidy(NULL, NULL);
}

static void advance(struct ingest *ingest)
{
    if (ingest->is_writing)
        return;
    if (ingest->has_failed && ingest->goal == PUBLISHING) {
        ingest->done(ingest->context, NULL, &ingest->error);
        ingest->goal = ABANDONING;
    }
    if (ingest->goal == ABANDONING) {
        if (ingest->id)
            store_write(delete_pending, on_deleted, ingest);
        else
            free_ingest(ingest);
    } else if (ingest->has_failed) {
        ARRAY_FREE(&ingest->waiting.chunks);
    } else if (ingest->goal == PUBLISHING || ingest->waiting.chunks.count >= LEAST_BATCH) {
        ingest->is_writing = true;
        ingest->writing = ingest->waiting;
        ingest->waiting = (struct batch){0};
        bool is_last = ingest->goal == PUBLISHING;
        store_write(is_last ? write_last_batch : write_batch, is_last ? on_published : on_batch_written, ingest);
    }
}

void ingest_discard_chunks(struct ingest *ingest)
{
    ingest->waiting.chunks.count = 0;
    ingest->waiting.discards_earlier = true;
}

bool ingest_take(struct ingest *ingest, const json_t *event, struct cursor data)
{
    if (json_bool_at(event, "discard")) {
        ingest_discard_chunks(ingest);
    } else if (!json_has(event, "chunk")) {
        return false;
    } else if (json_int_at(event, "chunk") == CHUNK_TYPES) {
        ingest->types.count = 0;
        buffer_put(&ingest->types, data.next, data.left);
    } else {
        image_append(&ingest->waiting.chunks, (enum chunk_kind)json_int_at(event, "chunk"), data.next, data.left);
        advance(ingest);
    }
    return true;
}

void ingest_publish(struct ingest *ingest, json_t *facts, struct target *target, task_done *done, void *context)
{
    ingest->goal = PUBLISHING;
    ingest->facts = facts;
    ingest->target = target ? target_retain(target) : NULL;
    ingest->done = done;
    ingest->context = context;
    advance(ingest);
}

void ingest_abandon(struct ingest *ingest)
{
    if (!ingest)
        return;
    ingest->goal = ABANDONING;
    advance(ingest);
}
