"""Sessions whose reader has gone, ours or another tool's, harm neither the target nor the next snapshot."""
import contextlib
import os
import signal
import socket
import struct
import time
from pathlib import Path

import pytest

from harness import Cli, helpers, wait_until
from isolation import Connection, await_idle, socket_of

ORDERS = 1000
TYPE_KEYWORD = 0x80000


def connect(app):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(socket_of(app.pid)))
    return connection


def start_session(app, keywords):
    provider = "Microsoft-Windows-DotNETRuntime\0"
    payload = struct.pack("<IIBIQII", 16, 1, 0, 1, keywords, 4, len(provider)) + provider.encode("utf-16le") + bytes(4)
    connection = connect(app)
    connection.sendall(b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(payload), 2, 3, 0) + payload)
    assert connection.recv(28)[16:18] == b"\xff\0"
    return connection


def read_until_quiet(connection):
    connection.settimeout(0.5)
    with contextlib.suppress(TimeoutError):
        while connection.recv(1 << 20):
            pass


def assert_collects_with_names(cli, app):
    snapshot = cli.json("collect", app.pid)
    assert snapshot["unnamed_types"] == 0 and cli.types(snapshot["id"])["Shop.Order"]["count"] == ORDERS


@pytest.mark.parametrize("runtime", [3, 6, 8, 10])
def test_an_abandoned_session_does_not_take_the_names(cli, start_app, tmp_path, runtime):
    app = start_app(runtime)
    app.say("orders", ORDERS)
    with start_session(app, TYPE_KEYWORD) as listener, Cli(tmp_path / "another") as another:
        another.run("collect", app.pid)
        await_idle(another)
        read_until_quiet(listener)
    assert_collects_with_names(cli, app)


@pytest.mark.parametrize("blow", ["the daemon is killed", "the target is stopped"])
@pytest.mark.parametrize("runtime", [3, 5])
def test_an_old_runtime_survives_a_start_that_nobody_waits_for(cli, start_app, runtime, blow):
    """A silent connection holds up those behind it, so commands are let through one by one until a start waits."""
    app = start_app(runtime)
    app.say("orders", ORDERS)
    daemon = cli.daemon_pid()
    silent = connect(app)
    with Connection(cli.store / "control.sock").send("collect", target={"pid": app.pid}) as collection:
        def lets_one_through():
            nonlocal silent
            time.sleep(0.1)
            if not (found := helpers(daemon, "keeper")):
                with silent:
                    silent = connect(app)
            return found
        keeper = wait_until(lets_one_through, 20)[0]
        if blow == "the daemon is killed":
            os.kill(daemon, signal.SIGKILL)
        else:
            os.kill(app.pid, signal.SIGSTOP)
            assert "is stopped" in collection.answer()["error"]
            await_idle(cli)
            os.kill(app.pid, signal.SIGCONT)
    silent.close()
    wait_until(lambda: cli.run("status", code=None).returncode == 0)
    assert_collects_with_names(cli, app)
    wait_until(lambda: not Path(f"/proc/{keeper}/exe").exists(), 20)
