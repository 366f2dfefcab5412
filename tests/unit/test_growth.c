/* From a series of graphs, through their stored routes, to the accumulations. */
#include "tests/unit/support.h"

#include "heap/analysis.h"
#include "heap/growth.h"
#include "tests/unit/sketch.h"

#define SNAPSHOTS 6
#define LIST "System.Collections.Generic.List<Item>"

static void add_items(struct sketch *sketch, uint32_t list, uint32_t count)
{
    uint32_t array = sketch_child(sketch, list, "Item[]", 1000);
    while (count--)
        sketch_child(sketch, array, "Item", 100);
}

/* Checks that the accumulations add up to each heap, and that only `holder` grows, by `step` each time. */
static void assert_grows(void (*draw)(struct sketch *sketch, uint32_t time), const char *holder, int64_t step)
{
    struct sketch sketches[SNAPSHOTS] = {0};
    struct routes routes[SNAPSHOTS];
    for (uint32_t time = 0; time < SNAPSHOTS; time++) {
        draw(&sketches[time], time);
        struct analysis analysis;
        struct buffer stored = {0};
        analysis_run(sketch_finish(&sketches[time]), NULL, &analysis);
        routes_encode(&analysis.routes, &stored);
        require(routes_decode(cursor_over(stored.items, stored.count), true, &routes[time]));
        ARRAY_FREE(&stored);
        analysis_free(&analysis);
    }
    struct growth growth;
    growth_init(&growth, &routes[SNAPSHOTS - 1], &sketches[SNAPSHOTS - 1].graph.types, SNAPSHOTS, true);
    for (size_t time = 0; time < SNAPSHOTS - 1; time++)
        growth_add(&growth, time, &routes[time]);
    growth_divide(&growth);

    int found = 0;
    int64_t totals[SNAPSHOTS] = {0};
    ARRAY_EACH(accumulation, &growth.accumulations) {
        char *name = route_name(growth.routes, growth.types, accumulation->anchor);
        bool is_it = !strcmp(name, holder);
        found += is_it;
        for (size_t time = 0; time < SNAPSHOTS; time++) {
            totals[time] += accumulation->bytes[time];
            if (time && is_it)
                assert_int_equal(accumulation->bytes[time] - accumulation->bytes[time - 1], step);
        }
        assert_true(is_it || growth_since(&growth, accumulation->bytes, SNAPSHOTS / 2) < step / 2);
        free(name);
    }
    assert_int_equal(found, 1);
    growth_free(&growth);
    for (size_t time = 0; time < SNAPSHOTS; time++) {
        assert_int_equal(totals[time], routes[time].items->held_bytes);
        routes_free(&routes[time]);
        graph_free(&sketches[time].graph);
    }
}

static void draw_two_lists(struct sketch *sketch, uint32_t time)
{
    add_items(sketch, sketch_static(sketch, "cache", LIST, 32), 2000);
    add_items(sketch, sketch_static(sketch, "log", LIST, 32), 100 * (time + 1));
}

/* The service is always held by a long path, and now and then by a shorter one through a request. */
static void draw_wandering_service(struct sketch *sketch, uint32_t time)
{
    uint32_t container = sketch_child(sketch, sketch_static(sketch, "host", "System.Host", 24), "System.Container", 24);
    uint32_t service = sketch_child(sketch, container, "Service", 24);
    uint32_t request = sketch_static(sketch, "current", "System.Request", 24);
    if (time % 2)
        sketch_refer(sketch, request, service);
    add_items(sketch, sketch_child(sketch, service, LIST, 32), 100 * (time + 1));
}

/* The sessions stop coming early, and the first twenty go on growing. */
static void draw_leak_within_cache(struct sketch *sketch, uint32_t time)
{
    uint32_t sessions = sketch_static(sketch, "sessions", "Session[]", 1000);
    for (uint32_t i = 0; i < (time ? 400U : 20U); i++) {
        uint32_t session = sketch_child(sketch, sessions, "Session", 500);
        if (i < 20)
            add_items(sketch, sketch_child(sketch, session, LIST, 32), 30 * (time + 1));
    }
}

/* A token's callbacks refer to their neighbours. Now and then a timer is a shorter way to one than the token is. */
static void draw_chain_entered_anywhere(struct sketch *sketch, uint32_t time)
{
    uint32_t host = sketch_child(sketch, sketch_static(sketch, "host", "System.Host", 24), "System.Container", 24);
    uint32_t link = sketch_child(sketch, host, "Service", 24),
             timer = sketch_static(sketch, "timer", "System.Timer", 24);
    for (uint32_t i = 0; i < 100 * (time + 1); i++) {
        uint32_t next = sketch_child(sketch, link, "System.Link", 60),
                 delay = sketch_child(sketch, next, "System.Delay", 40);
        sketch_refer(sketch, delay, next);
        if (i)
            sketch_refer(sketch, next, link);
        else if (time == 2 || time == 3)
            sketch_refer(sketch, timer, delay);
        link = next;
    }
}

static void a_chain_is_followed_wherever_it_is_entered(void **state)
{
    (void)state;
    assert_grows(draw_chain_entered_anywhere, "System.Link (in Service)", 10000);
}

static void a_list_is_told_from_a_larger_one_of_its_type(void **state)
{
    (void)state;
    assert_grows(draw_two_lists, "log", 10000);
}

static void a_holder_is_followed_when_its_shortest_path_changes(void **state)
{
    (void)state;
    assert_grows(draw_wandering_service, LIST " (in Service)", 10000);
}

static void a_full_cache_does_not_hide_a_leak_in_its_entries(void **state)
{
    (void)state;
    assert_grows(draw_leak_within_cache, LIST " (in Session)", 60000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_is_told_from_a_larger_one_of_its_type),
        cmocka_unit_test(a_holder_is_followed_when_its_shortest_path_changes),
        cmocka_unit_test(a_chain_is_followed_wherever_it_is_entered),
        cmocka_unit_test(a_full_cache_does_not_hide_a_leak_in_its_entries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
