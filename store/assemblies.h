/* What was read of the assemblies that processes loaded, and the source names that came of it. */
#pragma once

#include "base/cursor.h"
#include "heap/types.h"
#include "store/store.h"

/* One module of a process, on its way to having an assembly. */
struct module_reading {
    int64_t module; /* its row */
    char *path;
    uint32_t flags;
    uint8_t build_id[BUILD_ID_SIZE];

    int fd;               /* its file, or -1 */
    char *stamp;          /* which version of which file that is */
    int64_t assembly;     /* the row that was read from that same file before, or 0 */
    struct buffer digest; /* compressed; empty unless it was read now */
    char *unread;         /* why there is neither */
};

struct module_readings {
    struct module_reading *items;
    size_t count, capacity;
};

void module_readings_free(struct module_readings *readings);

/* Lists, in the order of their rows, the first `most` of a snapshot's modules past the row `after` that have no
 * assembly. */
void assemblies_list_missing(struct store *store, int64_t snapshot, int64_t after, int most,
                             struct module_readings *readings);
/* Sets `assembly` on each reading whose stamp is known. No owner is served what another's process supplied. */
void assemblies_recognise(struct store *store, uid_t owner, struct module_readings *readings);
/* Records how each reading ended. A new assembly makes its process's nameless types due for another look. */
void assemblies_save(struct store *store, int64_t snapshot, uid_t owner, const struct module_readings *readings);

/* Whether the snapshot has a type for which no source name has been looked for. */
bool assemblies_have_unspelled_types(struct store *store, int64_t snapshot);
/* `names` has a terminated string for each of the snapshot's types in order, which is empty if there is no name. */
void assemblies_save_spellings(struct store *store, int64_t snapshot, struct cursor names);

/* The address of the NativeAOT image whose types the snapshot has, or 0. */
uint64_t assemblies_native_base(struct store *store, int64_t snapshot);
/* Names such types, which the runtime never does. `names` is as above; `unread` says why it is empty, or is NULL. */
void assemblies_save_native_names(struct store *store, int64_t snapshot, uint64_t base, struct cursor names,
                                  const char *unread);

/* [{"module", "path", "unread"}], with those that were not read first. */
json_t *assemblies_report(struct store *store, int64_t snapshot);
