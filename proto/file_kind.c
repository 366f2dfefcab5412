#include "proto/file_kind.h"

#include <elf.h>
#include <sys/param.h>

#include "base/memory.h"
#include "proto/gcdump_format.h"

#define MAGIC(bytes) bytes, sizeof bytes - 1
#define A_PROCESS_DUMP(kind)                                                                                           \
    kind ", which holds memory and no heap graph; open it with dotnet-dump, or take a snapshot of the live process "   \
         "with `gcdump-cli collect`"

static bool starts_with(struct cursor start, const char *magic, size_t size)
{
    return start.left >= size && !memcmp(start.next, magic, size);
}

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
        {MAGIC("MDMP"), A_PROCESS_DUMP("a Windows process dump")},
        {MAGIC("\xcf\xfa\xed\xfe"), A_PROCESS_DUMP("a macOS program or core dump")},
        {MAGIC(ELFMAG), "a program or library, not a .gcdump or .nettrace"},
        {MAGIC("MZ"), "an assembly or program, not a .gcdump or .nettrace; name a running process without a path"},
        {MAGIC("PK\3\4"), "a zip archive; unpack it first"},
        {MAGIC("\x1f\x8b"),
         "compressed with gzip; unpack it first, or pipe `zcat` into this command with - as the file"},
        {MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd; unpack it first"},
        {MAGIC("\xfd"
               "7zXZ"),
         "compressed with xz; unpack it first"},
        {MAGIC("BZh"), "compressed with bzip2; unpack it first"},
        {MAGIC("7z\xbc\xaf"), "a 7-Zip archive; unpack it first"},
        {MAGIC("SQLite format 3"), "an SQLite database; to read a store, give its folder to --store"},
        {MAGIC("JAVA PROFILE"), "a Java heap dump, not one of .NET"},
        {MAGIC("\xff\xfe"),
         "UTF-16 text, which is what `>` in Windows PowerShell makes of a binary file; copy it again "
         "another way"},
        {MAGIC("version https://git-lfs"), "a Git LFS pointer; fetch its content with `git lfs pull`"},
    };
    if (!start.left)
        return "empty; the tool that wrote it may have failed";
    if (!memcmp(start.next, GCDUMP_SIGNATURE, MIN(start.left, GCDUMP_SIGNATURE_SIZE)))
        return "a .gcdump that was cut off after a few bytes; copy it again";
    if (starts_with(start, MAGIC(ELFMAG)) && start.left >= EI_NIDENT + 2 && load_u16(start.next + EI_NIDENT) == ET_CORE)
        return A_PROCESS_DUMP("a process core dump");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (starts_with(start, known[i].magic, known[i].size))
            return known[i].description;
    return is_text(start) ? "text, not a .gcdump or .nettrace" : "neither a .gcdump nor a .nettrace";
}

enum file_kind file_kind_of(struct cursor start, struct error *error)
{
    if (starts_with(start, MAGIC(GCDUMP_SIGNATURE)))
        return FILE_GCDUMP;
    if (starts_with(start, MAGIC("Nettrace")))
        return FILE_NETTRACE;
    error_set(error, OUTCOME_FAILED, "it is %s", describe(start));
    return FILE_OTHER;
}
