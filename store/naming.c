#include "store/naming.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "store/snapshots.h"

#define LATEST "latest"
#define LONGEST_LABEL 200
#define FROM_HISTORY " FROM snapshot s JOIN process p ON p.id = s.process WHERE s.id > 0 AND"

static const char *store_path(const struct store *store)
{
    return sqlite3_db_filename(store->db, "main");
}

static int64_t latest(struct store *store, const json_t *filter, int64_t back)
{
    return store_integer(store,
                         "SELECT id FROM (SELECT ?1, s.id, s.time_ms" FROM_HISTORY SQL_PROCESS_FILTER ")"
                         " ORDER BY time_ms DESC, id DESC LIMIT 1 OFFSET ?1",
                         SQL_INT(back), SQL_NAMED(filter));
}

static int64_t latest_of(struct store *store, const char *member, json_t *value, int64_t back)
{
    json_t *filter = json_pack("{so}", member, value);
    int64_t id = latest(store, filter, back);
    json_decref(filter);
    return id;
}

/* {count, names} of the last few that fit. */
static json_t *recent_apps(struct store *store, const json_t *filter)
{
    return store_row(store,
                     "SELECT count(*) AS count, group_concat(name, ', ') AS names FROM (SELECT p.name" FROM_HISTORY
                         SQL_PROCESS_FILTER "GROUP BY p.name COLLATE NOCASE ORDER BY max(s.id) DESC LIMIT 20)",
                     SQL_NAMED(filter));
}

static void fail_for_no_snapshots(struct store *store, const json_t *filter)
{
    json_t *apps = recent_apps(store, NULL);
    char *wanted = json_has(filter, "name")  ? xasprintf("'%s'", json_string_at(filter, "name"))
                   : json_has(filter, "pid") ? xasprintf("pid %" PRId64, json_int_at(filter, "pid"))
                                             : xstrdup("that process");
    if (json_int_at(apps, "count"))
        store_fail(store, "there are no snapshots of %s in %s; name one of its apps: %s", wanted, store_path(store),
                   json_string_at(apps, "names"));
    store_fail(store, "there are no snapshots in %s; take one with gcdump-cli collect", store_path(store));
    free(wanted);
    json_decref(apps);
}

static int64_t latest_of_only_app(struct store *store, const json_t *filter)
{
    json_t *apps = recent_apps(store, filter);
    if (json_int_at(apps, "count") > 1)
        store_fail_with(store, OUTCOME_USAGE, "the store holds several apps; add the name of one of them: %s",
                        json_string_at(apps, "names"));
    json_decref(apps);
    int64_t id = latest(store, filter, 0);
    if (!id)
        fail_for_no_snapshots(store, filter);
    return id;
}

static int64_t find(struct store *store, const char *word, const json_t *filter, bool by_process)
{
    int64_t number, back = 0;
    struct error ignored;
    if (parse_count(word, &number, &ignored)) {
        int64_t id = store_integer(store, "SELECT id FROM snapshot WHERE id = ?", SQL_INT(number));
        /* A number that was once a snapshot's must not come to mean another, such as the latest of pid 1. */
        bool may_be_pid =
            by_process && number > store_integer(store, "SELECT seq FROM sqlite_sequence WHERE name = 'snapshot'");
        return id || !may_be_pid ? id : latest_of(store, "pid", json_integer(number), 0);
    }
    int64_t id = store_integer(store, "SELECT id FROM snapshot WHERE label = ? AND id > 0 ORDER BY id DESC LIMIT 1",
                               SQL_TEXT(word));
    if (id)
        return id;
    const char *tilde = strrchr(word, '~');
    char *stem =
        tilde && parse_count(tilde + 1, &back, &ignored) ? xstrndup(word, (size_t)(tilde - word)) : xstrdup(word);
    if (!strcasecmp(stem, LATEST))
        id = latest(store, filter, back);
    else if (by_process)
        id = latest_of(store, "name", json_text(stem), back);
    free(stem);
    return id;
}

static int64_t found(struct store *store, const char *word, int64_t id)
{
    if (!id)
        store_fail(store, "there is no snapshot '%s' in %s; gcdump-cli list shows those that there are", word,
                   store_path(store));
    return id;
}

int64_t snapshot_named(struct store *store, const char *word, const json_t *filter)
{
    return word ? found(store, word, find(store, word, filter, true)) : latest_of_only_app(store, filter);
}

int64_t snapshot_named_exactly(struct store *store, const char *word)
{
    int64_t id = find(store, word, NULL, false);
    if (!id && find(store, word, NULL, true))
        store_fail_with(store, OUTCOME_USAGE, "'%s' is a process, not a snapshot; give ids from gcdump-cli list %s",
                        word, word);
    if (store_integer(store, "SELECT count(*) FROM snapshot WHERE label = ?", SQL_TEXT(word)) > 1)
        store_fail_with(store, OUTCOME_USAGE, "several snapshots have the label '%s'; give ids from gcdump-cli list",
                        word);
    return found(store, word, id);
}

int64_t snapshot_before(struct store *store, int64_t id)
{
    int64_t before = store_integer(store,
                                   "SELECT s.id FROM snapshot s JOIN snapshot this ON this.process = s.process"
                                   " WHERE this.id = ?1 AND (s.time_ms, s.id) < (this.time_ms, this.id)"
                                   " ORDER BY s.time_ms DESC, s.id DESC LIMIT 1",
                                   SQL_INT(id));
    if (before)
        return before;
    int64_t earlier_life = store_integer(store,
                                         "SELECT max(s.id)" FROM_HISTORY " s.id < ?1 AND p.name = (SELECT name"
                                         " FROM process WHERE id = (SELECT process FROM snapshot WHERE id = ?1))",
                                         SQL_INT(id));
    int64_t later = store_integer(store,
                                  "SELECT id FROM snapshot WHERE process = (SELECT process FROM snapshot WHERE id = ?1)"
                                  " AND id != ?1 ORDER BY time_ms DESC, id DESC LIMIT 1",
                                  SQL_INT(id));
    if (id < 0)
        store_fail_with(store, OUTCOME_USAGE, "a file has no earlier snapshot; name two things to compare");
    else if (later)
        store_fail(store,
                   "snapshot %" PRId64 " is the first of its process; compare it with a later one: gcdump-cli diff "
                   "%" PRId64 " %" PRId64,
                   id, id, later);
    else if (earlier_life)
        store_fail(store,
                   "snapshot %" PRId64 " is the first of its process; collect again, or compare with another process "
                   "of that app: gcdump-cli diff %" PRId64 " %" PRId64,
                   id, earlier_life, id);
    else
        store_fail(store, "snapshot %" PRId64 " is the first of its process; collect again, then compare", id);
    return 0;
}

bool label_is_valid(const char *label, struct error *error)
{
    if (!label[strspn(label, "0123456789")] || !strcasecmp(label, LATEST) || strpbrk(label, "/~") || *label == '-')
        return fail_usage(
            error, "cannot use the label '%s': it could be taken for an id, an option, a file or '" LATEST "'", label);
    return strlen(label) <= LONGEST_LABEL || fail_usage(error, "a label may have at most %d bytes", LONGEST_LABEL);
}
