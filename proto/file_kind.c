#include "proto/file_kind.h"

#include <elf.h>
#include <sys/param.h>

#include "base/memory.h"
#include "proto/gcdump_format.h"

#define A_PROCESS_DUMP(kind)                                                                                           \
    kind ", which holds memory and no heap graph; open it with dotnet-dump, or take a snapshot of the live process "   \
         "with `gcdump-cli collect`"

static bool is_text(struct cursor start)
{
    for (uint8_t byte; start.left;)
        if ((byte = cursor_u8(&start)) < ' ' && byte != '\t' && byte != '\r' && byte != '\n')
            return false;
    return true;
}

static const char *describe(struct cursor start)
{
    static const struct {
        const char *magic;
        size_t size;
        const char *description;
    } known[] = {
        {LITERAL("MDMP"), A_PROCESS_DUMP("a Windows process dump")},
        {LITERAL("\xcf\xfa\xed\xfe"), A_PROCESS_DUMP("a macOS program or core dump")},
        {LITERAL(ELFMAG), "a program or library, not a .gcdump or .nettrace"},
        {LITERAL("MZ"), "an assembly or program, not a .gcdump or .nettrace; name a running process without a path"},
        {LITERAL("PK\3\4"), "a zip archive; unpack it first"},
        {LITERAL("\x1f\x8b"),
         "compressed with gzip; unpack it first, or pipe `zcat` into this command with - as the file"},
        {LITERAL("\x28\xb5\x2f\xfd"), "compressed with zstd; unpack it first"},
        {LITERAL("\xfd"
                 "7zXZ"),
         "compressed with xz; unpack it first"},
        {LITERAL("BZh"), "compressed with bzip2; unpack it first"},
        {LITERAL("7z\xbc\xaf"), "a 7-Zip archive; unpack it first"},
        {LITERAL("SQLite format 3"), "an SQLite database; to read a store, give its folder to --store"},
        {LITERAL("JAVA PROFILE"), "a Java heap dump, not one of .NET"},
        {LITERAL("\xff\xfe"),
         "UTF-16 text, which is what `>` in Windows PowerShell makes of a binary file; copy it again "
         "another way"},
        {LITERAL("version https://git-lfs"), "a Git LFS pointer; fetch its content with `git lfs pull`"},
    };
    if (!start.left)
        return "empty; the tool that wrote it may have failed";
    if (!memcmp(start.next, GCDUMP_SIGNATURE, MIN(start.left, GCDUMP_SIGNATURE_SIZE)))
        return "a .gcdump that was cut off after a few bytes; copy it again";
    if (cursor_starts_with(start, LITERAL(ELFMAG)) && start.left >= EI_NIDENT + 2 &&
        load_u16(start.next + EI_NIDENT) == ET_CORE)
        return A_PROCESS_DUMP("a process core dump");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (cursor_starts_with(start, known[i].magic, known[i].size))
            return known[i].description;
    return is_text(start) ? "text, not a .gcdump or .nettrace" : "neither a .gcdump nor a .nettrace";
}

enum file_kind file_kind_of(struct cursor start, struct error *error)
{
    if (cursor_starts_with(start, LITERAL(GCDUMP_SIGNATURE)))
        return FILE_GCDUMP;
    if (cursor_starts_with(start, LITERAL("Nettrace")))
        return FILE_NETTRACE;
    error_set(error, OUTCOME_FAILED, "it is %s", describe(start));
    return FILE_OTHER;
}
