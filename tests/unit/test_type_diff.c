#include "tests/unit/support.h"

#include "heap/type_diff.h"

static void add_type(struct type_table *table, const char *name, const char *path, uint64_t count)
{
    uint32_t module = NO_INDEX;
    if (path)
        module = type_table_describe_module(
            table, &(struct heap_module){.runtime_id = table->modules.count + 1, .path = (char *)path});
    uint32_t index = type_table_intern(table, random_u64());
    type_table_describe(table, index, &(struct heap_type){.runtime_name = (char *)name}, module);
    table->types.items[index].count = count;
    table->types.items[index].bytes = 24 * count;
}

static void forget(struct type_table *from, struct type_table *to, struct type_changes *changes)
{
    type_table_free(from);
    type_table_free(to);
    ARRAY_FREE(changes);
}

static void a_module_is_known_by_its_file_wherever_it_is_installed(void **state)
{
    (void)state;
    struct type_table from = {0}, to = {0};
    add_type(&from, "Item", "/v1/A.dll", 5);
    add_type(&from, "Item", "/v1/B.dll", 5);
    add_type(&to, "Item", "/v2/B.dll", 5);
    add_type(&to, "Item", "/v2/A.dll", 7);
    struct type_changes changes = {0};
    diff_types(&from, &to, &changes);
    require(changes.count == 1);
    assert_string_equal(changes.items[0].module, "A.dll");
    assert_int_equal(changes.items[0].count_delta, 2);
    forget(&from, &to, &changes);
}

static void changes_are_ordered_and_add_up(void **state)
{
    (void)state;
    static const char *const names[] = {"A", "B", "C", "D"}, *const paths[] = {"/x.dll", "/y.dll", NULL};
    for (int round = 0; round < 1000; round++) {
        struct type_table tables[2] = {0};
        int64_t growth = 0;
        for (uint64_t left = random_below(16); left; left--) {
            uint64_t side = random_below(2), count = 1 + random_below(3);
            add_type(&tables[side], names[random_below(COUNT_OF(names))], paths[random_below(COUNT_OF(paths))], count);
            growth += (side ? 24 : -24) * (int64_t)count;
        }
        struct type_changes changes = {0};
        diff_types(&tables[0], &tables[0], &changes);
        assert_int_equal(changes.count, 0);
        diff_types(&tables[0], &tables[1], &changes);
        ARRAY_EACH(change, &changes) {
            assert_true(change->bytes_delta && change->bytes_delta == 24 * change->count_delta);
            assert_true(change == changes.items || change[-1].bytes_delta >= change->bytes_delta);
            growth -= change->bytes_delta;
        }
        assert_int_equal(growth, 0);
        forget(&tables[0], &tables[1], &changes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_is_known_by_its_file_wherever_it_is_installed),
        cmocka_unit_test(changes_are_ordered_and_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
