"""For the tests and benchmarks of unattended running: apps that a rule can match alone, and configured daemons."""
from __future__ import annotations

import os
import signal
import socket
import uuid
from pathlib import Path

from harness import APPS, Cli, dotnet_host, wait_until

# Keys that let a rule fire as soon as it is triggered.
UNHINDERED = "warm_up = 0\ncooldown = 0\njitter = 0\npause_budget = 100%\n"


def uniquely_named(folder: Path, app: str = "SampleApp") -> tuple[str, list[str]]:
    """A name that no other process on the machine has, and the command that runs the app under it."""
    name = "app" + uuid.uuid4().hex[:8]
    (folder / f"{name}.dll").symlink_to(APPS / app / f"{app}.dll")
    return name, [str(dotnet_host()), str(folder / f"{name}.dll")]


def write_config(cli: Cli, text: str) -> Path:
    """The rules read /proc every 50 ms, unless `text` has its own [watch]."""
    cli.store.mkdir(mode=0o700, exist_ok=True)
    path = cli.store / "gcdumpd.conf"
    path.write_text(text if "[watch]" in text else text + "\n[watch]\ncheck_every = 50ms\n")
    return path


def configure(cli: Cli, text: str) -> None:
    """Starts the store's daemon if need be, and has it reload."""
    status = cli.json("status")
    write_config(cli, text)
    os.kill(status["pid"], signal.SIGHUP)
    wait_until(lambda: bool(cli.json("status")["config"] != status["config"]))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
