"""Drives the real programs and real runtimes, for the live tests and the benchmarks."""
from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("GCDUMPD_BUILD", "build")
CLI = BUILD / "gcdump-cli"
DAEMON = BUILD / "gcdumpd"
APPS = ROOT / "build/apps"
TOOLS = ROOT / "build/tools"
PEER = TOOLS / "peer/dotnet-gcdump"
POWERSHELL = TOOLS / "powershell/bin/pwsh"
SAMPLES = ROOT.parent / "shared/samples"
RUNTIMES = [3, 5, 6, 7, 8, 9, 10]
SERVER_GC = {"DOTNET_gcServer": "1", "COMPlus_gcServer": "1"}
MIB = 1 << 20
# The orders heap has seven objects an order, and a customer and a product of two objects for every 10 and 100.
OBJECTS_AN_ORDER = 7.22

T = TypeVar("T")


def dotnet_host(runtime: int = 10) -> Path | None:
    """The program that runs an app on that major version, if it is installed."""
    found = shutil.which("dotnet" if runtime == 10 else f"{TOOLS}/dotnet-{runtime}/lib/dotnet/dotnet")
    return Path(found) if found else None


def app_command(name: str = "SampleApp", runtime: int = 10) -> list[str]:
    return [str(dotnet_host(runtime)), str(APPS / name / f"{name}.dll")]


def wait_until(condition: Callable[[], T], seconds: float = 60) -> T:
    """Returns the first true value. The deadline only keeps a broken run from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited condition never held"
        time.sleep(0.01)
    return value


def status_kib(pid: int, field: str) -> int:
    """A figure from /proc/PID/status, or 0 if the process has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) for line in lines if line.startswith(field + ":")), 0)


def children(pid: int) -> list[int]:
    try:
        return [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                for child in (task / "children").read_text().split()]
    except OSError:
        return []


def helpers(daemon: int, role: str = "worker") -> list[int]:
    """The daemon's children that run in that role. One that has not been executed yet must not be stopped."""
    found = []
    for child in children(daemon):
        with contextlib.suppress(OSError):
            if f"--{role}" in Path(f"/proc/{child}/cmdline").read_text().split("\0"):
                found.append(child)
    return found


class App:
    """A process that prints a line when it is ready, and answers each line with one line."""

    def __init__(self, command: Sequence[object], env: Mapping[str, str] = {}, wait: bool = True, **options: Any):
        self.process = subprocess.Popen([str(word) for word in command], env={**os.environ, **env}, text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.pid = self.process.pid
        self.greeting = self.read() if wait else ""

    def read(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        assert line, "the app has exited"
        return line.strip()

    def say(self, *words: object) -> str:
        print(*words, file=self.process.stdin, flush=True)
        return self.read()

    def __enter__(self) -> App:
        return self

    def __exit__(self, *_: object) -> None:
        """Closing its input lets the runtime remove its socket."""
        try:
            self.process.communicate(timeout=3)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class Cli:
    """gcdump-cli on a private store, whose daemon is stopped on leaving the `with`."""

    def __init__(self, store: Path):
        self.store = store
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("GCDUMPD_")}
        self.env["GCDUMPD_STORE"] = str(store)

    def settings(self, options: dict[str, Any]) -> dict[str, Any]:
        return {"env": self.env, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}

    def start(self, *words: object, **options: Any) -> subprocess.Popen[str]:
        return subprocess.Popen([str(CLI), *map(str, words)], text=True, **self.settings(options))

    def run(self, *words: object, code: int | None = 0, **options: Any) -> subprocess.CompletedProcess[str]:
        """Checks the exit code, unless `code` is None."""
        done = subprocess.run([str(CLI), *map(str, words)], text=True, **self.settings({"timeout": 600, **options}))
        assert code in (None, done.returncode), f"{words} exited with {done.returncode}: {done.stderr}"
        return done

    def json(self, *words: object, **options: Any) -> Any:
        return json.loads(self.run(*words, "--json", **options).stdout)

    def error(self, *words: object, code: int = 1, **options: Any) -> str:
        """The one line that a failure prints."""
        lines = self.run(*words, code=code, **options).stderr.splitlines()
        assert len(lines) == 1, lines
        return lines[0]

    def types(self, snapshot: object) -> dict[str, Any]:
        return {row["name"]: row for row in self.json("report", snapshot)["types"]}

    def daemon_pid(self) -> int:
        return int(self.json("status")["pid"])

    def __enter__(self) -> Cli:
        return self

    def __exit__(self, *_: object) -> None:
        self.run("shutdown", code=None)
