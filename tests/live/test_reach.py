"""Finding a process wherever it runs, and saying why when it cannot be done."""
import contextlib
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import APPS, App, status_kib, wait_until
from isolation import CONTAINER, OWN_PIDS, PRIVATE_TMP, after, inner, may_isolate, public_folder, serving, socket_of

needs_root = pytest.mark.skipif(not may_isolate(), reason="needs root, to make namespaces")
NO_SOCKET = {"TMPDIR": "/proc/absent"}


@pytest.fixture
def folder():
    with public_folder() as path:
        yield path


def orders_in(cli, *target):
    snapshot = cli.json("collect", *target)
    assert snapshot["unnamed_types"] == 0
    return cli.types(snapshot["id"])["Shop.Order"]["count"]


def listed(cli):
    return {row["pid"]: row for row in cli.json("ps")}


def listen_at(path):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()
    listener.setblocking(False)
    return listener


@needs_root
def test_two_containers_that_are_both_pid_1(cli, start_app):
    apps = {orders: start_app(runtime, prefix=CONTAINER) for orders, runtime in [(10, 3), (20, 10)]}
    for orders, app in apps.items():
        app.say("orders", orders)
        assert Path(f"/proc/{inner(app.pid)}/status").read_text().count(f"NSpid:\t{inner(app.pid)}\t1\n")
        assert listed(cli)[inner(app.pid)]["process"] == "SampleApp"
        assert orders_in(cli, inner(app.pid)) == orders


@needs_root
def test_containers_that_share_a_tmp_and_have_their_own_clocks(cli, start_app, folder):
    """Each socket is named for pid 1, and for a start time that /proc does not show to us."""
    apps = {orders: start_app(prefix=[*OWN_PIDS, "--time", f"--boottime={orders}000"], env={"TMPDIR": str(folder)})
            for orders in [10, 20]}
    for orders, app in apps.items():
        app.say("orders", orders)
        assert orders_in(cli, inner(app.pid)) == orders


@needs_root
def test_a_private_tmp(cli, start_app):
    app = start_app(prefix=PRIVATE_TMP)
    app.say("orders", 10)
    assert not socket_of(app.pid).exists() and orders_in(cli, app.pid) == 10


@pytest.mark.parametrize("kind", ["long", "relative", "linked"])
def test_another_tmpdir(cli, start_app, folder, kind):
    real = folder / ("t" * (107 - len(str(socket_of(os.getpid(), folder))) - 3))
    real.mkdir()
    (folder / "link").symlink_to(real)
    tmpdir = {"long": str(real), "relative": f"../{folder.name}/link", "linked": f"{folder}/link/"}[kind]
    app = start_app(env={"TMPDIR": tmpdir}, cwd=folder)
    app.say("orders", 10)
    assert socket_of(app.pid, real).exists() and len(f"/proc/{app.pid}/root{socket_of(app.pid, real)}") > 108
    assert orders_in(cli, app.pid) == 10


def test_stale_sockets_beside_the_live_one(cli, start_app, folder):
    app = start_app(env={"TMPDIR": str(folder)})
    app.say("orders", 10)
    for key in [0, 1, 10 ** 12]:
        listen_at(folder / f"dotnet-diagnostic-{app.pid}-{key}-socket").close()
    assert orders_in(cli, app.pid) == orders_in(cli, "--diagnostic-port", folder) == 10


@needs_root
def test_a_reused_pid_is_another_process(cli, start_app, folder):
    """In a pid namespace of its own, the next pid can be chosen."""
    with serving(cli, OWN_PIDS) as pid:
        inside = ["nsenter", "--target", inner(pid), "--pid", "--mount", "sh", "-c",
                  'echo 4999 > /proc/sys/kernel/ns_last_pid; "$@"; true', "sh"]
        for orders in [10, 20]:
            app = start_app(prefix=inside, env={"TMPDIR": str(folder)})
            app.say("orders", orders)
            assert orders_in(cli, 5000) == orders
            os.kill(inner(inner(app.pid)), signal.SIGKILL)
            app.process.wait()
        with App([*inside, "sh", "-c", "echo ready; read line"], {"TMPDIR": str(folder)}):
            assert "not a .NET process" in cli.error("collect", 5000)
        first, second = cli.json("list")
        assert first["pid"] == second["pid"] and first["process_id"] != second["process_id"]
        assert "first of its process" in cli.error("diff")


