"""How well the pause is predicted, and how the daemon answers under load."""
from __future__ import annotations

import contextlib
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from harness import OBJECTS_AN_ORDER, POWERSHELL, SERVER_GC, App, Cli, app_command
from isolation import Connection, await_idle, frame
from measure import orders_app, powershell_heap, seconds, show

SNAPSHOTS = 6


def show_errors(scratch: Path, title: str, app: App, between: Callable[[], object] = lambda: None) -> None:
    with app, Cli(scratch / str(app.pid)) as cli:
        for _ in range(SNAPSHOTS):
            cli.run("collect", app.pid)
            await_idle(cli)
            between()
        snapshots = cli.json("list")
    first, *later = [row["predicted_pause_ms"] / row["pause_ms"] - 1 for row in snapshots]
    show(f"Predicted against real pause: {title}",
         f"first {first:+.0%}; then {', '.join(f'{error:+.0%}' for error in later)}", "within 30% from the second on",
         all(abs(error) <= 0.3 for error in later))


def bench_prediction(scratch: Path) -> None:
    show_errors(scratch, "1M objects", orders_app(1_000_000))
    show_errors(scratch, "8M objects", orders_app(8_000_000))
    show_errors(scratch, "4M objects, Server GC", orders_app(4_000_000, env=SERVER_GC))
    show_errors(scratch, "PowerShell", App([POWERSHELL, "-NoProfile", "-Command", powershell_heap(60)]))
    growing = orders_app(1_000_000)
    show_errors(scratch, "growing by 1M objects each time", growing,
                lambda: growing.say("orders", round(1_000_000 / OBJECTS_AN_ORDER)))


def bench_older_prediction(scratch: Path) -> None:
    for runtime in [3, 8]:
        for millions in [1, 4]:
            show_errors(scratch, f"{millions}M objects on .NET {runtime}", orders_app(millions * 1_000_000, runtime))
    growing = orders_app(1_000_000, 8)
    show_errors(scratch, "growing by 1M objects each time on .NET 8", growing,
                lambda: growing.say("orders", round(1_000_000 / OBJECTS_AN_ORDER)))


def bench_crowded_list(scratch: Path) -> None:
    """Half of the clients say nothing, and half send a byte now and then. Each is replaced before its deadline."""
    with App(app_command()) as app, Cli(scratch / "store") as cli:
        cli.run("collect", app.pid)
        app.say("orders", 7_000_000)
        request = frame({"version": 1, "command": "list", "arguments": {"padding": " " * 1000}})
        collection = cli.start("collect", app.pid, "--max-pause", "1m")
        times: list[float] = []
        while collection.poll() is None:
            with contextlib.ExitStack() as stack:
                crowd = [stack.enter_context(Connection(cli.store / "control.sock")) for _ in range(200)]
                for position in range(40):
                    if collection.poll() is not None:
                        break
                    for connection in crowd[::2]:
                        connection.socket.sendall(request[position:position + 1])
                    times.append(1000 * seconds(lambda: cli.run("list")))
                    time.sleep(0.05)
        assert collection.communicate()[1] == ""
        objects = cli.json("list")[-1]["objects"]
    show(f"`list`, with 200 idle or slow clients, while {objects / 1e6:.0f}M objects are collected",
         f"median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms of {len(times)}", "50 ms",
         max(times) < 50)
