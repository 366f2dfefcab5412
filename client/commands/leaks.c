#include <stdio.h>
#include <sys/param.h>

#include "client/arguments.h"
#include "client/ask.h"
#include "client/output.h"

#define LONGEST_SPARKLINE 24
#define LONGEST_LINE 110
#define CONVINCING_SNAPSHOTS 5
#define MOST_SET_APART 5

static const struct cli_option leaks_options[] = {
    {"since", 0, OPTION_DURATION, "D", "only the snapshots of the last D, as in 6h", NULL},
    {"fail", 0, OPTION_FLAG, NULL, "exit with code 4 if the verdict is leak or native", NULL},
    {0},
};

static void print_sparkline(const json_t *series)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = json_array_size(series), shown = MIN(count, LONGEST_SPARKLINE);
    double values[LONGEST_SPARKLINE], low = 0, high = 0;
    for (size_t at = 0; at < shown; at++) {
        values[at] = json_number_value(json_array_get(series, at ? at * (count - 1) / (shown - 1) : 0));
        low = at ? MIN(low, values[at]) : values[at];
        high = MAX(high, values[at]);
    }
    for (size_t at = 0; at < shown; at++)
        fputs(bars[high > low ? (size_t)(7 * (values[at] - low) / (high - low) + 0.5) : 0], stdout);
}

static void print_heading(const json_t *result)
{
    const json_t *from = json_object_get(result, "from"), *to = json_object_get(result, "to");
    const json_t *newer = json_object_get(result, "newer_process");
    if (json_is_object(newer))
        printf("The newest process of %s (pid %s) has too few snapshots, so this is an earlier one, last seen %s.\n",
               json_string_or(newer, "process", ""), number_at(newer, "pid").text, time_at(to, "time").text);
    printf("%s", json_string_or(to, "process", ""));
    if (json_int_at(to, "pid"))
        printf(" (pid %s)", number_at(to, "pid").text);
    if (json_int_at(result, "snapshots") > 1)
        printf(", %s snapshots over %s: managed heap %s → %s\n", count_at(result, "snapshots").text,
               duration_at(result, "span_ms").text, size_at(from, "bytes").text, size_at(to, "bytes").text);
    else if (json_int_at(result, "snapshots"))
        printf(", 1 snapshot: managed heap %s\n", size_at(to, "bytes").text);
    else
        printf(" has no snapshot that can be judged: whole, with a graph, and within any --since.\n");
    if (json_has(result, "no_analysis"))
        printf("Snapshots left out: %s (%s)\n", count_at(result, "unanalysed").text,
               json_string_at(result, "no_analysis"));
}

static void print_unjudged(const json_t *result)
{
    const json_t *newer = json_object_get(result, "newer_snapshot"), *pid;
    if (json_is_object(newer))
        printf("Snapshot %s (%s) is newer, but cannot be judged: that takes a whole graph.\n",
               number_at(newer, "id").text, size_at(newer, "bytes").text);
    size_t index;
    json_array_foreach(json_object_get(result, "other_pids"), index, pid)
        printf("%s%lld", index ? ", " : "Other processes of that name ran beside it. To judge one, give its pid: ",
               json_integer_value(pid));
    if (index)
        putchar('\n');
}

static void print_rate(const json_t *finding)
{
    if (json_has(finding, "bytes_per_hour"))
        printf("   %s/h", format_size_change(json_int_at(finding, "bytes_per_hour")).text);
    if (json_has(finding, "series")) {
        printf("   ");
        print_sparkline(json_object_get(finding, "series"));
    }
    putchar('\n');
}

/* "   <heading>a, b", unless `items` is empty. */
static void print_names(const char *heading, const json_t *items, const char *figure)
{
    size_t index;
    const json_t *item;
    json_array_foreach(items, index, item) {
        printf("%s%s", index ? ", " : heading, json_string_or(item, "name", ""));
        if (figure)
            printf(" (%s)", format_count_change(json_int_at(item, figure)).text);
    }
    if (json_array_size(items))
        putchar('\n');
}

