"""Verdicts on planted leaks and healthy workloads."""
import contextlib
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import APPS, MIB, App, Cli, app_command, dotnet_host

# The command of LeakApp, and the holder, the type and the pattern that the verdict must name.
PLANTED = {
    "collection": ("Planted.Leaks.auditLog", "Planted.AuditRecord", "collection"),
    "event": ("Planted.Leaks.PriceChanged", "Planted.Subscriber", "event"),
    "timers": ("System.Threading.TimerQueue.", "Planted.Poller", "timer"),
    "cancellation": ("Planted.Leaks.shutdown", "Planted.Upload", "cancellation"),
    "weaktable": ("Planted.Leaks.documents", "Planted.Annotation", "weak-table"),
    "finalizer": ("Planted.Connection (finalizer queue)", "Planted.Connection", "finalizer"),
    "tasks": ("Planted.Leaks.neverReady", "Planted.Job", "task"),
    "backlog": ("Planted.Leaks.outbox", "Planted.Message", "channel"),
    "pinned": ("System.Byte[] (pinned)", "System.Byte[]", "pinned"),
    "threadstatic": ("System.Collections.Generic.List<Planted.Scratch>", "Planted.Scratch", "thread-static"),
    "loadcontext": ("Planted.Plugin.State", "System.Byte[]", "load-context"),
    "twoholders": ("Planted.Leaks.sessionsBy", "Planted.Session", "collection"),
}
LESS_COMMON = {
    "values": ("Planted.Leaks.samples", "System.Collections.Generic.List<System.Int64>", "collection"),
    "text": ("Planted.Leaks.transcript", "System.Text.StringBuilder", None),
    "field": ("Planted.Tenant.Visits", "Planted.Visit", "collection"),
    "threadlocal": ("Planted.Leaks.drafts", "Planted.Draft", "thread-local"),
    "interned": ("System.String", "System.String", "interned"),
}


def watch(cli, app, *commands, snapshots=6):
    """Takes a snapshot after each round of the commands, and returns the verdict."""
    for _ in range(snapshots):
        for command in commands:
            app.say(command)
        cli.run("collect", app.pid)
    return cli.json("leaks")


def edit_store(cli, script):
    cli.run("shutdown")
    with contextlib.closing(sqlite3.connect(cli.store / "store.db")) as store:
        store.executescript(script)


def shapes(verdict):
    return {row["holder"]: row["shape"] for row in verdict["set_apart"]}


@pytest.fixture
def leaky(start_app):
    return start_app(name="LeakApp")


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """The verdict on each leak, in a process of its own. A collection mostly waits, so several run at once."""
    if not dotnet_host() or not (APPS / "LeakApp").is_dir():
        pytest.skip("needs the .NET SDK to build LeakApp")
    folder = tmp_path_factory.mktemp("planted")

    def judge(leak):
        with Cli(folder / leak) as cli, App(app_command("LeakApp")) as app:
            return watch(cli, app, "churn 2000", f"{leak} 1000")

    with ThreadPoolExecutor(4) as pool:
        return {leak: pool.submit(judge, leak) for leak in PLANTED}


@pytest.mark.parametrize("leak", PLANTED)
def test_the_planted_holder_is_the_only_suspect(planted, leak):
    verdict = planted[leak].result()
    holder, item, pattern = PLANTED[leak]
    assert verdict["verdict"] == "leak"
    [suspect] = verdict["suspects"]
    assert suspect["holder"].startswith(holder)
    assert (suspect["steps"][-1]["type"], suspect["pattern"]) == (item, pattern)
    assert 5.5 * MIB < suspect["retained_bytes"] <= suspect["held_bytes"] < 8 * MIB
    assert suspect["intervals_grown"] == 5 and suspect["bytes_per_hour"] > 0
    if leak == "twoholders":
        assert [row["name"] for row in suspect["shared_by"]] == [holder + "Age", holder + "Id"]
    if leak == "loadcontext":
        assert "System.EventHandler" in suspect["load_context_path"]


@pytest.mark.parametrize("runtime", [3, 8, 10])
def test_many_leaks_at_once_are_each_found(cli, start_app, runtime):
    leaks = {**PLANTED, **LESS_COMMON}
    verdict = watch(cli, start_app(runtime, "LeakApp"), "churn 2000", *(f"{leak} 1000" for leak in leaks), snapshots=5)
    found = {(suspect["steps"][-1]["type"], suspect["pattern"]) for suspect in verdict["suspects"]}
    # Before .NET 9 a thread's statics hang from a handle, as those of generic classes do.
    thread_static = {"thread-static": "unnamed-static"} if runtime < 9 else {}
    assert found == {(item, thread_static.get(pattern, pattern)) for _, item, pattern in leaks.values()}
    assert "Planted.Tenant.Visits" in [suspect["holder"] for suspect in verdict["suspects"]]
    rates = [suspect["bytes_per_hour"] for suspect in verdict["suspects"]]
    assert rates == sorted(rates, reverse=True)


