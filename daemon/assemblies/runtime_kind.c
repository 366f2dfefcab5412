#include "daemon/assemblies/runtime_kind.h"

#include <fcntl.h>
#include <link.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/assemblies/mapped_files.h"
#include "daemon/server.h"
#include "daemon/target/target.h"

#define OLDEST_TESTED_NATIVE_AOT 10
#define MOST_SECTIONS 64
#define LONGEST_STRING_TABLE (256 * KIB)
/* Both survive stripping: the section of NativeAOT's compiled code, and the function by which a host starts Mono. */
#define NATIVE_AOT_SECTION "__managedcode"
#define MONO_ENTRY_POINT "monovm_initialize"

/* Whether an ELF file has a section or symbol of this name. Closes `fd`, which may be -1. */
static bool mentions(int fd, const char *name)
{
    ElfW(Ehdr) header;
    bool is_elf = pread(fd, &header, sizeof header, 0) == sizeof header && !memcmp(header.e_ident, ELFMAG, SELFMAG);
    bool found = false;
    char *strings = xmalloc(LONGEST_STRING_TABLE);
    for (unsigned i = 0; is_elf && !found && i < MIN(header.e_shnum, MOST_SECTIONS); i++) {
        ElfW(Shdr) section;
        if (pread(fd, &section, sizeof section, (off_t)(header.e_shoff + i * sizeof section)) != sizeof section ||
            section.sh_type != SHT_STRTAB)
            continue;
        ssize_t size = pread(fd, strings, MIN(section.sh_size, LONGEST_STRING_TABLE), (off_t)section.sh_offset);
        found = size > 0 && memmem(strings, (size_t)size, name, strlen(name) + 1);
    }
    free(strings);
    close_fd(&fd);
    return found;
}

static enum runtime_kind kind_of_files(const struct mapped_files *mapped, int folder)
{
    struct error ignored;
    bool has_coreclr = false;
    ARRAY_EACH(file, &mapped->files) {
        /* Mono's runtime packs give it CoreCLR's file name. */
        bool is_called_coreclr = text_starts_with(text_file_name(file->path), "libcoreclr.so");
        if (text_starts_with(text_file_name(file->path), "libmonosgen") ||
            (is_called_coreclr && mentions(mapped_files_open(mapped, file->path, &ignored), MONO_ENTRY_POINT)))
            return RUNTIME_MONO;
        has_coreclr |= is_called_coreclr;
    }
    if (has_coreclr)
        return RUNTIME_CORECLR;
    /* The program itself, which /proc gives even if it was replaced, or a library that a native program loaded. */
    if (mentions(openat(folder, "exe", O_RDONLY | O_CLOEXEC), NATIVE_AOT_SECTION))
        return RUNTIME_NATIVE_AOT;
    ARRAY_EACH(file, &mapped->files)
        if (file->has_code && mentions(mapped_files_open(mapped, file->path, &ignored), NATIVE_AOT_SECTION))
            return RUNTIME_NATIVE_AOT;
    return RUNTIME_CORECLR;
}

enum runtime_kind runtime_kind_of(int folder)
{
    struct mapped_files mapped = NO_MAPPED_FILES;
    mapped_files_update(&mapped, folder);
    enum runtime_kind kind = kind_of_files(&mapped, folder);
    mapped_files_free(&mapped);
    return kind;
}

static void refuse_untested_runtimes(struct store *reader, const struct target *target, const json_t *options,
                                     const struct plan *plan)
{
    (void)plan;
    enum runtime_kind kind = json_bool_at(options, "force") ? RUNTIME_CORECLR : runtime_kind_of(target->folder);
    if (kind == RUNTIME_MONO)
        store_fail_with(reader, OUTCOME_REFUSED,
                        "it runs on Mono, which dumps its heap in another way that is not known to be safe, so its "
                        "pause cannot be predicted; --force tries anyway");
    if (kind == RUNTIME_NATIVE_AOT && (!target->process.runtime || target->runtime_major < OLDEST_TESTED_NATIVE_AOT))
        store_fail_with(reader, OUTCOME_REFUSED,
                        "it was built with NativeAOT before .NET %d, whose heap walk is not known to be safe; build it "
                        "with a newer .NET, or try --force",
                        OLDEST_TESTED_NATIVE_AOT);
}

static const struct service runtime_kind_service = {.admit = refuse_untested_runtimes};
REGISTER_SERVICE(runtime_kind_service);
