#include <string.h>

#include "base/units.h"
#include "daemon/config/config.h"
#include "tests/unit/support.h"

static struct config parsed(const char *text)
{
    struct config config;
    struct error error;
    assert_succeeds(config_parse("f", text, strlen(text), &config, &error), error);
    return config;
}

static void files_as_people_save_them_read_the_same(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "[rule shop]\nname = Shop.Api\nevery = 15m\nnear_limit = 80%\n[store]\nlimit = 2G\n",
        "\xef\xbb\xbf[rule shop]\r\nname = Shop.Api\r\nevery = 15m\r\nnear_limit = 80%\r\n[store]\r\nlimit = 2G",
        "[rule shop]\rname = Shop.Api\revery = 900\rnear_limit = 80%\r[store]\rlimit = 2048M\r",
        "[STORE]\nLimit=2 gib\n[ Rule shop ]\nNAME=Shop.Api\nEvery: 15 MIN\nNear-Limit = 80 %\n",
        ("# it's ours\n[rule \"shop\"] ; why\n  name = \"Shop.Api\" # main\n\tevery = '15 min' ; often\n\n"
         "  ; near_limit = 1%\n  near limit = 80.0%\t\n[store]#x\nlimit = 2GB  \n"),
        "[rule:shop]\nname = Shop.Api\nevery = 15 minutes\nnear_limit = 80%\n[store]\nlimit = 2G\n[metrics]\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct config config = parsed(texts[i]);
        require(config.rules.count == 1);
        const struct rule *rule = config.rules.items;
        assert_string_equal(rule->title, "shop");
        assert_string_equal(rule->name, "Shop.Api");
        assert_int_equal(rule->every_ms, 900000);
        assert_float_equal(rule->near_limit, 0.8, 1e-6);
        assert_int_equal(config.store_limit_bytes, 2 * GIB);
        assert_null(config.metrics_address);
        config_free(&config);
    }
}

static void defaults_follow_the_interval(void **state)
{
    (void)state;
    struct config config = parsed("[rule a]\nuser=x\nevery=2m\n[rule b]\nunit='a #b'\ngrowth=150%\ntypes_only=Yes\n");
    require(config.rules.count == 2);
    const struct rule *a = &config.rules.items[0], *b = &config.rules.items[1];
    assert_int_equal(a->cooldown_ms, 120000);
    assert_int_equal(a->jitter_ms, 12000);
    assert_float_equal(a->pause_budget, 0.005, 1e-6);
    assert_int_equal(b->cooldown_ms, 600000);
    assert_string_equal(b->unit, "a #b");
    assert_true(b->types_only && !a->types_only && !b->user);
    config_free(&config);
}

static void metrics_stay_on_loopback_unless_told(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"9464", "127.0.0.1:9464"},
                                           {":9464", "127.0.0.1:9464"},
                                           {"LocalHost:1", "127.0.0.1:1"},
                                           {"0.0.0.0:80", "0.0.0.0:80"},
                                           {"[::1]:80", "[::1]:80"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = xasprintf("[metrics]\nlisten = %s\n", cases[i][0]);
        struct config config = parsed(text);
        assert_string_equal(config.metrics_address, cases[i][1]);
        config_free(&config);
        free(text);
    }
}

static void mistakes_name_their_line_and_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[rule a]\nname=x\nevrey=1h\n", "f:3: unknown key 'evrey'; did you mean 'every'?"},
        {"[rule a]\r\n\r\ncool_down=1h\r\n", "f:3: unknown key 'cool_down'; did you mean 'cooldown'?"},
        {"[rule a]\nlimit=1G\n", "f:2: 'limit' belongs under [store]"},
        {"every=1h\n", "f:1: 'every' belongs under [rule TITLE]"},
        {"\n[metric]\n", "f:2: unknown section [metric]; did you mean [metrics]?"},
        {"[rule]\n", "f:1: a rule needs a title"},
        {"[rule a\n", "f:1: a section's heading"},
        {"[rule a]\n[rule A]\n", "f:2: there is a rule 'A' already, on line 1"},
        {"#\n[rule a]\n", "f:2: the rule 'a' names no process"},
        {"[rule a]\nname=x\n", "f:1: the rule 'a' never collects"},
        {"[rule a]\nname=x\nname=y\n", "f:3: 'name' is set already, on line 2"},
        {"[rule a]\nname x\nevrey=1\n", "f:2: expected 'key = value'"},
        {"[rule a]\nname=\n", "f:2: 'name' has no value"},
        {"[rule a]\nname=\"x\n", "f:2: name: the quotation mark is not closed"},
        {"[rule a]\nname=Shop.*\n", "f:2: name: 'Shop.*' looks like a pattern"},
        {"[rule a]\nevery=soon\n", "f:2: every: 'soon' is not a duration"},
        {"[rule a]\nevery=0\n", "f:2: every: '0' is shorter"},
        {"[rule a]\npause_budget=0.5\n", "f:2: pause_budget: '0.5' is not a percentage"},
        {"[rule a]\npause_budget=0,5%\n", "f:2: pause_budget: '0,5%' is not a percentage"},
        {"[rule a]\nnear_limit=120%\n", "f:2: near_limit: '120%' is more than 100%"},
        {"[store]\nlimit=500\n", "f:2: limit: '500' is less than 1.0 MiB"},
        {"[metrics]\nlisten=70000\n", "f:2: listen: '70000' is not a port"},
        {"[metrics]\nlisten=[:1\n", "f:2: listen: '[:1' is not a port"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct config config;
        struct error error;
        assert_false(config_parse("f", cases[i][0], strlen(cases[i][0]), &config, &error));
        assert_contains(error.message, cases[i][1]);
        assert_int_equal(config.rules.count, 0);
    }
}

static void long_comments_pass_and_long_values_do_not(void **state)
{
    (void)state;
    char *text = xasprintf("# %0900d\n[rule a]\nname = %0900d\n", 0, 0);
    struct config config;
    struct error error;
    assert_false(config_parse("f", text, strlen(text), &config, &error));
    assert_contains(error.message, "f:3: the line is longer than");
    assert_false(config_parse("f", "\xff\xfe[\0r\0", 6, &config, &error));
    assert_contains(error.message, "save it as UTF-8");
    free(text);
}

static void damaged_files_give_whole_rules_or_a_line(void **state)
{
    (void)state;
    static const char damage[] = "[]=:\"'#; \t\r\n%0\xff";
    for (int round = 0; round < 5000; round++) {
        char text[] = "[rule a]\nname = 'x'\nevery = 1h ; c\ngrowth = 5%\n[metrics]\nlisten = [::1]:80\n";
        for (uint64_t left = 1 + random_below(3); left; left--)
            text[random_below(sizeof text - 1)] = damage[random_below(sizeof damage - 1)];
        struct config config;
        struct error error;
        if (!config_parse("f", text, sizeof text - 1, &config, &error))
            assert_in_range(error.message[strlen("f:")], '1', '9');
        ARRAY_EACH(rule, &config.rules)
            assert_true(rule->name && (rule->every_ms || rule->growth > 0));
        config_free(&config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_save_them_read_the_same),
        cmocka_unit_test(defaults_follow_the_interval),
        cmocka_unit_test(metrics_stay_on_loopback_unless_told),
        cmocka_unit_test(mistakes_name_their_line_and_cause),
        cmocka_unit_test(long_comments_pass_and_long_values_do_not),
        cmocka_unit_test(damaged_files_give_whole_rules_or_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
