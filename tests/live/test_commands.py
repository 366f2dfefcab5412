"""ps, list, report, diff, pin and rm, as tables and as JSON."""
import datetime
import shutil
import sqlite3

import pytest

from harness import APPS, App, dotnet_host

SNAPSHOT_KEYS = {"id", "time", "pid", "process", "runtime", "label", "objects", "references", "bytes", "unnamed_types",
                 "pause_ms", "complete"}


@pytest.fixture
def grown(cli, app):
    """Snapshots 1 ("before") and 2, with 1,000 and 3,000 orders."""
    app.say("orders", 1000)
    cli.run("collect", app.pid, "--label", "before")
    app.say("orders", 2000)
    cli.run("collect", "-p", app.pid)
    return app


def row_named(rows, name):
    return next(row for row in rows if row["name"] == name)


def test_a_process_is_found_by_its_name_in_any_case(cli, app, tmp_path):
    name = f"Shop{app.pid}"
    for suffix in [".dll", ".runtimeconfig.json"]:
        shutil.copy(APPS / "SampleApp" / f"SampleApp{suffix}", tmp_path / f"{name}{suffix}")
    command = [dotnet_host(), tmp_path / f"{name}.dll"]
    with App(command) as first:
        row = next(row for row in cli.json("ps") if row["pid"] == first.pid)
        assert row["runtime"].startswith("10.") and row["rss_bytes"] > 0
        assert f"{first.pid}  {row['process']}" in cli.run("ps").stdout
        assert cli.json("collect", name.upper())["pid"] == first.pid
        with App(command) as second:
            message = cli.error("collect", "-n", name, code=2)
            assert str(first.pid) in message and str(second.pid) in message
            assert {row["pid"] for row in cli.json("collect", name, "--all-matching")} == {first.pid, second.pid}


def test_list_shows_snapshots_oldest_first(cli, grown):
    first, second = cli.json("list")
    assert SNAPSHOT_KEYS <= first.keys()
    assert (first["id"], first["label"], second["id"], second["label"]) == (1, "before", 2, None)
    taken = datetime.datetime.strptime(second["time"], "%Y-%m-%dT%H:%M:%S%z")
    assert abs(datetime.datetime.now(datetime.timezone.utc) - taken) < datetime.timedelta(hours=1)
    assert cli.json("list", "sampleapp", "--since", "1 H") == cli.json("list", grown.pid) == cli.json("list")
    assert [row["id"] for row in cli.json("list", "--top", 1)] == [2]
    assert "1 more row not shown" in cli.run("list", "--top", 1).stdout
    assert str(cli.store) in cli.run("list", "other").stdout


def test_report_sorts_filters_and_names_snapshots(cli, grown):
    for word, expected in [("1", 1), ("before", 1), ("latest", 2), ("latest~1", 1), ("SAMPLEAPP", 2)]:
        assert cli.json("report", word)["snapshot"]["id"] == expected
    assert "no snapshot 'latest~2'" in cli.error("report", "latest~2")
    for key, column in [("bytes", "bytes"), ("count", "count")]:
        figures = [row[column] for row in cli.json("report", "--sort", key)["types"]]
        assert figures == sorted(figures, reverse=True) and len(figures) > 20
    assert "choose bytes" in cli.error("report", "--sort", "colour", code=2)
    assert [row["name"] for row in cli.json("report", "--type", "shop.*[]")["types"]][0] == "Shop.Line[]"
    table = cli.run("report", "--top", 3).stdout
    assert "9,000" in table and "Shop.Line" in table and "more rows not shown" in table
    assert "not shown" not in cli.run("report", "--all").stdout
    assert cli.json("report", "-p", grown.pid)["snapshot"]["id"] == 3


def test_diff_gives_exact_changes_and_fails_above_a_size(cli, grown):
    diff = cli.json("diff")
    assert (diff["from"]["id"], diff["to"]["id"]) == (1, 2)
    order = row_named(diff["types"], "Shop.Order")
    assert (order["count_delta"], order["bytes_delta"], order["module"]) == (2000, 2000 * 48, "SampleApp.dll")
    assert sum(row["bytes_delta"] for row in diff["types"]) == diff["to"]["bytes"] - diff["from"]["bytes"]
    assert row_named(cli.json("diff", 2, "before")["types"], "Shop.Order")["count_delta"] == -2000
    assert "+2,000" in cli.run("diff", "SampleApp").stdout
    assert "grew by" in cli.error("diff", "--fail-above", "100 kb", code=4)
    cli.run("diff", "--fail-above", "1G")
    cli.run("diff", 2, 1, "--fail-above", "0")
    assert "first of its process; compare it with a later one: gcdump-cli diff 1 " in cli.error("diff", 1)


def test_diff_matches_types_across_restarts_and_runtimes(cli, grown, start_app):
    restarted = start_app(8)
    restarted.say("orders", 3500)
    cli.run("collect", restarted.pid)
    assert "gcdump-cli diff 2 3" in cli.error("diff")
    orders = [row for row in cli.json("diff", 2, 3)["types"] if row["name"] == "Shop.Order"]
    assert [row["count_delta"] for row in orders] == [500]


def test_rm_takes_all_or_none_and_ids_are_never_reused(cli, grown):
    cli.run("rm", code=2)
    assert "is a process" in cli.error("rm", "SampleApp", code=2)
    cli.run("pin", "before")
    assert "pinned" in cli.error("rm", 2, 1)
    assert len(cli.json("list")) == 2
    cli.run("unpin", 1)
    assert cli.run("rm", 2, 1).stdout == "Removed snapshot 2.\nRemoved snapshot 1.\n"
    assert cli.json("list") == []
    cli.run("shutdown")
    assert cli.json("collect", grown.pid)["id"] == 3
    assert cli.json("verify")["ok"]


def test_a_removed_id_is_not_taken_for_a_pid(cli, grown):
    with sqlite3.connect(cli.store / "store.db", timeout=60) as database:
        database.execute("UPDATE process SET pid = 2")
    cli.run("rm", 2)
    assert "no snapshot '2'" in cli.error("report", 2)
