"""Rules, series and retention, on a real runtime."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import DAEMON, MIB, App, dotnet_host, status_kib, wait_until
from unattended import UNHINDERED, configure, uniquely_named, write_config

pytestmark = pytest.mark.skipif(not dotnet_host(), reason="needs .NET")


@pytest.fixture
def service(tmp_path):
    """A running app with a name of its own, and the command that starts another."""
    name, command = uniquely_named(tmp_path)
    with App(command) as app:
        app.name, app.command = name, command
        yield app


def pids(cli):
    return [snapshot["pid"] for snapshot in cli.json("list")]


def rule_row(cli, **wanted):
    """Waits until the first row of `status` has these members."""
    def matching():
        row = cli.json("status")["rules"][0]
        return all(row.get(key) == value for key, value in {"collecting": False, **wanted}.items()) and row
    return wait_until(matching)


def test_a_rule_follows_its_service_across_a_restart_and_leaves_others_alone(cli, service, app):
    configure(cli, f"[rule r]\nname = {service.name.upper()}\nuser = {os.getuid()}\nevery = 100ms\n{UNHINDERED}")
    wait_until(lambda: len(pids(cli)) >= 2)
    service.__exit__()
    wait_until(lambda: cli.json("status")["rules"] == [{"rule": "r", "pid": None, "looking": False}])
    assert "no process matches" in cli.run("status").stdout
    with App(service.command) as successor:
        wait_until(lambda: successor.pid in pids(cli))
    assert set(pids(cli)) == {service.pid, successor.pid}
    assert app.say("fullcollections") == "0"


def test_a_launcher_is_watched_once_it_has_become_the_service(cli, service):
    configure(cli, f"[rule r]\nname = {service.name}\nevery = 1h\nwarm_up = 1h\n")
    with App(["sh", "-c", 'echo waiting; read line; exec "$@"', "sh", *service.command]) as launcher:
        configure(cli, f"[rule again]\nname = {service.name}\nevery = 1h\nwarm_up = 1h\n")
        rule_row(cli, pid=service.pid, hold="warm-up")
        launcher.say("go")
        wait_until(lambda: launcher.pid in [row["pid"] for row in cli.json("status")["rules"]])


def test_growth_takes_a_baseline_and_then_fires_on_growth(cli, service):
    configure(cli, f"[rule r]\nname = {service.name}\ngrowth = 100%\n{UNHINDERED}")
    row = rule_row(cli, pid=service.pid, trigger=None)
    [baseline] = cli.json("list")
    assert row["growth_at_bytes"] == 2 * baseline["rss_bytes"]
    service.say("orders", 300000)
    wait_until(lambda: len(pids(cli)) > 1)
    assert cli.json("list")[1]["rss_bytes"] >= row["growth_at_bytes"]


def test_watching_does_not_touch_the_process_until_it_nears_its_limit(cli, service):
    headroom = cli.json("collect", service.pid, "--dry-run")["headroom_bytes"]
    threshold = 2.5 * 1024 * status_kib(service.pid, "VmRSS")
    configure(cli, f"[rule r]\nname = {service.name}\nnear_limit = {100 * threshold / (threshold + headroom):f}%\n"
              + UNHINDERED)
    rule_row(cli, pid=service.pid, trigger=None)
    assert (pids(cli), service.say("fullcollections")) == ([], "0")
    service.say("orders", 700000)
    wait_until(lambda: pids(cli))
    assert "rule r collects from " in (log := (cli.store / "gcdumpd.log").read_text()) and ": near-limit" in log


@pytest.mark.parametrize("keys, hold, words", [("cooldown = 1h\npause_budget = 100%", "cooldown", "the cooldown"),
                                               ("pause_budget = 0.00001%", "pause-budget", "the pause budget"),
                                               ("max_pause = 10ms", "back-off", "the back-off, after 1 failure")])
def test_holds_survive_a_killed_daemon(cli, service, keys, hold, words):
    service.say("orders", 50000)
    configure(cli, f"[rule r]\nname = {service.name}\nevery = 100ms\nwarm_up = 0\n{keys}\n")
    before = rule_row(cli, hold=hold)
    collections = service.say("fullcollections")
    cli.run("prune")  # It queues behind what the daemon has yet to write.
    daemon = cli.daemon_pid()
    os.kill(daemon, signal.SIGKILL)
    wait_until(lambda: not status_kib(daemon, "VmRSS"))
    assert 0 < rule_row(cli, hold=hold)["next_in_ms"] <= before["next_in_ms"] + 10
    assert "held back by " + words in cli.run("status").stdout
    assert service.say("fullcollections") == collections
    assert len(pids(cli)) == (hold != "back-off")
    cli.run("collect", service.pid)


def test_a_process_that_cannot_be_reached_is_reported(cli, tmp_path):
    name, command = uniquely_named(tmp_path)
    with App(command, {"DOTNET_EnableDiagnostics": "0"}):
        configure(cli, f"[rule r]\nname = {name}\nevery = 1h\n{UNHINDERED}")
        rule_row(cli, hold="back-off")
        [failure] = wait_until(lambda: cli.json("status")["failures"])
    assert "DOTNET_EnableDiagnostics=0" in failure["message"]


def test_a_bad_file_is_named_and_a_bad_reload_keeps_the_old_rules(cli):
    configure(cli, "[rule old]\nname = no-such-app\nevery = 1h\n")
    configure(cli, "[rule new]\nname = no-such-app\nevrey = 1h\n")
    mistake = f"{cli.store}/gcdumpd.conf:3: unknown key 'evrey'; did you mean 'every'?"
    status = cli.json("status")
    assert (status["rules"][0]["rule"], status["config"]["error"]) == ("old", mistake)
    assert mistake in cli.run("status").stdout
    check = subprocess.run([DAEMON, "--check-config"], env=cli.env, capture_output=True, text=True)
    assert (check.returncode, check.stderr) == (1, f"gcdumpd: {mistake}\n")
    cli.run("shutdown")
    assert mistake in cli.error("list")
    path = write_config(cli, "[rule new]\nname = no-such-app\nevery = 1h\n")
    assert subprocess.check_output([DAEMON, "--check-config", path], text=True) == f"{path} is valid: 1 rule\n"


def test_a_series_outlives_its_client(cli, app):
    cli.run("status")
    app.say("orders", 100000)
    client = cli.start("collect", app.pid, "--every", "200ms", "--count", 3, "--label", "run")
    wait_until(lambda: cli.json("status")["series"] or client.poll() is not None)
    client.send_signal(signal.SIGHUP)
    client.communicate()
    wait_until(lambda: not cli.json("status")["series"])
    assert [snapshot["label"] for snapshot in cli.json("list")] == ["run-1", "run-2", "run-3"]


def test_a_series_can_be_seen_and_cancelled(cli, app):
    assert "--count" in cli.error("collect", app.pid, "--every", "1m", code=2)
    assert "refused" in cli.error("collect", app.pid, "--every", "1h", "--count", 6, "--max-pause", 0, code=3)
    assert cli.json("collect", app.pid, "--every", "1h", "--count", 6)["pid"] == app.pid
    [series] = cli.json("status")["series"]
    assert (series["taken"], series["count"], series["every_ms"]) == (1, 6, 3600000)
    assert "under way" in cli.error("collect", app.pid, "--every", "1m", "--count", 2)
    assert "after 1 of 6" in cli.run("cancel", app.pid).stdout
    assert cli.json("status")["series"] == []


def test_a_series_ends_with_its_process(cli, app):
    cli.run("collect", app.pid, "--every", "100ms", "--count", 1000)
    app.__exit__()
    wait_until(lambda: not cli.json("status")["series"])
    assert "exited" in cli.json("status")["failures"][0]["message"]


def store_bytes(cli):
    return sum(path.stat().st_size for path in Path(cli.store).glob("store.db*") if path.suffix != ".db-shm")


def test_pruning_keeps_the_ends_and_the_summaries_and_returns_the_space(cli, app):
    app.say("orders", 100000)
    for _ in range(5):
        cli.run("holders", cli.json("collect", app.pid)["id"])
    cli.run("pin", 3)
    snapshots = cli.json("list")
    limit = cli.json("prune")["bytes_after"] - snapshots[1]["graph_bytes"] * 3 // 2
    foretold = cli.json("prune", "--dry-run", "--limit", limit)["removed"]
    assert sorted((row["what"], row["id"]) for row in foretold) == [("graph", 2), ("graph", 4)]
    assert cli.json("list") == snapshots

    configure(cli, f"[store]\nlimit = {limit}\n")
    wait_until(lambda: store_bytes(cli) <= limit)
    assert [snapshot["id"] for snapshot in cli.json("list") if snapshot["graph_bytes"]] == [1, 3, 5]
    assert cli.json("diff", 2, 4)["from"]["id"] == 2
    assert cli.json("holders", 2)["holders"]
    cli.run("verify")


def test_collection_is_refused_when_what_is_kept_fills_the_store(cli, app):
    app.say("orders", 300000)
    assert cli.json("collect", app.pid, "--label", "kept")["graph_bytes"] > MIB
    configure(cli, "[store]\nlimit = 1M\n")
    assert "pinned and labelled snapshots take about" in cli.error("collect", app.pid, code=3)
    cli.run("rm", "kept")
    cli.run("collect", app.pid, "--types-only")
