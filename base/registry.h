/* Tables that the linker gathers, so that a command or a job is described once, in its own file. Their order is
 * that of the file names. */
#pragma once

#define REGISTER(table, entry)                                                                                         \
    static __typeof__(entry) *const entry##_in_##table __attribute__((used, section(#table))) = &(entry)

/* Stands once at file scope, before REGISTRY_EACH. */
#define REGISTRY(table, type)                                                                                          \
    extern type *const __start_##table[] __attribute__((weak)), *const __stop_##table[] __attribute__((weak))

/* Declares `slot` as a pointer to each entry's pointer in turn. */
#define REGISTRY_EACH(slot, table)                                                                                     \
    for (__typeof__(&__start_##table[0]) slot = __start_##table; slot < __stop_##table; slot++)
