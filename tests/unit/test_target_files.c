/* The files of a target: which of them may be opened, and the symbols of its program. The target is this process. */
#include "tests/unit/support.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/units.h"
#include "daemon/assemblies/mapped_files.h"
#include "proto/native_symbols.h"

static bool was_opened(int fd)
{
    bool is_open = fd >= 0;
    close_fd(&fd);
    return is_open;
}

static void only_mapped_files_and_their_readable_neighbours_are_opened(void **state)
{
    (void)state;
    char *folder = make_scratch_folder(), *loaded = xasprintf("%s/loaded", folder),
         *other = xasprintf("%s/loaded.dbg", folder);
    write_scratch_file(folder, "loaded", "a");
    write_scratch_file(folder, "loaded.dbg", "b");
    write_scratch_file(folder, "loaded.dbg.dbg", "c");
    int fd = open(loaded, O_RDONLY | O_CLOEXEC), self = open("/proc/self", O_PATH | O_CLOEXEC);
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    char *through_proc = xasprintf("/proc/self/fd/%d", fd);
    struct mapped_files mapped = NO_MAPPED_FILES;
    struct error error;
    assert_false(was_opened(mapped_files_open(&mapped, loaded, &error)));
    mapped_files_update(&mapped, self);
    mapped_files_update(&mapped, -1);

    assert_true(was_opened(mapped_files_open(&mapped, loaded, &error)));
    assert_false(was_opened(mapped_files_open(&mapped, other, &error)));
    assert_false(was_opened(mapped_files_open(&mapped, folder, &error)));
    assert_false(was_opened(mapped_files_open(&mapped, through_proc, &error)));

    uid_t stranger = geteuid() + 1;
    require(chmod(other, 0600) == 0);
    assert_true(was_opened(mapped_files_open_beside(&mapped, loaded, ".dbg", geteuid())));
    assert_false(was_opened(mapped_files_open_beside(&mapped, loaded, ".dbg", stranger)));
    require(chmod(other, 0644) == 0);
    assert_true(was_opened(mapped_files_open_beside(&mapped, loaded, ".dbg", stranger)));
    assert_false(was_opened(mapped_files_open_beside(&mapped, other, ".dbg", geteuid())));

    require(rename(other, loaded) == 0);
    assert_false(was_opened(mapped_files_open(&mapped, loaded, &error)));

    mapped_files_free(&mapped);
    munmap(page, 1);
    close_fd(&fd);
    close_fd(&self);
    free(through_proc);
    free(loaded);
    free(other);
    remove_scratch_folder(folder);
}

/* Symbols as NativeAOT's compiler writes them, one byte apart. */
__asm__(".pushsection .rodata\n"
        "method_tables:\n"
        "\"_ZTV14App_Shop_Order\": .byte 0\n"
        "\"_ZTV23__Array<__Array<UInt8>>\": .byte 0\n"
        "\"_ZTV48Boxed_S_P_CoreLib_System_Nullable_1<App_Colour>\": .byte 0\n"
        "\"_ZTV8__Array<\": .byte 0\n"
        "not_a_type: .byte 0\n"
        ".popsection");
extern const char method_tables[] __attribute__((visibility("hidden")));
extern const char program_start[] __asm__("__executable_start");

static void native_types_are_spelled_from_symbols(void **state)
{
    (void)state;
    static const char *const expected[] = {"App_Shop_Order", "System.Byte[][]", "System_Nullable_1<App_Colour>",
                                           "__Array<", ""};
    size_t whole = 0;
    const char *bytes = read_file_at(AT_FDCWD, "/proc/self/exe", 256 * MIB, &whole);
    struct cursor program = cursor_over(bytes, whole);
    struct native_symbols symbols;
    struct error error;
    assert_succeeds(native_symbols_open(program, (struct cursor){0}, &symbols, &error), error);
    for (uint32_t i = 0; i < COUNT_OF(expected); i++) {
        struct buffer text = {0};
        native_symbols_spell(&symbols, (uint32_t)((uintptr_t)method_tables - (uintptr_t)program_start) + i, &text);
        buffer_put_u8(&text, 0);
        assert_string_equal(text.items, expected[i]);
        ARRAY_FREE(&text);
    }
    native_symbols_free(&symbols);
    for (size_t size = 0; size < program.left / 2; size += 1 + size / 4)
        assert_false(native_symbols_open(cursor_part(program, 0, size), (struct cursor){0}, &symbols, &error));
    free((void *)program.next);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_mapped_files_and_their_readable_neighbours_are_opened),
        cmocka_unit_test(native_types_are_spelled_from_symbols),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