def test_native_growth_is_told_from_managed(cli, leaky):
    verdict = watch(cli, leaky, "churn 2000", "native 20000")
    assert (verdict["verdict"], verdict["suspects"]) == ("native", [])
    assert verdict["native"]["grown_bytes"] > 70 * MIB and "native allocations" in verdict["native"]["hint"]
    assert "native memory of LeakApp" in cli.error("leaks", "--fail", code=4)


def test_a_little_native_growth_is_only_watched_while_a_process_starts(cli, leaky):
    verdict = watch(cli, leaky, "native 8000")
    assert verdict["verdict"] == "none" and "first minutes" in verdict["to_watch"]
    edit_store(cli, "UPDATE snapshot SET time_ms = time_ms + 3600000")
    assert cli.json("leaks")["verdict"] == "native"


@pytest.mark.parametrize("workload, holder, shape", [("churn", "pages", None), ("warm", "prices", "levelled"),
                                                     ("sawtooth", "batch", "sawtooth")])
def test_a_healthy_workload_has_no_leak(cli, leaky, workload, holder, shape):
    verdict = watch(cli, leaky, "churn 2000", f"{workload} 2000")
    assert (verdict["verdict"], verdict["suspects"]) == ("none", [])
    assert shapes(verdict).get(f"Planted.Workloads.{holder}") == shape
    assert "No leak" in cli.run("leaks", "--fail").stdout


def test_growth_in_the_last_interval_is_not_called_harmless(cli, leaky):
    watch(cli, leaky, "churn 10", snapshots=2)
    verdict = watch(cli, leaky, "event 3000", snapshots=1)
    assert (verdict["verdict"], shapes(verdict)["Planted.Leaks.PriceChanged"]) == ("none", "step")
    assert "Take more snapshots" in cli.run("leaks").stdout


def test_a_web_service_is_healthy_until_it_leaks(cli, start_app):
    web = start_app(name="WebApp")
    assert watch(cli, web, "load 400")["verdict"] == "none"
    [suspect] = watch(cli, web, "leak 400", snapshots=4)["suspects"]
    assert (suspect["holder"], suspect["pattern"], suspect["count"]) == ("Web.PriceFeed.Changed", "event", 1600)
    assert suspect["steps"][-1]["type"] == "Web.Basket"
    assert "grew in 4 of the last 4 intervals" in suspect["evidence"]


@pytest.mark.parametrize("leak, holder, pattern", [("stop", "Lifetime", "cancellation"),
                                                   ("hook", "_onChange", "event")])
def test_a_leak_inside_the_framework_is_not_blamed_on_what_lies_far_above(cli, start_app, leak, holder, pattern):
    [suspect] = watch(cli, start_app(name="WebApp"), f"{leak} 400", snapshots=4)["suspects"]
    assert suspect["pattern"] == pattern and holder in suspect["holder"]


def test_a_chain_in_an_async_local_is_recognised(cli, leaky):
    """Apart from the others, as their timers and callbacks would capture it."""
    [suspect] = watch(cli, leaky, "asynclocal 1000", snapshots=4)["suspects"]
    assert (suspect["steps"][-1]["type"], suspect["pattern"]) == ("Planted.Scope", "async-local")


def test_a_leak_that_passes_between_two_holders_is_still_a_leak(cli, leaky):
    [suspect] = watch(cli, leaky, "handover 1000")["suspects"]
    assert "Planted.Parcel" in [row["name"] for row in suspect["types"]]
    assert suspect["grown_bytes"] == pytest.approx(5 * 1056000, rel=0.05)


def test_multiplying_assemblies_are_no_all_clear_while_they_are_small(cli, leaky):
    verdict = watch(cli, leaky, "assemblies 15", snapshots=4)
    assert verdict["verdict"] == "none" and "more loaded assemblies" in verdict["to_watch"]
    assert "Take more snapshots" in cli.run("leaks").stdout


@pytest.mark.parametrize("runtime", [3, 8, 10])
def test_a_variable_of_an_async_loop_is_named(cli, start_app, runtime):
    [suspect] = watch(cli, start_app(runtime, "LeakApp"), "loop 1000", snapshots=4)["suspects"]
    assert (suspect["holder"], suspect["pattern"]) == ("Planted.Leaks.{async KeepReadings}.readings", "collection")


def test_one_quiet_interval_is_no_all_clear_and_what_was_not_judged_is_named(cli, start_app):
    replica, app = start_app(name="LeakApp"), start_app(name="LeakApp")
    watch(cli, app, "event 1000", snapshots=2)
    cli.run("collect", replica.pid)
    watch(cli, app, "event 1000", snapshots=2)
    assert watch(cli, app, snapshots=1)["other_pids"] == [replica.pid]
    newer = cli.json("collect", app.pid, "--types-only")
    edit_store(cli, "UPDATE snapshot SET time_ms = time_ms + 3600000 * id")
    text = cli.run("leaks").stdout
    assert "Grew, then levelled off" in text and "Take more snapshots" in text
    assert f"Snapshot {newer['id']} (" in text and f"give its pid: {replica.pid}" in text
    assert cli.json("leaks", app.pid)["other_pids"] == []


