/* A live recording is two requests: one that records, and shows rows as they come, and one that explains what was
 * stored. So a recording reads the same now and later, and Ctrl-C loses nothing. */
#include <signal.h>
#include <stdio.h>

#include "base/buffer.h"
#include "client/arguments.h"
#include "client/ask.h"
#include "client/gc/print.h"
#include "client/output.h"
#include "client/port.h"

static const struct cli_option gc_options[] = {
    DIAGNOSTIC_PORT_OPTIONS,
    {"duration", 'd', OPTION_DURATION, "D", "record the process for this long, or until Ctrl-C", NULL},
    {"allocations", 0, OPTION_FLAG, NULL, "add allocated bytes by type, sampled; slows allocation", NULL},
    {"detail", 0, OPTION_FLAG, NULL, "record reserved sizes, joins and pinned objects; lengthens pauses", NULL},
    {"events", 0, OPTION_FLAG, NULL, "print every event with all its fields", NULL},
    {"verbose", 'v', OPTION_FLAG, NULL, "print each collection's phases, generations and heaps", NULL},
    {"list", 0, OPTION_FLAG, NULL, "list the stored recordings", NULL},
    {"remove", 0, OPTION_COUNT, "ID", "delete a stored recording", NULL},
    {0},
};

/* Rows may run to gigabytes, so JSON is printed as it comes: the array `streamed`, then the other members. */
static struct {
    int64_t recording;
    const char *streamed;
    size_t rows;
    json_t *collections; /* where the events are what is streamed */
} output;

static bool take_row(const struct invocation *invocation, const char *name, const char *text, size_t size,
                     struct error *error)
{
    bool is_streamed = !strcmp(name, output.streamed);
    if (invocation->wants_json && is_streamed) {
        if (!output.rows++)
            printf("{\"%s\": [", name);
        printf("%s\n%.*s", output.rows > 1 ? "," : "", (int)size, text);
        return true;
    }
    json_t *row = json_loadb(text, size, 0, NULL);
    if (!row)
        return fail(error, "the daemon sent a row that is not JSON");
    if (!is_streamed) {
        json_array_append(output.collections, row);
    } else if (json_has(row, "event")) {
        print_event(row);
    } else {
        if (!output.rows++)
            print_collection_heading();
        print_collection(row);
    }
    json_decref(row);
    return true;
}

static void take_recording(const struct invocation *invocation, const json_t *recording)
{
    if (!output.recording && !invocation->wants_json) {
        printf("Recording %s of %s (pid %s), %s", number_at(recording, "id").text,
               json_string_or(recording, "process", ""), number_at(recording, "pid").text,
               time_at(recording, "time").text);
        if (json_has(invocation->arguments, "duration"))
            printf(", for %s; Ctrl-C ends it sooner", duration_at(invocation->arguments, "duration").text);
        putchar('\n');
    }
    output.recording = json_int_at(recording, "id");
}

static bool on_event(struct invocation *invocation, const json_t *event, struct cursor data, struct error *error)
{
    if (json_has(event, "recording"))
        take_recording(invocation, json_object_get(event, "recording"));
    for (const uint8_t *end; data.left && (end = memchr(data.next, '\n', data.left)); cursor_u8(&data)) {
        size_t size = (size_t)(end - data.next);
        if (!take_row(invocation, json_string_or(event, "rows", ""), (const char *)cursor_take(&data, size), size,
                      error))
            return false;
    }
    return !fflush(stdout) || fail(error, "cannot write the output: %m");
}

/* Leaves the arguments ready for explaining the recording. */
static bool record(struct invocation *invocation, const char *word, struct error *error)
{
    json_t *arguments = invocation->arguments;
    if ((word && !take_target_word(invocation, word, error)) || !pass_diagnostic_port(invocation, error))
        return false;
    json_set_text(arguments, "live", invocation->wants_json ? NULL : output.streamed);
    /* Ctrl-C is to take effect only while we wait for the daemon, and not end us in the middle of a row. */
    sigset_t interrupt, usual;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, &usual);
    json_t *result = ask_daemon(invocation, "gc-record", arguments, error);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    if (!result && !(invocation->was_interrupted && output.recording))
        return false;
    if (json_int_at(result, "rows_not_sent"))
        printf("Rows left out, as they were not read in time: %s; `gcdump-cli gc %lld --all` has them\n",
               count_at(result, "rows_not_sent").text, (long long)output.recording);
    json_decref(result);
    json_object_set_new(arguments, "recording", json_sprintf("%lld", (long long)output.recording));
    json_object_set_new(arguments, "await_end", json_true());
    if (!invocation->wants_json) {
        json_object_set_new(arguments, "without_rows", json_true());
        json_object_del(arguments, "events");
    }
    return true;
}

