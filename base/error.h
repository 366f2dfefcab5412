/* How a function says why it failed. It returns false or NULL, having filled the caller's `struct error`. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_position, first_argument) __attribute__((format(printf, format_position, first_argument)))

/* The exit codes of gcdump-cli. */
enum outcome {
    OUTCOME_DONE = 0,
    OUTCOME_FAILED = 1,
    OUTCOME_USAGE = 2,
    OUTCOME_REFUSED = 3,
    OUTCOME_GROWTH = 4,
};

struct error {
    enum outcome outcome;
    char message[2048]; /* one line: action, object, cause, then the remedy */
};

/* Fills `error`. The arguments may include its present message, to put context around it. */
void error_set(struct error *error, enum outcome outcome, const char *format, ...) PRINTF_LIKE(3, 4);

static inline bool error_returned(void)
{
    return false;
}

/* Each fills `error` and yields false. "%m" prints errno. */
#define fail_with(error, outcome, ...) (error_set(error, outcome, __VA_ARGS__), error_returned())
#define fail(error, ...) fail_with(error, OUTCOME_FAILED, __VA_ARGS__)
#define fail_usage(error, ...) fail_with(error, OUTCOME_USAGE, __VA_ARGS__)
