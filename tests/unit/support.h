/* What every unit test starts from: cmocka, and seeded randomness. SEED=N in the environment repeats or varies a run.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* ours, from base/error.h, is the one in use; fail_msg remains */
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())

#include "base/memory.h"

/* Unlike cmocka's own assertions, these tell the analyser that a failure does not return. */
#define require(condition) ((condition) ? (void)0 : fail_msg("%s", #condition))
#define assert_succeeds(call, error) ((call) ? (void)0 : fail_msg("%s: %s", #call, (error).message))
#define assert_contains(text, part) (strstr(text, part) ? (void)0 : fail_msg("'%s' lacks '%s'", text, part))

uint64_t random_u64(void);
/* From 0 up to `bound`, which is left out. */
uint64_t random_below(uint64_t bound);

/* A new folder, which remove_scratch_folder deletes with its content. */
char *make_scratch_folder(void);
void remove_scratch_folder(char *folder);
/* Writes a file under `folder`, making the folders on the way. */
void write_scratch_file(const char *folder, const char *path, const char *content);