static bool name_source(struct invocation *invocation, const char *word, struct error *error)
{
    json_t *arguments = invocation->arguments;
    bool is_file = word && names_a_file(word);
    if (json_has(arguments, "duration"))
        return is_file ? fail_usage(error, "--duration is for a running process, and %s is a file", word)
                       : record(invocation, word, error);
    if (json_has(json_object_get(arguments, "target"), "port"))
        return fail_usage(error, "to record through --diagnostic-port, add --duration D");
    if (!is_file) {
        json_set_text(arguments, "recording", word);
        return true;
    }
    json_t *file = pass_file(invocation, word, error);
    return file && !json_object_update_new(arguments, file);
}

static void finish_json(json_t *result)
{
    if (!output.rows)
        printf("{\"%s\": [", output.streamed);
    if (strcmp(output.streamed, "collections") != 0)
        json_object_set(result, "collections", output.collections);
    printf("\n], ");
    json_dumpf(result, stdout, JSON_EMBED | JSON_REAL_PRECISION(15));
    puts("}");
}

static json_t *explain(struct invocation *invocation, const char *word, struct error *error)
{
    json_t *arguments = invocation->arguments;
    output.streamed = json_bool_at(arguments, "events") ? "events" : "collections";
    output.collections = json_array();
    invocation->on_event = on_event;
    if (!invocation->wants_json) {
        json_object_set_new(arguments, "brief", json_boolean(!json_bool_at(arguments, "verbose")));
        json_object_set_new(arguments, "without_rows", json_boolean(json_bool_at(arguments, "events")));
    }
    json_t *result = name_source(invocation, word, error) ? ask_daemon(invocation, "gc", arguments, error) : NULL;
    if (result && invocation->wants_json)
        finish_json(result);
    return result;
}

static json_t *run_gc(struct invocation *invocation, struct error *error)
{
    json_t *arguments = invocation->arguments;
    const char *word = invocation->words.count ? invocation->words.items[0] : NULL;
    bool lists = json_bool_at(arguments, "list"), removes = json_has(arguments, "remove");
    if (invocation->words.count + removes > 1 || lists + removes + json_has(arguments, "duration") > 1) {
        error_set(error, OUTCOME_USAGE,
                  "gc records, shows, lists or removes one thing at a time; see gcdump-cli gc --help");
        return NULL;
    }
    if (!lists && !removes)
        return explain(invocation, word, error);
    if (word && !take_target_word(invocation, word, error))
        return NULL;
    json_t *result = ask_daemon(invocation, lists ? "gc-list" : "gc-remove", arguments, error);
    if (result)
        json_object_set_new(result, "shown",
                            lists ? json_incref(json_object_get(result, "recordings")) : json_copy(result));
    return result;
}

static void print_gc(const struct invocation *invocation, const json_t *result)
{
    if (json_has(result, "recordings")) {
        print_recordings(result);
    } else if (json_has(result, "removed")) {
        printf("Removed recording %s.\n", number_at(result, "removed").text);
    } else {
        const json_t *omitted = json_object_get(result, "omitted");
        if (json_has(omitted, "collections") && !json_bool_at(invocation->arguments, "without_rows"))
            printf("These paused longest; %s more not shown; use --top N or --all\n",
                   count_at(omitted, "collections").text);
        print_gc_summary(result);
    }
}

static const struct cli_command gc_command = {
    .name = "gc",
    .rank = 90,
    .usage = "TARGET --duration D | [RECORDING] | FILE.nettrace",
    .summary = "Record garbage collections, and explain their pauses",
    .details = "With --duration it watches a running process, forces no collection, and stores what it saw.\n"
               "Without, it shows a .nettrace file or a stored recording: its id, or the latest of an app, of a\n"
               "pid or of all.\n",
    .words = OWN_WORDS,
    .takes_target_options = true,
    .options = gc_options,
    .table_rows = 20,
    .json_member = "shown",
    .run = run_gc,
    .print = print_gc,
};
REGISTER_CLI_COMMAND(gc_command);
