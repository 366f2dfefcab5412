"""`gc` on live processes agrees with what each runtime says of itself."""
import json
import os
import re
import signal

import pytest

from harness import MIB, SERVER_GC, children, wait_until

GC_MODES = pytest.mark.parametrize("env", [{}, SERVER_GC], ids=["workstation", "server"])
GENERATIONS = ["gen0", "gen1", "gen2", "loh", "poh"]
SMALL_GEN0 = {"COMPlus_GCgen0size": "400000", "COMPlus_GCgen0MaxBudget": "400000"}


def figures(app):
    return json.loads(app.say("figures"))


class Recording:
    """A `gc` command that has begun to record."""

    def __init__(self, cli, app, *options):
        self.cli = cli
        self.client = cli.start("gc", app.pid, "--duration", "10m", *options)
        self.id = int(self.client.stdout.readline().split()[1])

    def await_line(self, text):
        while text not in (line := self.client.stdout.readline()):
            assert line, self.client.stderr.read()
        return line

    def finish(self):
        """Leaves the rest of the text in `text`, and returns what was stored."""
        self.text, errors = self.client.communicate()
        assert (self.client.returncode, errors) == (0, "")
        return self.cli.json("gc", self.id)

    def interrupt(self):
        self.client.send_signal(signal.SIGINT)
        return self.finish()


def kinds_found(result):
    return {finding["kind"] for finding in result["findings"]}


def compare_with_the_runtime(cli, app, runtime):
    """Returns the background collections that were among those compared."""
    # The first background collection may block instead, while its thread starts.
    for work in ["chain 1500", "collect 2", "background 0"]:
        app.say(work)
    figures(app)
    recording = Recording(cli, app)
    app.say("collect", 2)
    before = figures(app)
    for work in ["churn 60 20", "holes 10", "background 3", "collect 1", "collect 2"]:
        app.say(work)
    after = figures(app)
    result = recording.interrupt()

    rows = result["collections"]
    assert [row["number"] for row in rows] == list(range(rows[0]["number"], after["counts"][0] + 1))
    rows = [row for row in rows if row["number"] > before["counts"][0]]
    assert all(row["complete"] and not row["ours"] for row in rows)
    for generation in range(3):
        assert sum(row["generation"] >= generation for row in rows) == \
            after["counts"][generation] - before["counts"][generation]
    assert result["settings"]["mode"] == ("server" if after["server"] else "workstation")
    assert result["settings"]["concurrent"] and (rows[-1]["heaps"] is not None) == after["server"]

    last = rows[-1]
    assert [one["name"] for one in last["generations"]] == GENERATIONS[:4 if runtime == 3 else 5]
    assert (last["bytes_after"], last["reason"]) == (after["heap_bytes"], "induced")
    assert last["free_bytes_after"] == pytest.approx(after["free_bytes"], abs=MIB)
    assert all(row["bytes_after"] > 45 * MIB for row in rows), "generations that were not collected still count"
    assert last["generations"][0]["reserved_bytes"] is last["pinned_object_bytes"] is result["allocations"] is None
    assert sum(row["allocated_bytes"] for row in rows) == \
        pytest.approx(after["allocated_bytes"] - before["allocated_bytes"], rel=0.15)
    if runtime >= 6:
        assert (last["promoted_bytes"], last["pinned_objects"]) == (after["promoted_bytes"], after["pinned_objects"])
        assert 0 < sum(last["phases_ms"].values()) <= last["pause_ms"]
    if runtime >= 8:
        assert [[one[key] for key in ("bytes_before", "free_bytes_before", "bytes_after", "free_bytes_after")]
                for one in last["generations"]] == after["generations"]
    # The runtime's clock stops before it wakes the threads, which on a loaded machine can take any time.
    if after["pause_ms"] is not None:
        assert sum(row["pause_ms"] for row in rows) >= 0.9 * (after["pause_ms"] - before["pause_ms"])
    assert result["summary"]["pause_ms"] >= sum(row["pause_ms"] for row in result["collections"]) - 0.1

    backgrounds = {row["number"]: row for row in rows if row["kind"] == "background"}
    for row in rows:
        assert row["kind"] != "foreground" or row["inside"] in backgrounds
        if outer := backgrounds.get(row["inside"]):
            assert outer["time_ms"] <= row["time_ms"] <= outer["time_ms"] + outer["duration_ms"]
    return backgrounds


