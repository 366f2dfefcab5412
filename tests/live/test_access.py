"""Who may do what, and what a hostile client or target cannot do."""
import contextlib
import os
import pwd
import re
import shutil
import signal
import socket
import sqlite3
import stat
import struct
import tempfile
from pathlib import Path

import pytest

from harness import APPS, ROOT, App, helpers, dotnet_host, wait_until
from isolation import (ADMIN_GROUP, ALICE, BOB, CONTAINER, PRIVATE_TMP, Connection, await_idle, descriptors, frame,
                       inner, may_isolate, serving, socket_of, stalled_store, system_daemon)

CAP_DAC_OVERRIDE, CAP_SYS_PTRACE = 1, 19
REGISTERED = sorted({name for source in (ROOT / "daemon").rglob("*.c") for name in
                     re.findall(r'const struct command \w+ = \{\s*\.name = "([\w-]+)"', source.read_text())})


@pytest.fixture
def host():
    if not may_isolate() or not dotnet_host():
        pytest.skip("needs root, to act as other users, and the SDK")
    with system_daemon() as running:
        yield running


def status_of(pid):
    return dict(line.split(":\t", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines() if ":\t" in line)


def test_a_user_reaches_their_own_processes_and_administrators_all(host):
    with host.app(ALICE, CONTAINER) as container, host.app(BOB) as bobs:
        alices = inner(container.pid)
        for uid, pid in [(ALICE, alices), (BOB, bobs.pid)]:
            assert [row["pid"] for row in host.json(uid, "ps")] == [pid]
            assert host.json(uid, "collect", "SampleApp")["pid"] == pid
            assert [(row["pid"], row["uid"]) for row in host.json(uid, "list")] == [(pid, uid)]
        assert "of other users, which need root" in host.run(BOB, "ps").stdout
        denied = host.run(BOB, "collect", alices)
        assert denied.returncode == 1 and f"pid {alices}: permission denied: it is another user's; run" in denied.stderr
        assert "permission denied" in host.run(BOB, "shutdown").stderr

        assert host.root.json("collect", alices)["uid"] == ALICE and len(host.json(ALICE, "list")) == 2
        admin = {"groups": [ADMIN_GROUP.gr_gid]}
        assert host.json(BOB, "collect", alices, **admin)["uid"] == ALICE
        host.json(BOB, "rm", 1, **admin)
        host.json(ALICE, "rm", 3)
        assert [row["id"] for row in host.root.json("list")] == [2, 4]


def test_a_private_daemon_says_that_it_lacks_the_rights(host, app):
    store = host.folder / "bob"
    store.mkdir()
    os.chown(store, BOB, BOB)
    try:
        assert "permission denied" in host.run(BOB, "--store", store, "collect", app.pid).stderr
        assert "ermission denied" in host.run(BOB, "--store", store, "collect", "--dport", socket_of(app.pid)).stderr
        assert "Permission denied" in host.run(ALICE, "--store", store, "list").stderr
    finally:
        host.run(BOB, "--store", store, "shutdown")


def test_root_without_the_right_to_trace_finds_the_socket_in_its_own_tmp(host, cli):
    """So it is under `docker exec -u root`."""
    with host.app(ALICE) as app, host.app(ALICE, PRIVATE_TMP) as hidden:
        with serving(cli, ["setpriv", "--bounding-set=-sys_ptrace"]):
            snapshot = cli.json("collect", app.pid)
            assert (snapshot["process"], snapshot["uid"], snapshot["unnamed_types"]) == ("SampleApp", ALICE, 0)
            assert "root lacks CAP_SYS_PTRACE" in cli.error("collect", hidden.pid)


def test_users_take_turns(host):
    with host.app(ALICE) as alices, host.app(BOB) as bobs:
        with stalled_store(host.root):
            connections = []
            for uid, app, label in [(BOB, bobs, "a"), (BOB, bobs, "b"), (ALICE, alices, "c"), (BOB, bobs, "d")]:
                connections.append(host.connect(uid).send("collect", target={"pid": app.pid}, label=label))
                connections[-1].await_progress("SampleApp")
            assert [job["state"] for job in host.json(ALICE, "status")["jobs"]] == ["queued"]
        assert all("result" in connection.answer() for connection in connections)
    assert [row["label"] for row in host.root.json("list")] == ["a", "c", "b", "d"]


def everything_said(host, uid, command, arguments, file=None):
    """The daemon's whole answer, and what it wrote to the file that came with the request."""
    with tempfile.TemporaryFile() as output, host.connect(uid) as connection:
        said = connection.send(command, [file or output.fileno()], **arguments).input.read()
        output.seek(0)
        return said + output.read()


def test_no_command_shows_or_changes_what_is_another_users(host):
    assert {"collect", "list", "rm", "shutdown"} <= set(REGISTERED)
    with host.app(ALICE) as app:
        app.say("orders", 100)
        for label in ["hers", "hers-too"]:
            host.json(ALICE, "collect", app.pid, "--label", label)
        host.json(ALICE, "pin", 2)
        host.json(ALICE, "gc", app.pid, "--duration", "10ms")
        host.run(ALICE, "collect", app.pid, "--max-pause", "1ms")
        await_idle(host.root)

        def state():
            return [app.say("fullcollections"), host.json(ALICE, "list"), host.json(ALICE, "gc", "--list")]

        before = state()
        rest = {"recording": "1", "remove": 1, "type": "Order", "query": "SELECT * FROM snapshots, types",
                "duration": 10, "every": 1000, "count": 1, "format": "csv", "force": True}
        port = os.open(socket_of(app.pid), os.O_PATH)
        requests = [({}, None), (rest, None), ({**rest, "target": {"port": "port"}}, port)]
        requests += [({**rest, "snapshots": words}, None) for words in [["1"], ["2"], ["1", "2"], ["latest"]]]
        requests += [({**rest, "target": target}, None) for target in [{"pid": app.pid}, {"user": str(ALICE)}]]
        private = re.compile(rb"SampleApp|Shop\.|hers\b(?<!others)")
        for command in REGISTERED:
            for arguments, file in requests:
                said = everything_said(host, BOB, command, arguments, file)
                assert re.search(rb'"(result|error)":', said) and not private.search(said), (command, arguments, said)
        os.close(port)
        assert state() == before and host.root.json("status")["jobs"] == []
        for command in ["list", "report", "diff", "holders", "ps", "status", "gc-list"]:
            assert private.search(everything_said(host, ALICE, command, {})), "the same would have shown Alice her own"


def test_the_daemon_keeps_two_capabilities_and_a_worker_nothing(host):
    daemon = host.root.daemon_pid()
    status, nobody = status_of(daemon), str(pwd.getpwnam("nobody").pw_uid)
    assert set(status["Uid"].split()) == {nobody} and status["Groups"].strip() == "" and status["NoNewPrivs"] == "1"
    assert int(status["CapPrm"], 16) == 1 << CAP_DAC_OVERRIDE | 1 << CAP_SYS_PTRACE
    with host.app(ALICE) as app, host.connect(ALICE) as connection:
        connection.send("sql", query="WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n")
        worker = wait_until(lambda: helpers(daemon))[0]
        wait_until(lambda: status_of(worker)["Seccomp"] == "2")
        assert {int(status_of(worker)[name], 16) for name in ["CapPrm", "CapEff", "CapInh", "CapAmb"]} == {0}
        assert all(name.startswith(("socket:", "pipe:")) for name in descriptors(worker))
        assert Path(f"/proc/{worker}/oom_score_adj").read_text() == "1000\n"
        assert Path(f"/proc/{worker}/environ").read_text() == ""
        assert host.json(ALICE, "collect", app.pid)["complete"]


def test_the_store_is_private_and_holds_no_arguments_or_environment(cli, start_app):
    secret = "hunter2-password"
    app = start_app(arguments=[f"--key={secret}", f"/{secret}.dll"], env={"KEY": secret})
    cli.run("collect", app.pid)
    cli.run("collect", app.pid, "--max-pause=0.001ms", code=None)
    await_idle(cli)
    assert secret not in cli.run("ps", "--json").stdout
    for path in [cli.store, *cli.store.iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    cli.run("shutdown")
    for path in cli.store.iterdir():
        assert secret.encode() not in path.read_bytes() and secret.encode("utf-16le") not in path.read_bytes()


def test_hostile_names_reach_no_terminal_and_forge_no_log_line(cli, app, tmp_path):
    name = "Evil\x1b[2J\n2030-01-01 forged\u202e\x9b"
    for suffix in [".dll", ".runtimeconfig.json"]:
        shutil.copy(APPS / "SampleApp" / f"SampleApp{suffix}", tmp_path / f"{name}{suffix}")
    with App([dotnet_host(), tmp_path / f"{name}.dll"]) as evil:
        evil.say("hostilename")
        commands = [["ps"], ["collect", evil.pid, "--dry-run"], ["collect", evil.pid, "--label", "a\x1b[31m"],
                    ["collect", evil.pid], ["list"], ["report", "--all"], ["diff", "--all"], ["holders", "--all"],
                    ["paths", "--type", "Evil"], ["sql", "SELECT * FROM types"], ["leaks"]]
        shown = [cli.run(*words, *form, code=None) for words in commands for form in [[], ["--json"]]]
        os.kill(evil.pid, signal.SIGSTOP)
        wait_until(lambda: status_of(evil.pid)["State"].startswith("T"))
        shown += [cli.run("collect", evil.pid, code=1), cli.run("status")]
        os.kill(evil.pid, signal.SIGCONT)
    log = (cli.store / "gcdumpd.log").read_text()
    for text in [log, *(done.stdout + done.stderr for done in shown)]:
        assert not re.search("[\x1b\x9b\u202e]|\n2030", text), text
    assert "Evil\\x1b[2J\\x0a2030" in log and "Evil\\x1b" in cli.run("report", "--all").stdout


@pytest.mark.parametrize("sent, cause", [
    (struct.pack("<II", 1 << 30, 0), "longer than the limit"),
    (struct.pack("<II", 2, 0xffffffff), "longer than the limit"),
    (struct.pack("<II", 3, 0) + b"{{{", "not a JSON object"),
    (struct.pack("<II", 60_000, 0) + b"[" * 60_000, "not a JSON object"),
    (frame({"version": 2, "command": "list"}), "different versions"),
    (frame({"version": 1, "command": "frob"}), "no command 'frob'"),
    (frame({"version": 1, "command": "list", "arguments": []}), "no arguments"),
], ids=["long", "long data", "syntax", "deep", "version", "command", "arguments"])
def test_a_bad_request_gets_an_error(cli, sent, cause):
    daemon = cli.daemon_pid()
    connection = Connection(cli.store / "control.sock")
    connection.socket.sendall(sent)
    assert cause in connection.answer()["error"] and cli.daemon_pid() == daemon


def test_arguments_of_the_wrong_kind_get_an_answer(cli, app):
    cli.run("collect", app.pid)
    daemon = cli.daemon_pid()
    names = {name for source in (ROOT / "daemon").rglob("*.c")
             for name in re.findall(r'arguments, "(\w+)"', source.read_text())}
    for command in set(REGISTERED) - {"shutdown"}:
        for value in [None, True, -1, 2 ** 63 - 1, 1e308, "", [[]], [{"transient": 9}], {"port": 1}]:
            for left_out in [set(), {"target", "snapshots"}]:
                arguments = dict.fromkeys(names - left_out, value)
                Connection(cli.store / "control.sock").send(command, **arguments).answer()
    assert cli.daemon_pid() == daemon


def test_connections_are_limited_by_uid_and_by_a_deadline(host):
    daemon = host.root.daemon_pid()
    usual = len(descriptors(daemon))
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(host.connect(BOB)) for _ in range(256)]
        idle[0].socket.sendall(frame({"version": 1})[:-1])
        socket.send_fds(idle[1].socket, [b"\0"], [0] * 16)
        assert "limit of 256 connections" in host.run(BOB, "list").stderr
        assert host.json(ALICE, "list") == []
        assert all("no request came within" in connection.answer()["error"] for connection in idle)
    assert host.json(BOB, "list") == []
    wait_until(lambda: len(descriptors(daemon)) < usual + 16)


def test_a_dialler_cannot_pass_for_another_user(host):
    """The greeting names Alice's pid and has her runtime's cookie, but the kernel says who sent it."""
    port = host.socket.with_name("runtimes.sock")
    with host.app(ALICE, env={"DOTNET_DiagnosticPorts": str(port)}) as app:
        socket_of(app.pid).unlink()
        host.json(ALICE, "collect", app.pid)
        with contextlib.closing(sqlite3.connect(host.root.store / "store.db")) as store:
            cookie, = store.execute("SELECT cookie FROM process").fetchone()
        with host.connect(BOB, port) as impostor:
            impostor.socket.sendall(b"ADVR_V1\0" + bytes.fromhex(cookie) + struct.pack("<QH", app.pid, 0))
            assert impostor.input.read(20).startswith(b"DOTNET_IPC_V1")
            assert "permission denied" in host.run(BOB, "collect", app.pid).stderr
            assert host.json(ALICE, "collect", app.pid)["process"] == "SampleApp"
