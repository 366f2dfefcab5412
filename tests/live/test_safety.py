"""The target comes first: refusals, turns, and whatever happens to us while it is being walked."""
import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import MIB, children, helpers, wait_until
from isolation import Connection, after, await_idle, descriptors, may_isolate, serving, stalled_store

needs_root = pytest.mark.skipif(not may_isolate(), reason="needs root, to make namespaces")
ORDERS = 60_000


@pytest.fixture
def shop(app):
    app.say("orders", ORDERS)
    return app


@contextlib.contextmanager
def no_gc_in(app):
    before = app.say("fullcollections")
    yield
    assert app.say("fullcollections") == before


class Cgroup:
    """Files that stand for a memory cgroup of either version, in a mount namespace."""

    def __init__(self, folder, free_mib):
        self.folder = folder
        (folder / "memory").mkdir(parents=True)
        for name in ["memory.max", "memory/memory.limit_in_bytes"]:
            (folder / name).write_text(str(4096 * MIB))
        self.leave(free_mib)

    def leave(self, free_mib):
        for name in ["memory.current", "memory/memory.usage_in_bytes"]:
            (self.folder / "new").write_text(str((4096 - free_mib) * MIB))
            (self.folder / "new").rename(self.folder / name)

    def prefix(self):
        return after(f"mount --bind {self.folder} /sys/fs/cgroup")


WITHOUT_CGROUPS = after("umount --lazy /sys/fs/cgroup")


def ask_for(cli, app, **options):
    cli.run("status")
    return Connection(cli.store / "control.sock").send("collect", target={"pid": app.pid}, **options)


def snapshot_from(connection):
    return connection.answer()["result"]["snapshots"][0]


def test_a_long_pause_is_refused_without_a_gc(cli, shop):
    with no_gc_in(shop):
        forecast = cli.json("collect", shop.pid, "--dry-run")
        assert forecast["max_pause_ms"] == 10_000 and forecast["earlier_snapshots"] == 0
        assert 0 < forecast["predicted_extra_bytes"] <= forecast["buffer_bytes"] <= forecast["headroom_bytes"] / 2
        assert "predicted from resident memory" in cli.run("collect", shop.pid, "--dry-run").stdout
        assert "would refuse" in cli.error("collect", shop.pid, "--dry-run", "--max-pause=1ms", code=3)
        assert cli.json("status")["failures"] == []
        message = cli.error("collect", shop.pid, "--max-pause=1ms", code=3)
    assert "paused for about" in message and "the limit is 1 ms" in message and "--max-pause 1s or --force" in message
    failure, = cli.json("status")["failures"]
    assert failure["refused"] and failure["pause_ms"] == 0 and cli.json("list") == []

    snapshot = cli.json("collect", shop.pid, "--max-pause=1ms", "--force")
    assert snapshot["predicted_pause_ms"] > 1 and snapshot["predicted_extra_bytes"] > 0 <= snapshot["extra_bytes"]
    assert "predicted from earlier snapshots" in cli.run("collect", shop.pid, "--dry-run").stdout


@needs_root
@pytest.mark.parametrize("runtime", [3, 8, 10])
def test_too_little_headroom_loses_the_snapshot_and_never_the_service(cli, start_app, tmp_path, runtime):
    cgroup = Cgroup(tmp_path / "cgroup", free_mib=28)
    app = start_app(runtime, prefix=cgroup.prefix())
    app.say("orders", 3 * ORDERS)
    with serving(cli, WITHOUT_CGROUPS):
        row = next(row for row in cli.json("ps") if row["pid"] == app.pid)
        assert (row["limit_bytes"], row["headroom_bytes"]) == (4096 * MIB, 28 * MIB)
        with no_gc_in(app):
            message = cli.error("collect", app.pid, code=3)
            assert "headroom of 28" in message and "raise its memory limit, or try --force" in message
            assert cli.json("collect", app.pid, "--force", "--dry-run")["buffer_bytes"] <= 14 * MIB
            cgroup.leave(6)
            assert "--force" not in cli.error("collect", app.pid, "--force", code=3)
        cgroup.leave(28)
        forced = cli.run("collect", app.pid, "--force", code=None)
        assert forced.returncode == 0 or ("events were lost" in forced.stderr and cli.json("list") == [])
        cgroup.leave(2000)
        assert cli.json("collect", app.pid)["limit_bytes"] == 4096 * MIB
        assert {cli.types(row["id"])["Shop.Order"]["count"] for row in cli.json("list")} == {3 * ORDERS}


