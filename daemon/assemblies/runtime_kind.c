#include "daemon/assemblies/runtime_kind.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "daemon/assemblies/mapped_files.h"
#include "daemon/server.h"
#include "daemon/target/target.h"

#define OLDEST_TESTED_NATIVE_AOT 10

/* NativeAOT's compiler puts its code in a section of this name, which stripping leaves. Closes `fd`. */
static bool has_managed_code(int fd)
{
    static const char wanted[] = "\0__managedcode";
    ElfW(Ehdr) header;
    ElfW(Shdr) section;
    char names[4096];
    ssize_t size = 0;
    if (pread(fd, &header, sizeof header, 0) == sizeof header && !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
        pread(fd, &section, sizeof section, (off_t)(header.e_shoff + header.e_shstrndx * sizeof section)) ==
            sizeof section)
        size = pread(fd, names, sizeof names, (off_t)section.sh_offset);
    close_fd(&fd);
    return size > 0 && memmem(names, (size_t)size, wanted, sizeof wanted);
}

static bool maps_library(const struct mapped_files *mapped, const char *prefix)
{
    ARRAY_EACH(file, &mapped->files)
        if (text_starts_with(text_file_name(file->path), prefix))
            return true;
    return false;
}

/* It is the program itself, which /proc gives even if it was replaced, or a library that a native program loaded. */
static bool maps_native_image(const struct mapped_files *mapped, int folder)
{
    struct error ignored;
    bool found = has_managed_code(openat(folder, "exe", O_RDONLY | O_CLOEXEC));
    ARRAY_EACH(file, &mapped->files)
        found = found || (file->has_code && has_managed_code(mapped_files_open(mapped, file->path, &ignored)));
    return found;
}

enum runtime_kind runtime_kind_of(int folder)
{
    struct mapped_files mapped = NO_MAPPED_FILES;
    mapped_files_update(&mapped, folder);
    /* Mono may go by CoreCLR's file name, but runs managed code without CoreCLR's compiler. */
    enum runtime_kind kind = RUNTIME_CORECLR;
    if (maps_library(&mapped, "libmonosgen") || maps_library(&mapped, "libmono-component-"))
        kind = RUNTIME_MONO;
    else if (maps_library(&mapped, "libcoreclr.so"))
        kind = maps_library(&mapped, "System.Private.CoreLib") && !maps_library(&mapped, "libclrjit.so")
                   ? RUNTIME_MONO
                   : RUNTIME_CORECLR;
    else if (maps_native_image(&mapped, folder))
        kind = RUNTIME_NATIVE_AOT;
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
