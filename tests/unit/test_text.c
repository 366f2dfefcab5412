/* What people type and read: sizes, durations, patterns, and text from a target. */
#include "tests/unit/support.h"

#include "base/text.h"
#include "base/units.h"
#include "heap/type_name.h"

struct reading {
    const char *text;
    int64_t value; /* -1 if it must be refused */
};

static void check_readings(bool (*parse)(const char *, int64_t *, struct error *), const struct reading *readings)
{
    for (; readings->text; readings++) {
        int64_t value;
        struct error error;
        if (!parse(readings->text, &value, &error))
            value = -1;
        if (value != readings->value)
            fail_msg("'%s' gave %lld", readings->text, (long long)value);
    }
}

static void sizes_read_as_people_type_them(void **state)
{
    (void)state;
    static const struct reading readings[] = {{"512M", 512 * MIB},
                                              {"2GiB", 2 * GIB},
                                              {"2 gib", 2 * GIB},
                                              {"1.5gb", 1536 * MIB},
                                              {"100", 100},
                                              {"0", 0},
                                              {"", -1},
                                              {"-1M", -1},
                                              {"1,5G", -1},
                                              {"5 furlongs", -1},
                                              {"nan", -1},
                                              {"0x10", -1},
                                              {"99999999999T", -1},
                                              {0}};
    check_readings(parse_size, readings);
}

static void durations_read_as_people_type_them(void **state)
{
    (void)state;
    static const struct reading readings[] = {
        {"500ms", 500}, {"90S", 90000}, {"15 min", 900000}, {"1h30m", 5400000}, {"7d", 604800000}, {"30", 30000},
        {"0.5", 500},   {"", -1},       {"-5s", -1},        {"5 parsecs", -1},  {"inf", -1},       {0}};
    check_readings(parse_duration, readings);
}

static void a_size_that_is_shown_reads_back_closely(void **state)
{
    (void)state;
    for (int round = 0; round < 5000; round++) {
        int64_t bytes = (int64_t)(random_u64() >> (18 + random_below(46))), again;
        struct error error;
        assert_succeeds(parse_size(format_size(bytes).text, &again, &error), error);
        assert_true(llabs(again - bytes) <= bytes / 20);
    }
}

static void printable_text_has_no_controls_and_is_valid(void **state)
{
    (void)state;
    static const char *const pieces[] = {"a",        "é",    "\x1b",     "\n",          "\x7f",
                                         "\xc2\x9b", "\xff", "\xe2\x80", "\xed\xa0\x80"};
    for (int round = 0; round < 2000; round++) {
        char text[64], *end = text;
        for (int i = 0; i < 12; i++)
            end = stpcpy(end, pieces[random_below(COUNT_OF(pieces))]);
        char *printable = text_printable(text), *twice = text_printable(printable);
        assert_true(!strpbrk(printable, "\x1b\n\x7f\xff\xed") && !strstr(printable, "\xc2\x9b"));
        assert_string_equal(printable, twice);
        free(printable);
        free(twice);
    }
}

static void patterns_take_brackets_literally(void **state)
{
    (void)state;
    assert_true(text_matches("byte[]", "System.Byte[]"));
    assert_false(text_matches("byte[]", "System.Byte"));
    assert_true(text_matches("shop.*", "Shop.Order"));
    assert_false(text_matches("shop.*", "List<Shop.Order>"));
}

static void type_names_are_spelled_as_in_csharp(void **state)
{
    (void)state;
    static const char *const spellings[][2] = {
        {"System.Byte[]", "System.Byte[]"},
        {"System.Int32[,][]", "System.Int32[,][]"},
        {"Map`2[System.Int64,List`1[Item[]]][]", "Map<System.Int64, List<Item[]>>[]"},
        {"Outer`1+Inner[T]", "Outer.Inner<T>"},
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        char *name = type_name_in_csharp(spellings[i][0]);
        assert_string_equal(name, spellings[i][1]);
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_read_as_people_type_them),
        cmocka_unit_test(durations_read_as_people_type_them),
        cmocka_unit_test(a_size_that_is_shown_reads_back_closely),
        cmocka_unit_test(printable_text_has_no_controls_and_is_valid),
        cmocka_unit_test(patterns_take_brackets_literally),
        cmocka_unit_test(type_names_are_spelled_as_in_csharp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
