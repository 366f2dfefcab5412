#include "daemon/leaks/native_owners.h"

#include "base/units.h"
#include "heap/load_contexts.h"

static const struct {
    const char *type, *what;
} NATIVE_OWNERS[] = {
    {LOADER_ALLOCATOR, "load contexts that have not unloaded"},
    {"System.Threading.Thread", "threads, each with a stack"},
    {"System.Reflection.RuntimeAssembly", "loaded assemblies, such as XmlSerializer and scripts make"}};

/* Their counts, by the names of their types. */
static json_t *count_owners(struct store *reader, int64_t snapshot)
{
    json_t *counts = json_object();
    for (sqlite3_stmt *row =
             store_query(reader,
                         "SELECT t.name, sum(count) FROM type_total total JOIN type t ON t.id = total.type"
                         " WHERE total.snapshot = ? AND t.name IN (?, ?, ?) GROUP BY 1",
                         SQL_INT(snapshot), SQL_TEXT(NATIVE_OWNERS[0].type), SQL_TEXT(NATIVE_OWNERS[1].type),
                         SQL_TEXT(NATIVE_OWNERS[2].type));
         store_step(reader, row);)
        json_set_int(counts, store_column_text(row, 0), sqlite3_column_int64(row, 1));
    return counts;
}

json_t *native_owners_multiplying(struct store *reader, int64_t first, int64_t middle, int64_t last)
{
    json_t *counts[] = {count_owners(reader, first), count_owners(reader, middle), count_owners(reader, last)};
    json_t *sentence = NULL;
    for (size_t i = 0; i < COUNT_OF(NATIVE_OWNERS) && !sentence; i++) {
        const char *type = NATIVE_OWNERS[i].type;
        int64_t before = json_int_at(counts[0], type), midway = json_int_at(counts[1], type),
                now = json_int_at(counts[2], type);
        if (now >= before + 20 && now >= before + before / 2 && now > midway + (now - before) / 4)
            sentence = json_sprintf("There are more %s: from %s to %s.", NATIVE_OWNERS[i].what,
                                    format_count(before).text, format_count(now).text);
    }
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        json_decref(counts[i]);
    return sentence;
}
