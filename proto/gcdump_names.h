/* How .gcdump files spell types and roots. */
#pragma once

#include "heap/graph.h"

/* Objects above 1,000 bytes are filed under a type of their own for each power of ten. Class 0 is the type itself. */
#define GCDUMP_SIZE_CLASSES 7

static inline unsigned gcdump_size_class(uint64_t size)
{
    unsigned size_class = size > 1000;
    for (uint64_t bound = 10000; size >= bound && size_class < GCDUMP_SIZE_CLASSES - 1; bound *= 10)
        size_class++;
    return size_class;
}

/* As dotnet-gcdump spells it: "Ns.Map<System.Int64,Ns.Item[]> (Bytes > 10K)". */
char *gcdump_type_name(const struct heap_type *type, unsigned size_class) ALLOCATES;

/* The length of `name` without the size suffix of dotnet-gcdump or PerfView. */
size_t gcdump_unsuffixed_length(const char *name);
/* Undoes gcdump_type_name, but for the counts of generic arguments. Returns "" for a stand-in such as "UNKNOWN 0x7f".
 */
char *gcdump_runtime_name(const char *name) ALLOCATES;

bool gcdump_is_pseudo_type(const char *name);
/* The pseudo-node that such roots hang from; for statics, the one that their own pseudo-nodes hang from. */
const char *gcdump_root_group(enum root_kind kind);
/* The kind of the roots under any writer's pseudo-node, or ROOT_KIND_COUNT if it keeps nothing alive. */
enum root_kind gcdump_root_kind(const char *pseudo_type);