@needs_root
def test_our_own_memory_is_checked_first_and_watched(cli, start_app, tmp_path):
    app = start_app(prefix=after("mount -t tmpfs tmpfs /sys/fs/cgroup"))
    app.say("orders", ORDERS)
    own = Cgroup(tmp_path / "cgroup", free_mib=70)
    with serving(cli, after(f"umount --lazy /sys/fs/cgroup; mount --bind {own.folder} /sys/fs/cgroup")) as daemon:
        with no_gc_in(app):
            message = cli.error("collect", app.pid, code=3)
        assert "gcdumpd would need about" in message and "--types-only" in message
        assert cli.json("collect", app.pid, "--types-only")["graph_bytes"] is None
        await_idle(cli)

        own.leave(1000)
        collection = ask_for(cli, app)
        os.kill(wait_until(lambda: helpers(daemon))[0], signal.SIGSTOP)
        own.leave(10)
        assert "the worker was stopped, as only 10" in collection.answer()["error"]


@needs_root
def test_a_full_disk_is_found_before_the_pause(cli, shop, tmp_path):
    cli.store.mkdir()
    cli.env["GCDUMPD_SOCKET"] = str(tmp_path / "socket")
    with serving(cli, after(f"mount -t tmpfs -o size=4m tmpfs {cli.store}"), ["--socket", tmp_path / "socket"]):
        with no_gc_in(shop):
            assert "of disk and the store has" in cli.error("collect", shop.pid, code=3)


def test_one_heap_is_walked_at_a_time_and_requests_share_it(cli, shop, start_app):
    other, given_up = start_app(), start_app()
    before = int(other.say("fullcollections"))
    with stalled_store(cli), no_gc_in(other):
        first = ask_for(cli, shop)
        first.await_progress("storing the snapshot")
        waiting = [ask_for(cli, app, **options) for app, options in
                   [(other, {}), (given_up, {}), (other, {"label": "shared"}), (other, {"types_only": True})]]
        for connection in waiting:
            connection.await_progress("queued behind")
        states = [job["state"] for job in cli.json("status")["jobs"] if job["job"] == "collect"]
        assert states == ["running"] + 4 * ["queued"]
        with waiting.pop(1):
            pass
        wait_until(lambda: given_up.pid not in [job.get("pid") for job in cli.json("status")["jobs"]])
    assert snapshot_from(first)["id"] == 1
    assert {(row["id"], row["label"]) for row in map(snapshot_from, waiting)} == {(2, "shared")}
    await_idle(cli)
    assert int(other.say("fullcollections")) == before + 1 and given_up.say("fullcollections") == "0"


def test_a_shared_snapshot_outlives_the_client_that_asked_first(cli, shop):
    daemon = cli.daemon_pid()
    with ask_for(cli, shop):
        worker = wait_until(lambda: helpers(daemon))[0]
        os.kill(worker, signal.SIGSTOP)
        second = ask_for(cli, shop)
        second.await_progress("SampleApp")
    cli.run("status")
    os.kill(worker, signal.SIGCONT)
    assert snapshot_from(second)["id"] == 1 and cli.json("status")["failures"] == []


def sockets_in(app):
    return sum(name.startswith("socket:") for name in descriptors(app.pid))


def test_a_stalled_store_does_not_stall_the_stream(cli, shop):
    usual = sockets_in(shop)
    with stalled_store(cli):
        collection = ask_for(cli, shop)
        collection.await_progress("storing the snapshot")
        wait_until(lambda: sockets_in(shop) == usual)
        assert cli.json("list") == []
    assert cli.types(snapshot_from(collection)["id"])["Shop.Order"]["count"] == ORDERS


