#include "tests/unit/support.h"

#include "proto/report/document.h"

/* Releases the document. */
static char *written(const char *format, json_t *document)
{
    struct buffer output = {0};
    document_format_named(format)->write(document, &output);
    buffer_put_u8(&output, 0);
    json_decref(document);
    return (char *)output.items;
}

static void csv_keeps_formulas_as_text(void **state)
{
    (void)state;
    static const char *const cells[][2] = {{"=A1", "\n\"'=A1\","},   {"+1", "\n\"'+1\","},
                                           {"-1", "\n\"'-1\","},     {"@x", "\n\"'@x\","},
                                           {" =A1", "\n\"' =A1\","}, {"a=\"b\"", "\n\"a=\"\"b\"\"\","}};
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        char *csv = written("csv", json_pack("{s[{ss ss si si}]}", "types", "name", cells[i][0], "module", "=m.dll",
                                             "count", 2, "bytes", 48));
        assert_contains(csv, cells[i][1]);
        assert_contains(csv, "\"'=m.dll\",2,48,,false\r\n");
        free(csv);
    }
}

/* Some 2,000 bytes of nested generic arguments, with characters that take several bytes in the page. */
static json_t *long_name(int number)
{
    struct buffer name = {0};
    buffer_printf(&name, "Type%d", number);
    while (name.count < 2000)
        buffer_printf(&name, "<System.Größe");
    json_t *json = json_string((const char *)name.items);
    ARRAY_FREE(&name);
    return json;
}

static void a_report_of_very_many_long_names_stays_under_2_mb(void **state)
{
    (void)state;
    json_t *types = json_array(), *holders = json_array();
    for (int i = 0; i < 5000; i++)
        json_array_append_new(types, json_pack("{so si}", "name", long_name(i), "bytes", 10000 - i));
    for (int i = 0; i < 1500; i++)
        json_array_append_new(holders, json_pack("{si so so s[{so}{so}{so}{so}]}", "id", i, "name", long_name(-i),
                                                 "type", long_name(-i), "shared_by", "name", long_name(1), "name",
                                                 long_name(2), "name", long_name(3), "name", long_name(4)));
    char *page = written("html", json_pack("{so so si}", "types", types, "holders", holders, "omitted_types", 7));
    assert_in_range(strlen(page), 1000000, 2000000);
    char *start = strstr(page, "application/json\">") + strlen("application/json\">");
    json_t *document = json_loadb(start, strcspn(start, "<"), 0, NULL);
    require(document);
    types = json_object_get(document, "types");
    assert_int_equal(json_array_size(types) + (size_t)json_int_at(document, "omitted_types"), 5007);
    assert_contains(json_string_at(json_array_get(types, 0), "name"), "Type0<");
    json_decref(document);
    free(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_keeps_formulas_as_text),
        cmocka_unit_test(a_report_of_very_many_long_names_stays_under_2_mb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