def test_a_single_file_app_is_found_by_its_assembly_after_a_rename(cli, start_app, folder):
    if not (APPS / "SingleFile").is_dir():
        pytest.skip("needs the SDK, to build SingleFile")
    command = f"renamed{os.getpid()}"
    shutil.copy(APPS / "SingleFile/bundle/SingleFile", folder / command)
    with App([folder / command]) as app:
        assert "libcoreclr" not in Path(f"/proc/{app.pid}/maps").read_text()
        row = listed(cli)[app.pid]
        assert row["process"] == "SingleFile" and row["runtime"].startswith("10.")
        assert orders_in(cli, command) == orders_in(cli, "singlefile") == 10


@needs_root
@pytest.mark.parametrize("runtime", [3, 10])
def test_a_sidecar_that_shares_only_the_sockets_folder(cli, start_app, folder, runtime):
    app = start_app(runtime, prefix=OWN_PIDS, env={"TMPDIR": str(folder)})
    app.say("orders", 10)
    path = next(folder.glob("dotnet-diagnostic-1-*"))
    with serving(cli, OWN_PIDS):
        assert cli.json("ps") == []
        collections = app.say("fullcollections")
        assert "raise its memory limit" in cli.error("collect", "--diagnostic-port", path, "--memory-limit=50M", code=3)
        assert app.say("fullcollections") == collections
        assert orders_in(cli, "--diagnostic-port", f"{path},connect") == 10
        resident = 1024 * status_kib(inner(app.pid), "VmRSS")
        assert resident / 2 < cli.json("list")[0]["rss_bytes"] < resident * 2
        forecast = cli.json("collect", "--diagnostic-port", folder, "--dry-run")
        assert forecast["headroom_bytes"] is None and forecast["buffer_bytes"] <= 256 << 20
        assert forecast["earlier_snapshots"] == 1 and forecast["predicted_pause_ms"] > 0


@pytest.mark.parametrize("runtime", [5, 8, 10])
def test_a_suspended_runtime_that_dials_the_daemon_is_resumed(cli, start_app, runtime):
    cli.run("status")
    app = start_app(runtime, env={"DOTNET_DiagnosticPorts": str(cli.store / "runtimes.sock")})
    socket_of(app.pid).unlink()
    app.say("orders", 10)
    assert app.pid in listed(cli) and orders_in(cli, app.pid) == 10
    cli.run("shutdown")
    wait_until(lambda: app.pid in listed(cli))
    assert orders_in(cli, app.pid) == 10
    app.process.communicate()
    assert app.pid not in listed(cli)


@needs_root
def test_a_runtime_that_dials_from_another_container_is_found_by_name(cli, start_app):
    with serving(cli, OWN_PIDS):
        app = start_app(prefix=OWN_PIDS, env={"DOTNET_DiagnosticPorts": str(cli.store / "runtimes.sock"), **NO_SOCKET})
        app.say("orders", 10)
        assert [row["process"] for row in cli.json("ps")] == ["SampleApp"]
        assert orders_in(cli, "SampleApp") == 10


def test_collect_listens_for_a_runtime_that_starts_later(cli, start_app, folder):
    port = folder / "port"
    assert "no runtime dialled" in cli.error("collect", "--diagnostic-port", port, "-t", "50ms")
    client = cli.start("collect", "--diagnostic-port", port)
    wait_until(port.exists)
    app = start_app(env={"DOTNET_DiagnosticPorts": str(port), **NO_SOCKET})
    assert client.communicate()[1] == "" and cli.json("list")[0]["pid"] == app.pid
    assert cli.json("status")["failures"] == [] and "collect" not in [job["job"] for job in cli.json("status")["jobs"]]
    app.say("orders", 10)
    assert not port.exists() and orders_in(cli, "--diagnostic-port", port) == 10


@needs_root
def test_a_snapshot_records_the_unit_and_the_container(cli, app, folder):
    """The daemon is shown another /proc/PID/cgroup, so that no real cgroup is touched."""
    container = "0123456789abcdef" * 4
    (folder / "cgroup").write_text(f"0::/system.slice/shop{app.pid}.service/docker-{container}.scope\n")
    with serving(cli, after(f"mount --bind {folder}/cgroup /proc/{app.pid}/cgroup")):
        for target in [("--unit", f"shop{app.pid}"), ("--container", container[:12])]:
            snapshot = cli.json("collect", *target)
            assert [snapshot[key] for key in ["pid", "process", "unit", "container", "host"]] == [
                app.pid, "SampleApp", f"shop{app.pid}.service", container, socket.gethostname()]


