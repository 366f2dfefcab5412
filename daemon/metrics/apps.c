#include "daemon/metrics/apps.h"

#include "base/clock.h"
#include "daemon/leaks/verdict.h"
#include "daemon/metrics/page.h"
#include "store/types.h"

#define HOUR_MS 3600000
#define OLDEST_SNAPSHOT_HOURS (7 * 24)
#define MOST_SUSPECTS 5

static void add_if_known(json_t *page, const char *family, const char *labels, const json_t *row, const char *key,
                         double scale)
{
    if (json_has(row, key))
        page_add(page, family, labels, json_number_at(row, key) * scale);
}

static void add_types(struct store *reader, const struct app_samples *samples, int64_t snapshot, const char *app)
{
    json_t *types = types_report(reader, snapshot, NULL, BY_BYTES, samples->most_types), *type;
    size_t index;
    json_array_foreach(types, index, type) {
        char *labels = labels_with(app, "type", json_string_or(type, "name", ""));
        add_if_known(samples->page, "type_bytes", labels, type, "bytes", 1);
        add_if_known(samples->page, "type_objects", labels, type, "count", 1);
        free(labels);
    }
    json_decref(types);
}

static void add_leaks(struct store *reader, json_t *page, int64_t snapshot, const char *app)
{
    json_t *verdict = verdict_of_life(reader, snapshot, 0), *suspect;
    char *labels = labels_with(app, "verdict", json_string_or(verdict, "verdict", ""));
    page_add(page, "leak_verdict", labels, 1);
    free(labels);
    add_if_known(page, "leak_time_to_limit_seconds", app, verdict, "seconds_to_limit", 1);
    size_t index;
    json_array_foreach(json_object_get(verdict, "suspects"), index, suspect) {
        if (index == MOST_SUSPECTS)
            break;
        labels = labels_with(app, "holder", json_string_or(suspect, "holder", ""));
        add_if_known(page, "leak_bytes_per_second", labels, suspect, "bytes_per_hour", 1000.0 / HOUR_MS);
        add_if_known(page, "leak_retained_bytes", labels, suspect, "retained_bytes", 1);
        free(labels);
    }
    json_decref(verdict);
}

static void add_app(struct store *reader, const struct app_samples *samples, const json_t *row)
{
    json_t *page = samples->page;
    char *of_name = labels_with("", "app", json_string_or(row, "name", ""));
    char *of_unit = labels_with(of_name, "unit", json_string_or(row, "unit", ""));
    char *labels = labels_with(of_unit, "uid", json_string_or(row, "uid", ""));
    /* Two names may be one once they are cut. */
    if (!json_has(json_object_get(page, "heap_bytes"), labels)) {
        add_if_known(page, "heap_bytes", labels, row, "bytes", 1);
        add_if_known(page, "heap_objects", labels, row, "objects", 1);
        add_if_known(page, "resident_bytes", labels, row, "rss_bytes", 1);
        add_if_known(page, "memory_limit_bytes", labels, row, "limit_bytes", 1);
        add_if_known(page, "snapshot_timestamp_seconds", labels, row, "time_ms", 1e-3);
        add_if_known(page, "snapshot_pause_seconds", labels, row, "pause_ms", 1e-3);
        add_types(reader, samples, json_int_at(row, "id"), labels);
        add_leaks(reader, page, json_int_at(row, "id"), labels);
    }
    free(of_name);
    free(of_unit);
    free(labels);
}

json_t *app_samples_refresh(struct store *reader, void *context)
{
    struct app_samples *samples = context;
    int64_t since_ms = (wall_ms() / HOUR_MS - OLDEST_SNAPSHOT_HOURS) * HOUR_MS;
    json_t *state = store_row(reader,
                              "SELECT ? AS since_ms, ? AS apps, ? AS types, count(*) AS snapshots, max(id) AS newest,"
                              " (SELECT count(*) FROM analysis WHERE failure IS NULL) AS analysed"
                              " FROM snapshot WHERE id > 0",
                              SQL_INT(since_ms), SQL_INT(samples->most_apps), SQL_INT(samples->most_types));
    if (json_equal(state, samples->made_from))
        return state;
    json_decref(samples->page);
    samples->page = json_object();
    /* Beside max(), SQLite gives the other columns of the row that has the maximum. */
    json_t *apps = store_rows(reader,
                              "SELECT max(s.id) AS id, p.name, p.unit, CAST(p.uid AS TEXT) AS uid, time_ms, bytes,"
                              " objects, rss_bytes, limit_bytes, pause_ms FROM snapshot s JOIN process p"
                              " ON p.id = s.process WHERE s.id > 0 AND s.file IS NULL AND time_ms >= ?"
                              " GROUP BY p.name, p.unit, p.uid ORDER BY 1 DESC",
                              SQL_INT(since_ms));
    const json_t *app;
    size_t index;
    json_array_foreach(apps, index, app) {
        bool is_omitted = (int64_t)index >= samples->most_apps;
        page_add(samples->page, "apps_omitted", "", is_omitted);
        if (!is_omitted)
            add_app(reader, samples, app);
    }
    json_decref(apps);
    add_if_known(samples->page, "store_snapshots", "", state, "snapshots", 1);
    json_decref(samples->made_from);
    samples->made_from = reader->failed ? NULL : json_copy(state);
    return state;
}
