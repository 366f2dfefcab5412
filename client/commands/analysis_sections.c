/* What the analysis adds to the output of `diff` and `report`. */
#include <stdio.h>

#include "client/command.h"
#include "client/output.h"

static void print_grown_holders(const struct invocation *invocation, const json_t *result)
{
    (void)invocation;
    const json_t *holders = json_object_get(result, "holders"), *holder;
    if (json_has(result, "no_analysis"))
        printf("\nHolders are not compared: %s\n", json_string_at(result, "no_analysis"));
    if (json_array_size(holders))
        putchar('\n');
    struct libscols_table *table = TABLE(">CHANGE", ">NOW", "HOLDER THAT GREW");
    size_t index;
    json_array_foreach(holders, index, holder)
        TABLE_ROW(table, format_size_change(json_int_at(holder, "held_delta")).text, size_at(holder, "held_bytes").text,
                  json_string_at(holder, "name"));
    table_print(table);
    print_omitted(result, "holders");
}

static void print_why_none_retained(const struct invocation *invocation, const json_t *result)
{
    (void)invocation;
    if (json_has(result, "no_analysis"))
        printf("Retained sizes are not known: %s\n", json_string_at(result, "no_analysis"));
}

static const struct cli_section diff_section = {.command = "diff", .print = print_grown_holders};
static const struct cli_section report_section = {.command = "report", .print = print_why_none_retained};
REGISTER_CLI_SECTION(diff_section);
REGISTER_CLI_SECTION(report_section);