def test_no_such_process_and_no_dotnet_process(cli, app):
    with subprocess.Popen(["true"]) as ended:
        os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)
        assert "it has exited" in cli.error("collect", ended.pid)
    assert "no such process" in cli.error("collect", ended.pid)
    assert "no .NET process has the unit" in cli.error("collect", "--unit", f"absent{app.pid}")
    assert "not a .NET process; gcdump-cli ps" in cli.error("collect", os.getpid())
    thread = max(int(task.name) for task in Path(f"/proc/{app.pid}/task").iterdir() if task.name != str(app.pid))
    assert f"a thread of the process with pid {app.pid}" in cli.error("collect", thread)


@pytest.mark.parametrize("runtime, env, cause", [
    (3, {"COMPlus_EnableDiagnostics": "0"}, "switched off by COMPlus_EnableDiagnostics=0; restart"),
    (10, {"DOTNET_EnableDiagnostics": "0"}, "switched off by DOTNET_EnableDiagnostics=0; restart"),
    (10, NO_SOCKET, "no diagnostics socket in /proc/absent"),
])
def test_a_process_without_a_socket(cli, start_app, runtime, env, cause):
    app = start_app(runtime, env=env)
    assert cause in cli.error("collect", app.pid)
    assert app.pid not in listed(cli) and "with no diagnostics socket" in cli.run("ps").stdout


def test_a_stale_socket(cli, start_app, folder):
    app = start_app(env={"TMPDIR": str(folder)})
    path = socket_of(app.pid, folder)
    path.unlink()
    listen_at(path).close()
    assert "socket is stale: nothing listens on it; restart" in cli.error("collect", app.pid)
    assert "stale" in cli.error("collect", "--diagnostic-port", path)
    path.rename(folder / f"dotnet-diagnostic-{app.pid}-1-socket")
    assert "is a stale one; restart" in cli.error("collect", app.pid)


def test_a_stopped_process(cli, app):
    os.kill(app.pid, signal.SIGSTOP)
    wait_until(lambda: listed(cli)[app.pid]["stopped"])
    assert f"stopped; resume it with kill -CONT {app.pid}" in cli.error("collect", app.pid)
    os.kill(app.pid, signal.SIGCONT)
    cli.run("collect", app.pid)


@pytest.mark.parametrize("plant", [os.symlink, os.link, os.rename])
def test_another_socket_under_the_targets_name_is_sent_nothing(cli, start_app, folder, plant):
    app = start_app(env={"TMPDIR": str(folder)})
    path = socket_of(app.pid, folder)
    path.unlink()
    with listen_at(folder / "other") as other:
        plant(folder / "other", path)
        cause = f"another process (pid {os.getpid()}) is listening" if plant == os.rename else "no diagnostics socket"
        assert cause in cli.error("collect", app.pid)
        if plant == os.symlink:
            assert "not a socket" in cli.error("collect", "--diagnostic-port", path)
            assert "no runtime listens" in cli.error("collect", "--diagnostic-port", folder)
        with contextlib.suppress(BlockingIOError), other.accept()[0] as connection:
            assert plant == os.rename and connection.recv(1) == b""


@needs_root
def test_a_link_is_followed_inside_the_targets_root(cli, start_app, folder):
    """The link means one folder to the target, and on the host another, with a socket of the same name."""
    (folder / "real").mkdir()
    (folder / "link").symlink_to(folder / "real")
    app = start_app(prefix=after(f"mount -t tmpfs tmpfs {folder}/real"), env={"TMPDIR": f"{folder}/link"})
    app.say("orders", 10)
    with listen_at(socket_of(app.pid, folder / "real")) as decoy:
        assert orders_in(cli, app.pid) == 10
        (folder / "link").unlink()
        (folder / "link").symlink_to(f"/proc/{os.getpid()}/root{folder}/real")
        assert "no diagnostics socket" in cli.error("collect", app.pid)
        with pytest.raises(BlockingIOError):
            decoy.accept()