@GC_MODES
@pytest.mark.parametrize("runtime", [3, 6, 8, 10])
def test_counts_sizes_and_pauses_are_the_runtimes_own(cli, start_app, runtime, env):
    """Now and then Server GC blocks when asked not to, so more processes are compared until one has not."""
    apps = (start_app(runtime, "GcApp", env={**env, **SMALL_GEN0}) for _ in range(4))
    assert any(compare_with_the_runtime(cli, app, runtime) for app in apps)


def test_a_quiet_process_is_not_collected_and_the_time_runs_out(cli, start_app):
    app = start_app(8, "GcApp")
    result = cli.json("gc", app.pid, "--duration", "200ms")
    assert result["collections"] == [] and figures(app)["counts"] == [0, 0, 0]
    assert result["recording"]["ended_by"] is None and result["summary"]["duration_ms"] >= 190
    assert "No collection was seen" in cli.run("gc", "gcapp").stdout


def test_lines_come_as_it_happens_and_the_findings_name_the_causes(cli, start_app):
    app = start_app(10, "GcApp", env={"DOTNET_gcConcurrent": "0", "DOTNET_GCHeapHardLimit": "40000000"})
    recording = Recording(cli, app)
    app.say("churn", 300, 100000)
    assert recording.await_line("small_allocation").split()[2:4] == ["0", "blocking"]
    result = recording.interrupt()
    assert not kinds_found(result) - {"time_in_gc"}
    assert (result["settings"]["concurrent"], result["settings"]["hard_limit_bytes"]) == (False, 1024 * MIB)

    recording = Recording(cli, app)
    for work in ["pin 300", "holes 30", "collect 2"]:
        app.say(work)
    assert kinds_found(recording.interrupt()) - {"time_in_gc"} == {"induced", "large_objects", "pinning",
                                                                   "fragmentation"}
    assert "in loh is free space" in recording.text and "Workstation GC, background collections off" in recording.text


@pytest.mark.parametrize("runtime", [3, 6, 10])
def test_allocations_and_detail(cli, start_app, runtime):
    app = start_app(runtime, "GcApp", env=SERVER_GC)
    recording = Recording(cli, app, "--allocations", "--detail")
    for work in ["bake 400", "large 20", "pin 200", "collect 2"]:
        app.say(work)
    result = recording.interrupt()
    rows = {row["name"]: row for row in result["allocations"]}
    assert rows["Loaf"]["bytes"] == pytest.approx(300 * MIB, rel=0.15) and rows["Loaf"]["sampled"]
    assert rows["Crumb"]["bytes"] == pytest.approx(100 * MIB, rel=0.25)
    assert rows["System.Byte[]"]["large_bytes"] == pytest.approx(20 * MIB, rel=0.1)
    assert "Allocations, sampled" in recording.text
    assert any(row["name"] == "System.Int16[]" and row["pins"] >= 200 for row in result["pinned_types"])
    last = result["collections"][-1]
    assert all(one["reserved_bytes"] >= one["bytes_after"] and one["reserved_bytes_before"] >= one["bytes_before"]
               for one in last["generations"])
    assert all(heap["join_wait_ms"] is not None for heap in last["heaps"] or [])
    assert "reserved" in cli.run("gc", "-v").stdout


def test_allocations_are_still_sampled_after_a_collection(cli, start_app):
    app = start_app(10, "GcApp")
    recording = Recording(cli, app, "--allocations")
    for work in ["collect 0", "bake 100"]:
        app.say(work)
    assert sum(row["bytes"] for row in recording.interrupt()["allocations"]) == pytest.approx(100 * MIB, rel=0.1)


@pytest.mark.parametrize("runtime", [3, 8, 10])
def test_a_recording_stands_aside_for_snapshots(cli, start_app, runtime):
    app = start_app(runtime, "GcApp")
    app.say("chain", 10)
    alone = cli.json("collect", app.pid)
    recordings = [Recording(cli, app) for _ in range(2)]
    app.say("collect", 1)
    snapshots = [cli.json("collect", app.pid) for _ in range(2)]
    for snapshot in snapshots:
        assert snapshot["unnamed_types"] == 0 and cli.types(snapshot["id"])["Link"]["count"] == 10_000
        assert snapshot["recipe"] != alone["recipe"] or snapshot["walks"] == alone["walks"]
    walked = [cli.json("report", snapshot["id"])["ledger"]["collection"] for snapshot in snapshots]

    def has_resumed(recording):
        app.say("collect", 0)
        return any(row["number"] > walked[-1] and row["generation"] < 2
                   for row in cli.json("gc", recording.id)["collections"])

    for recording in recordings:
        wait_until(lambda: has_resumed(recording))
        result = recording.interrupt()
        rows, summary = result["collections"], result["summary"]
        assert set(walked) <= {row["number"] for row in rows if row["ours"]} and not rows[0]["ours"]
        assert all(any(gap["from_ms"] <= row["time_ms"] <= gap["to_ms"] for gap in result["gaps"])
                   for row in rows if row["ours"])
        assert len(rows) + summary["unrecorded_collections"] == rows[-1]["number"] - rows[0]["number"] + 1
        assert "ours: forced by a snapshot" in recording.text and "Gap:" in recording.text