/* On one line if it is short, else a step a line. */
static void print_path(const char *heading, const char *path)
{
    printf("   %s", heading);
    bool is_long = strlen(heading) + strlen(path) > LONGEST_LINE;
    for (const char *arrow; is_long && (arrow = strstr(path, " -> ")); path = arrow + 1)
        printf("%.*s\n     ", (int)(arrow - path), path);
    fputs(path, stdout);
}

static void print_holder(size_t rank, const json_t *holder, int64_t heap_bytes)
{
    printf("\n%-2zu %s", rank, json_string_or(holder, "holder", ""));
    print_rate(holder);
    bool is_suspect = json_has(holder, "evidence");
    printf("   holds %s, %s of the heap%s%s\n", size_at(holder, "held_bytes").text,
           format_share(json_int_at(holder, "held_bytes"), heap_bytes).text, is_suspect ? ", and " : "",
           json_string_or(holder, "evidence", ""));
    if (*json_string_or(holder, "path", "")) {
        print_path("", json_string_at(holder, "path"));
        printf(" (%s)\n", count_at(holder, "count").text);
    } else {
        print_names("   More of: ", json_object_get(holder, "types"), "count_delta");
    }
    const json_t *sharers = json_object_get(holder, "shared_by");
    if (json_array_size(sharers) > 1 ||
        !json_equal(json_object_get(json_array_get(sharers, 0), "name"), json_object_get(holder, "holder")))
        print_names("   Referred to by: ", sharers, NULL);
    if (is_suspect && json_has(holder, "hint"))
        printf("   %s\n", json_string_at(holder, "hint"));
    if (is_suspect && json_has(holder, "load_context_path")) {
        print_path("They are kept by ", json_string_at(holder, "load_context_path"));
        putchar('\n');
    }
}

static void print_native(const json_t *native)
{
    printf("\nMemory outside the managed objects");
    print_rate(native);
    printf("   is %s, and %s\n   %s\n", size_at(native, "bytes").text, json_string_or(native, "evidence", ""),
           json_string_or(native, "hint", ""));
}

static void print_set_apart(const json_t *holders)
{
    static const char *const shapes[][2] = {{"slowing", "Still growing, but ever more slowly"},
                                            {"step", "Grew in too few intervals to judge"},
                                            {"levelled", "Grew, then levelled off"},
                                            {"sawtooth", "Rises and falls"},
                                            {"start-up", "Grew at start-up"}};
    if (json_array_size(holders))
        putchar('\n');
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        size_t index, found = 0;
        const json_t *holder;
        json_array_foreach(holders, index, holder) {
            if (strcmp(json_string_or(holder, "shape", ""), shapes[i][0]) != 0 || ++found > MOST_SET_APART)
                continue;
            printf("%s: %s (%s)", shapes[i][1], json_string_or(holder, "holder", ""),
                   size_at(holder, "held_bytes").text);
            print_rate(holder);
        }
        if (found > MOST_SET_APART)
            printf("%s: %zu more, which --json lists\n", shapes[i][1], found - MOST_SET_APART);
    }
}

/* One quiet interval may be a lull in the traffic. */
static bool has_only_just_stopped(const json_t *series)
{
    size_t count = json_array_size(series);
    double first = json_number_value(json_array_get(series, 0));
    double before = json_number_value(json_array_get(series, count - 3));
    double last_but_one = json_number_value(json_array_get(series, count - 2));
    return last_but_one - before > (last_but_one - first) / (double)count / 8;
}

static bool may_yet_leak(const json_t *set_apart)
{
    size_t index;
    const json_t *holder;
    json_array_foreach(set_apart, index, holder) {
        const char *shape = json_string_or(holder, "shape", "");
        if (!strcmp(shape, "step") || !strcmp(shape, "slowing") ||
            (!strcmp(shape, "levelled") && has_only_just_stopped(json_object_get(holder, "series"))))
            return true;
    }
    return false;
}

/* Quoted for a shell, since a target chooses its types' names. */
static void print_next_command(const json_t *snapshot, const json_t *suspect)
{
    const json_t *steps = json_object_get(suspect, "steps");
    const char *type = json_string_at(json_array_get(steps, json_array_size(steps) - 1), "type");
    if (!json_has(snapshot, "graph_bytes") || !type) {
        printf("\nNext: gcdump-cli holders %s\n", number_at(snapshot, "id").text);
        return;
    }
    printf("\nNext: gcdump-cli paths %s --type '", number_at(snapshot, "id").text);
    for (; *type; type++)
        printf(*type == '\'' ? "'\\'%c" : "%c", *type);
    puts("'");
}

