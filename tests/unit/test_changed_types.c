#include "tests/unit/support.h"

#include "heap/type_diff.h"
#include "store/changed_types.h"
#include "store/snapshots.h"
#include "store/types.h"

#define TYPES 60

/* Names are shared, within a module and across modules. About one type in `one_in` is changed or missing. */
static int64_t add_snapshot(struct store *store, int pid, uint64_t one_in)
{
    struct type_table table = {0};
    uint32_t modules[] = {type_table_describe_module(&table, &(struct heap_module){1, (char *)"/a.dll"}),
                          type_table_describe_module(&table, &(struct heap_module){2, (char *)"/b.dll"}), NO_INDEX};
    for (uint64_t step = 0, first = random_below(TYPES); step < TYPES; step++) {
        uint64_t id = (first + step) % TYPES, count = random_below(one_in) ? 2 : random_below(4);
        if (!count && random_below(2))
            continue;
        char *name = xasprintf("Type%d", (int)(id % 23));
        uint32_t index = type_table_intern(&table, id);
        type_table_describe(&table, index, &(struct heap_type){.runtime_name = name}, modules[id / 7 % 3]);
        table.types.items[index].count = count;
        table.types.items[index].bytes = count * (random_below(one_in) ? 24 : 32);
        free(name);
    }
    json_t *process = json_pack("{si si si ss ss ss}", "uid", 0, "pid", pid, "start_ticks", 1, "boot_id", "b", "cookie",
                                "c", "name", "App");
    int64_t snapshot = snapshot_begin(store, process, false);
    snapshot_publish(store, snapshot, NULL, &table);
    json_decref(process);
    type_table_free(&table);
    return snapshot;
}

static void assert_same_changes(const struct type_table whole[2], const struct type_table part[2])
{
    struct type_changes expected = {0}, found = {0};
    diff_types(&whole[0], &whole[1], &expected);
    diff_types(&part[0], &part[1], &found);
    require(found.count == expected.count);
    for (size_t i = 0; i < found.count; i++) {
        const struct type_change *a = &expected.items[i], *b = &found.items[i];
        assert_string_equal(a->name, b->name);
        assert_string_equal(a->module, b->module);
        assert_true(a->count == b->count && a->bytes == b->bytes);
        assert_true(a->count_delta == b->count_delta && a->bytes_delta == b->bytes_delta);
    }
    ARRAY_FREE(&expected);
    ARRAY_FREE(&found);
}

static void the_changed_types_alone_give_the_same_diff(void **state)
{
    (void)state;
    struct error error;
    struct store *store;
    char *folder = make_scratch_folder(), *path = xasprintf("%s/" STORE_FILE_NAME, folder);
    assert_succeeds(store = store_open_writer(path, &error), error);
    store_begin(store);
    int partial_loads = 0;
    for (int round = 0; round < 200; round++) {
        uint64_t one_in = 2 + random_below(60);
        int64_t snapshots[] = {add_snapshot(store, 1, one_in), add_snapshot(store, round % 10 ? 1 : 2, one_in)};
        struct type_table whole[2] = {0}, part[2] = {0};
        for (int side = 0; side < 2; side++)
            types_load(store, snapshots[side], &whole[side]);
        changed_types_load(store, snapshots, part);
        assert_same_changes(whole, part);
        partial_loads += part[0].types.count < whole[0].types.count;
        for (int side = 0; side < 2; side++) {
            type_table_free(&whole[side]);
            type_table_free(&part[side]);
        }
    }
    assert_in_range(partial_loads, 100, 190);
    assert_succeeds(store_end(store, &error), error);
    store_close(store);
    free(path);
    remove_scratch_folder(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_changed_types_alone_give_the_same_diff)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