def test_live_events_include_those_that_are_otherwise_filtered_out(cli, start_app):
    app = start_app(10, "GcApp")
    recordings = [Recording(cli, app, "--events"), Recording(cli, app)]
    app.say("collect", 1)
    assert "number=1 generation=1 reason=induced" in recordings[0].await_line("GCStart")
    with_events, plain = (recording.interrupt()["collections"][0] for recording in recordings)
    assert with_events["marked_bytes"]["handles"] > 0 and plain["marked_bytes"] is None
    assert with_events["generations"] == plain["generations"]


def test_lost_events_are_reported(cli, start_app):
    app = start_app(10, "GcApp")
    recording = Recording(cli, app)
    [worker] = children(cli.daemon_pid())
    os.kill(worker, signal.SIGSTOP)
    try:
        app.say("collections", 20_000)
    finally:
        os.kill(worker, signal.SIGCONT)
    recording.client.send_signal(signal.SIGINT)
    text, _ = recording.client.communicate()
    summary = cli.json("gc", "--top", 1)["summary"]
    assert summary["lost_events"] > 0 and summary["collections"] < 20_000
    assert "Events that the runtime dropped" in text


@pytest.mark.parametrize("victim", ["app", "client", "worker", "daemon"])
def test_what_was_recorded_outlives_a_kill(cli, start_app, victim):
    app = start_app(10, "GcApp")
    recording = Recording(cli, app)
    app.say("collect", 2)
    wait_until(lambda: cli.json("gc", "--list")[0]["collections"])
    assert "still running" in cli.error("gc", "--remove", recording.id)
    daemon = cli.daemon_pid()
    pid = {"app": app.pid, "client": recording.client.pid, "worker": children(daemon)[0], "daemon": daemon}[victim]
    os.kill(pid, signal.SIGTERM if victim == "app" else signal.SIGKILL)
    recording.client.communicate()
    wait_until(lambda: not cli.json("gc", "--list")[0]["running"])
    result = cli.json("gc", app.pid)
    assert [row["reason"] for row in result["collections"]] == ["induced"]
    cause = {"app": "has exited|ended the session", "client": "interrupted", "worker": "worker was killed",
             "daemon": "daemon ended"}[victim]
    assert re.search(cause, result["recording"]["ended_by"])
    assert victim == "app" or cli.json("collect", app.pid)["unnamed_types"] == 0


def test_recordings_are_listed_named_and_removed(cli, start_app):
    assert "no recording in" in cli.error("gc")
    app = start_app(10, "GcApp")
    for _ in range(2):
        cli.run("gc", "-p", app.pid, "-d", "1ms")
    assert [(row["id"], row["process"]) for row in cli.json("gc", "--list")] == [(1, "GcApp"), (2, "GcApp")]
    assert cli.json("gc", "--list", "other") == []
    for words, expected in [([], 2), (["latest"], 2), ([1], 1), (["GCAPP"], 2), ([app.pid], 2), (["-p", app.pid], 2)]:
        assert cli.json("gc", *words)["recording"]["id"] == expected
    assert cli.json("gc", "--remove", 1) == {"removed": 1}
    assert "--duration" in cli.error("gc", 1) and "no recording 1" in cli.error("gc", "--remove", 1)
    assert "from 1ms" in cli.error("gc", app.pid, "-d", 0, code=2)
    assert "name a process" in cli.error("gc", "-d", 1, code=2)
    assert "one thing" in cli.error("gc", 1, 2, code=2)

    recordings = [Recording(cli, app) for _ in range(4)]
    assert [job["job"] for job in cli.json("status")["jobs"]] == ["gc"] * 4
    assert "4 recordings" in cli.error("gc", app.pid, "-d", 1, code=3)
    cli.run("shutdown")
    for recording in recordings:
        assert f"recording {recording.id} is kept" in recording.client.communicate()[1]
    assert [row["ended_by"] for row in cli.json("gc", "--list")][1:] == ["the daemon was shut down"] * 4