@pytest.mark.parametrize("victim", ["client", "worker", "daemon"])
@pytest.mark.parametrize("runtime, ballast", [(3, 0), (8, 0), (8, 130), (10, 0)], ids=["3.1", "8", "8-large", "10"])
def test_a_kill_leaves_the_target_alive_and_clean(cli, start_app, runtime, ballast, victim):
    app = start_app(runtime)
    app.say("orders", ORDERS)
    app.say("ballast", ballast)
    usual = sockets_in(app)
    for moment in ["first session", "walk"]:
        daemon = cli.daemon_pid()
        wait_until(lambda: not children(daemon))
        collections = len(cli.json("list"))
        client = cli.start("collect", app.pid)
        if moment == "walk":
            wait_until(lambda: client.poll() is not None or "pausing it" in str(cli.json("status")["jobs"]))
        else:
            wait_until(lambda: client.poll() is not None or children(daemon) and sockets_in(app) > usual)
        for pid in {"client": [client.pid] * (client.poll() is None), "worker": helpers(daemon),
                    "daemon": [daemon]}[victim]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        said = client.communicate()[1]
        if client.returncode == 1:
            assert {"worker": "the worker was killed", "daemon": "the daemon ended"}[victim] in said
            assert victim == "daemon" or len(cli.json("list")) == collections
        await_idle(cli)
        app.say("collect")
        if (runtime, victim) == (3, "daemon"):
            cli.run("collect", app.pid)  # a GC writes nothing to a sweep's session, so only another sweep ends it
        wait_until(lambda: sockets_in(app) == usual, 20)
    snapshot = cli.json("collect", app.pid)
    assert snapshot["unnamed_types"] == 0 and cli.types(snapshot["id"])["Shop.Order"]["count"] == ORDERS
    assert snapshot["recipe"] == "streamed" or not ballast
    assert cli.json("verify")["ok"]


def test_a_worker_dies_with_the_daemon(cli, shop):
    daemon = cli.daemon_pid()
    with ask_for(cli, shop):
        worker = Path(f"/proc/{wait_until(lambda: helpers(daemon))[0]}")
        wait_until(lambda: "Seccomp:\t2" in (worker / "status").read_text())
        os.kill(int(worker.name), signal.SIGSTOP)
        os.kill(daemon, signal.SIGKILL)
        wait_until(lambda: not (worker / "exe").exists(), 20)


@pytest.mark.parametrize("blow, cause", [(signal.SIGKILL, "the process has exited"), (signal.SIGSTOP, "is stopped")])
def test_a_target_that_goes_meanwhile_is_named_as_the_cause(cli, start_app, tmp_path, blow, cause):
    app = start_app(env={"TMPDIR": str(tmp_path)})
    app.say("orders", 3 * ORDERS)
    collection = ask_for(cli, app)
    collection.await_progress("pausing it")
    os.kill(app.pid, blow)
    assert cause in collection.answer()["error"] and cause in cli.json("status")["failures"][0]["message"]
    assert cli.json("list") == []
    if blow == signal.SIGSTOP:
        os.kill(app.pid, signal.SIGCONT)
        assert cli.types(cli.json("collect", app.pid)["id"])["Shop.Order"]["count"] == 3 * ORDERS


def test_extra_walks_that_pass_the_budget_end_the_collection(cli, shop):
    """It is chance whether the app's own collections are walked, so this tries until they are."""
    shop.say("churn", 4)
    cli.run("collect", shop.pid)

    def gives_up():
        await_idle(cli)
        budget = 1.1 * cli.json("collect", shop.pid, "--dry-run")["predicted_pause_ms"]
        done = cli.run("collect", shop.pid, f"--max-pause={budget:.0f}ms", code=None)
        return done.returncode == 3 and "kept being walked" in done.stderr

    wait_until(gives_up, 120)
    assert cli.json("status")["failures"][0]["pause_ms"] > 0
    assert cli.types(cli.json("collect", shop.pid)["id"])["Shop.Order"]["count"] == ORDERS


def test_a_timeout_stores_nothing(cli, shop):
    assert "timed out after 20 ms; allow longer with --timeout" in cli.error("collect", shop.pid, "-t", "20ms")
    await_idle(cli)
    assert cli.json("list") == [] and "timed out" in cli.json("status")["failures"][0]["message"]
