"""The analysis, and the commands that answer from it."""
from __future__ import annotations

import contextlib
import sqlite3
from pathlib import Path

from harness import MIB, POWERSHELL, App, Cli, app_command, children, status_kib
from measure import Peak, best_seconds, orders_app, show

NANOSECONDS_AN_OBJECT = 100
BYTES_AN_OBJECT = 30
FIXED_BYTES = 32 * MIB


def open_store(cli: Cli) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(cli.store / "store.db", isolation_level=None))


def measure_analysis(what: str, cli: Cli, app: App, has_targets: bool) -> None:
    """Ends the app. The time is that of the whole `holders` command on a snapshot that it has to analyse first."""
    with app:
        objects = cli.json("collect", app.pid, "--force")["objects"]
    cli.run("holders")

    def analyse() -> None:
        with open_store(cli) as store:
            store.execute("DELETE FROM analysis")
        cli.run("holders")

    daemon = cli.daemon_pid()
    with Peak(lambda: 1024 * max([0, *(status_kib(worker, "VmHWM") for worker in children(daemon))])) as peak:
        analyse()
    seconds = best_seconds(analyse, 2)
    each = seconds * 1e9 / objects
    show(f"Analysis time, {what}, {objects / 1e6:.1f}M objects", f"{seconds:.2f} s, {each:.0f} ns an object",
         f"{NANOSECONDS_AN_OBJECT} ns" if has_targets else "", not has_targets or each <= NANOSECONDS_AN_OBJECT)
    allowed = BYTES_AN_OBJECT * objects + FIXED_BYTES
    show(f"Analysis memory, {what}", f"{peak.value / MIB:.0f} MiB, {peak.value / objects:.1f} bytes an object",
         f"{allowed / MIB:.0f} MiB" if has_targets else "", not has_targets or peak.value <= allowed)


def show_latency(what: str, cli: Cli, most_ms: int, *words: object) -> None:
    milliseconds = 1000 * best_seconds(lambda: cli.run(*words))
    show(what, f"{milliseconds:.0f} ms", f"{most_ms} ms", milliseconds < most_ms)


def bench_orders(scratch: Path) -> None:
    with Cli(scratch / "store") as cli:
        measure_analysis("orders", cli, orders_app(8_000_000), True)
        show_latency("`holders`", cli, 50, "holders")
        show_latency("`holders --json`", cli, 50, "holders", "--json")
        show_latency("`paths --type Shop.Line`", cli, 1000, "paths", "--type", "Shop.Line")
        show_latency("`paths --type '*'`", cli, 1000, "paths", "--type", "*")


def bench_large(scratch: Path) -> None:
    with Cli(scratch / "store") as cli:
        measure_analysis("orders", cli, orders_app(50_000_000), True)


def bench_shapes(scratch: Path) -> None:
    """Each at two sizes, to show that the time an object does not rise."""
    for shape, what in [("chain", "a chain"), ("doublechain", "a doubly linked list"), ("array", "one array"),
                        ("lru", "a list with a table")]:
        for objects in 2_500_000, 10_000_000:
            with Cli(scratch / f"{shape}-{objects}") as cli:
                app = App(app_command("LeakApp"))
                app.say(shape, objects)
                measure_analysis(what, cli, app, False)


def bench_powershell(scratch: Path) -> None:
    """A heap of many types that was not made for the purpose."""
    script = """$kept = 1..300 | ForEach-Object {
        [xml]('<a>' + '<b c="d">e</b>' * 1000 + '</a>')
        [scriptblock]::Create('if ($x -gt 1) { Get-Item "a$x" | Sort-Object }; ' * 100).Ast }
        'ready'; [Console]::ReadLine()"""
    with Cli(scratch / "store") as cli:
        measure_analysis("PowerShell", cli, App([POWERSHELL, "-NoProfile", "-Command", script]), False)


def repeat_snapshots(cli: Cli, times: int) -> None:
    """Stores each snapshot's summary again that many times, a millisecond earlier each."""
    cli.run("shutdown")
    with open_store(cli) as store:
        [originals] = store.execute("SELECT max(id) FROM snapshot").fetchone()
        for copy in range(1, times + 1):
            store.execute("INSERT INTO snapshot (id, uid, process, published, time_ms, bytes, anonymous_bytes)"
                          " SELECT id + ?1 * ?2, uid, process, 1, time_ms - ?1, bytes, anonymous_bytes FROM snapshot"
                          " WHERE id <= ?2", (copy, originals))
            store.execute("INSERT INTO analysis (snapshot, routes) SELECT snapshot + ?1 * ?2, routes FROM analysis"
                          " WHERE snapshot <= ?2", (copy, originals))


def bench_series(scratch: Path) -> None:
    """A web service's summaries have the most routes that are kept."""
    with Cli(scratch / "store") as cli, App(app_command("WebApp")) as app:
        for _ in range(50):
            app.say("leak", 40)
            cli.run("collect", app.pid, "--force")
        cli.run("leaks")
        with open_store(cli) as store:
            [size] = store.execute("SELECT sum(pgsize) FROM dbstat WHERE name IN ('analysis', 'holder')").fetchone()
        show("Stored analysis of a web service", f"{size / 50 / 1024:.0f} KiB a snapshot")
        repeat_snapshots(cli, 9)
        verdict = cli.json("leaks")
        assert (verdict["snapshots"], verdict["suspects"][0]["holder"]) == (500, "Web.PriceFeed.Changed")
        show_latency("`leaks` over 500 snapshots (50 of that service, ten times each)", cli, 200, "leaks")
