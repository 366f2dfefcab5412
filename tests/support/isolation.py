"""Other users, namespaces and a system daemon, for the tests that need root. None of it outlasts its processes."""
from __future__ import annotations

import contextlib
import grp
import json
import os
import shutil
import socket
import sqlite3
import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness import APPS, CLI, DAEMON, App, Cli, children, dotnet_host, wait_until

ALICE, BOB = 61001, 61002
ADMIN_GROUP = grp.getgrgid(1)
OWN_PIDS = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


def may_isolate() -> bool:
    return os.geteuid() == 0 and subprocess.run([*OWN_PIDS, "true"], capture_output=True).returncode == 0


def as_user(uid: int, *groups: int) -> list[str]:
    membership = "--groups=" + ",".join(map(str, groups)) if groups else "--clear-groups"
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", membership]


def after(script: str) -> list[str]:
    """Runs the rest of a command in a mount namespace of its own, once the script has changed that."""
    return ["unshare", "--mount", "--propagation=private", "sh", "-ec", script + '; exec "$@"', "sh"]


PRIVATE_TMP = after("mount -t tmpfs tmpfs /tmp")
CONTAINER = [*OWN_PIDS, *PRIVATE_TMP]


def inner(pid: int) -> int:
    """What `unshare` or `nsenter` has started in another pid namespace, as we see it."""
    return children(pid)[0]


def socket_of(pid: int, folder: Path = Path("/tmp")) -> Path:
    started = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    return folder / f"dotnet-diagnostic-{pid}-{started}-socket"


@contextlib.contextmanager
def public_folder() -> Iterator[Path]:
    """One that every user can reach, also from under a private /tmp."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@contextlib.contextmanager
def serving(cli: Cli, prefix: Sequence[object] = (), options: Sequence[object] = ()) -> Iterator[int]:
    """Starts the daemon of that client's store by hand, and yields the command's pid."""
    command = [*prefix, DAEMON, "--store", cli.store, *options]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as daemon:
        assert daemon.stderr
        assert "serves" in (said := daemon.stderr.readline()), said
        try:
            yield daemon.pid
        finally:
            cli.run("shutdown", code=None)
            daemon.communicate()


class Host:
    """A daemon that serves every user as `nobody`, and copies of the programs, which may be built out of reach."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.socket = folder / "run/control.sock"
        self.root = Cli(folder / "store")
        self.root.env["GCDUMPD_SOCKET"] = str(self.socket)
        shutil.copy(CLI, folder)
        shutil.copy(DAEMON, folder)
        shutil.copytree(APPS / "SampleApp", folder / "app")

    def app(self, uid: int, prefix: Sequence[str] = (), **options: Any) -> App:
        return App([*prefix, *as_user(uid), dotnet_host(), self.folder / "app/SampleApp.dll"], **options)

    def run(self, uid: int, *words: object, groups: Sequence[int] = ()) -> subprocess.CompletedProcess[str]:
        command = [*as_user(uid, *groups), self.folder / CLI.name, *words]
        return subprocess.run(list(map(str, command)), env=self.root.env, capture_output=True, text=True, cwd="/",
                              timeout=600)

    def json(self, uid: int, *words: object, groups: Sequence[int] = ()) -> Any:
        done = self.run(uid, *words, "--json", groups=groups)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def connect(self, uid: int, path: Path | None = None) -> Connection:
        os.setegid(uid)
        os.seteuid(uid)
        try:
            return Connection(path or self.socket)
        finally:
            os.seteuid(0)
            os.setegid(0)


@contextlib.contextmanager
def system_daemon() -> Iterator[Host]:
    with public_folder() as folder:
        host = Host(folder)
        with serving(host.root, options=["--socket", host.socket, "--user=nobody", "--admin-group", ADMIN_GROUP[0]]):
            yield host


def frame(message: object) -> bytes:
    text = json.dumps(message).encode()
    return struct.pack("<II", len(text), 0) + text


class Connection:
    """The control protocol without the client, for what the client would not send or does not show."""

    def __init__(self, path: Path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.socket.settimeout(120)
        self.input = self.socket.makefile("rb")

    def send(self, command: str, files: Sequence[int] = (), **arguments: object) -> Connection:
        socket.send_fds(self.socket, [frame({"version": 1, "command": command, "arguments": arguments})], files)
        return self

    def receive(self) -> Any:
        text_size, data_size = struct.unpack("<II", self.input.read(8))
        return json.loads(self.input.read(text_size + data_size)[:text_size])

    def await_progress(self, text: str) -> None:
        while text not in (message := self.receive()).get("progress", ""):
            assert "progress" in message, message

    def answer(self) -> Any:
        """The last message, which has a "result" or an "error"."""
        with self:
            while not {"result", "error"} & (message := self.receive()).keys():
                pass
        return message

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.input.close()
        self.socket.close()


def descriptors(pid: int) -> list[str]:
    """What the process has open."""
    found = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.append(os.readlink(link))
    return found


def await_idle(cli: Cli) -> None:
    wait_until(lambda: not cli.json("status")["jobs"], 600)


@contextlib.contextmanager
def stalled_store(cli: Cli) -> Iterator[None]:
    """Holds the lock that every write needs."""
    cli.run("status")
    with contextlib.closing(sqlite3.connect(cli.store / "store.db", timeout=60, isolation_level=None)) as store:
        store.execute("BEGIN IMMEDIATE")
        yield