static void print_leaks(const struct invocation *invocation, const json_t *result)
{
    (void)invocation;
    const json_t *to = json_object_get(result, "to"), *holder;
    const char *verdict = json_string_or(result, "verdict", "");
    bool is_too_few = !strcmp(verdict, "too-few-snapshots");
    print_heading(result);
    print_unjudged(result);
    if (is_too_few)
        printf("Growth cannot be judged from fewer than 3 snapshots. Take them with\n"
               "  gcdump-cli collect %s --every 10m --count 6\n%s",
               json_int_at(to, "pid") ? number_at(to, "pid").text : "TARGET",
               json_array_size(json_object_get(result, "largest")) ? "The most memory is here:\n" : "");
    else if (!strcmp(verdict, "none"))
        puts(may_yet_leak(json_object_get(result, "set_apart")) || json_has(result, "to_watch")
                 ? "No leak so far, but some growth has not been seen to end. Take more snapshots to be sure."
                 : "No leak: nothing keeps growing.");
    else if (!strcmp(verdict, "native"))
        puts("The growth is native: no managed holder keeps growing, but the process does.");

    const char *member = is_too_few ? "largest" : "suspects";
    const json_t *holders = json_object_get(result, member);
    size_t index;
    json_array_foreach(holders, index, holder)
        print_holder(index + 1, holder, json_int_at(to, "bytes"));
    print_omitted(result, member);
    if (json_has(result, "native"))
        print_native(json_object_get(result, "native"));
    if (json_has(result, "to_watch"))
        printf("\n%s\n", json_string_at(result, "to_watch"));
    if (json_has(result, "seconds_to_limit"))
        printf("\nAt this rate the %s memory limit is reached about %s after the last snapshot.\n",
               size_at(to, "limit_bytes").text,
               format_duration(1000 * json_number_at(result, "seconds_to_limit")).text);
    print_set_apart(json_object_get(result, "set_apart"));
    if (!is_too_few && json_array_size(holders) && json_int_at(result, "snapshots") < CONVINCING_SNAPSHOTS)
        puts("\nIn so few snapshots a cache that is still filling looks the same. Take more to be sure.");
    if (json_array_size(holders))
        print_next_command(to, json_array_get(holders, 0));
}

static json_t *run_leaks(struct invocation *invocation, struct error *error)
{
    const char *word = invocation->words.count ? invocation->words.items[0] : NULL;
    if (word && names_a_file(word))
        error_set(error, OUTCOME_FAILED,
                  "leaks judges stored snapshots; import each file first, or give one to holders");
    else if (invocation->words.count > 1)
        error_set(error, OUTCOME_USAGE, "leaks takes one process, and judges all of its snapshots");
    else if (!word || take_target_word(invocation, word, error))
        return ask_daemon(invocation, "leaks", invocation->arguments, error);
    return NULL;
}

static bool judge_leaks(const struct invocation *invocation, const json_t *result, struct error *error)
{
    const char *verdict = json_string_or(result, "verdict", "");
    bool is_native = !strcmp(verdict, "native");
    return !json_bool_at(invocation->arguments, "fail") || (!is_native && strcmp(verdict, "leak") != 0) ||
           fail_with(error, OUTCOME_GROWTH, "the %s memory of %s keeps growing", is_native ? "native" : "managed",
                     json_string_or(json_object_get(result, "to"), "process", ""));
}

static const struct cli_command leaks_command = {
    .name = "leaks",
    .rank = 80,
    .usage = "[TARGET]",
    .summary = "Name the holders that keep growing",
    .details = "It judges the snapshots of one life of the process, and needs three; six or more are better. A cache\n"
               "that levels off, a sawtooth and start-up are set apart.\n",
    .words = OWN_WORDS,
    .takes_target_options = true,
    .options = leaks_options,
    .table_rows = 5,
    .run = run_leaks,
    .print = print_leaks,
    .judge = judge_leaks,
};
REGISTER_CLI_COMMAND(leaks_command);