def test_one_snapshot_gives_the_largest_holders_and_no_judgement(cli, leaky):
    assert "no snapshots in" in cli.error("leaks")
    verdict = watch(cli, leaky, "churn 10", "event 3000", snapshots=1)
    assert (verdict["verdict"], verdict["suspects"]) == ("too-few-snapshots", [])
    largest = [row["holder"] for row in verdict["largest"]]
    assert largest[:2] == ["Planted.Workloads.pages", "Planted.Leaks.PriceChanged"]
    text = cli.run("leaks", "leakapp", "--fail").stdout
    assert "cannot be judged" in text and f"gcdump-cli collect {leaky.pid} --every" in text
    assert re.search("no snapshots of 'OtherApp' .* its apps: LeakApp$", cli.error("leaks", "OtherApp"))
    assert "import each file" in cli.error("leaks", "1.gcdump", "2.gcdump")


def test_the_verdict_outlives_the_graphs_and_the_process(cli, start_app):
    first = start_app(name="LeakApp")
    watch(cli, first, "warm 5000", "collection 1000", snapshots=4)
    edit_store(cli, """DELETE FROM chunk; UPDATE snapshot SET graph_bytes = NULL, rss_bytes = 100 << 20,
        limit_bytes = 200 << 20, time_ms = (SELECT min(time_ms) FROM snapshot) - 3600000 * (4 - id)""")
    verdict = watch(cli, start_app(name="LeakApp"), "event 1000", snapshots=2)
    assert verdict["other_pids"] == []
    assert verdict["to"]["pid"] == first.pid != verdict["newer_process"]["pid"]
    [suspect] = verdict["suspects"]
    # An item is an object of 24 bytes, an array of 1,024, and 8 in the list, whose array doubles.
    assert suspect["bytes_per_hour"] == pytest.approx(1056000, rel=0.01)
    assert verdict["seconds_to_limit"] == pytest.approx(3600 * 100 * MIB / 1056000, rel=0.01)
    text = cli.run("leaks", "--fail", code=4).stdout
    assert "so this is an earlier one" in text and "200 MiB memory limit" in text

    assert cli.json("leaks", "--since", "150m")["snapshots"] == 3
    assert cli.json("leaks", "--since", "90m")["verdict"] == "too-few-snapshots"
    assert cli.json("holders", 4)["holders"][1]["name"] == "Planted.Leaks.auditLog"
    assert "has no graph" in cli.error("paths", 4, "--type", "AuditRecord")


def test_imported_files_of_one_process_are_a_series(cli, leaky, tmp_path):
    for number in range(1, 4):
        leaky.say("collection 1000")
        cli.run("collect", leaky.pid, "-o", tmp_path / f"{number}.gcdump")
    cli.run("rm", 1, 2, 3)
    for number in range(1, 4):
        cli.run("import", tmp_path / f"{number}.gcdump")
    [suspect] = cli.json("leaks")["suspects"]
    assert suspect["holder"].endswith("auditLog")


def test_analyses_that_are_missing_are_made_and_one_that_fails_is_explained(cli, leaky):
    before = watch(cli, leaky, "collection 1000", snapshots=4)
    edit_store(cli, "DELETE FROM holder; DELETE FROM analysis; UPDATE type_total SET retained_bytes = NULL")
    assert cli.json("leaks")["suspects"] == before["suspects"]

    edit_store(cli, """DELETE FROM analysis WHERE snapshot = 1; UPDATE chunk SET bytes = x'00' WHERE snapshot = 1""")
    assert "cannot analyse snapshot 1: the stored graph is damaged" in cli.error("holders", 1)
    assert "Retained sizes are not known" in cli.run("report", 1).stdout
    verdict = cli.json("leaks")
    assert (verdict["verdict"], verdict["snapshots"], verdict["unanalysed"]) == ("leak", 3, 1)
    assert "damaged" in verdict["no_analysis"]


def test_an_analysis_that_a_shutdown_interrupts_is_made_later(cli, leaky):
    leaky.say("doublechain 1000000")
    cli.run("collect", leaky.pid, "--force")
    waiting = [cli.start(*words) for words in (["holders"], ["leaks"], ["paths", "--type", "DoubleLink"])]
    waiting[0].kill()
    cli.run("shutdown")
    for command in waiting[1:]:
        _, complaint = command.communicate(timeout=60)
        assert (command.returncode, len(complaint.splitlines())) in [(0, 0), (1, 1)]
    waiting[0].communicate()
    assert cli.json("holders")["holders"][0]["count"] == 1000000
