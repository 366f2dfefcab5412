"""Reading and writing files beside dotnet-gcdump, and `sql`."""
from __future__ import annotations

import re
import subprocess
from pathlib import Path

from harness import PEER, POWERSHELL, App, Cli, app_command
from bench_collect import settle
from measure import best_seconds, orders_app, powershell_heap, run_quietly, seconds, show
from trace_recorder import record_trace


def compare_conversions(cli: Cli, trace: Path, title: str, least_speedup: float) -> Path:
    """Each run writes a new file. Returns dotnet-gcdump's."""
    def convert(output: Path, is_ours: bool) -> float:
        output.unlink(missing_ok=True)
        return seconds(lambda: cli.run("convert", trace, "-o", output) if is_ours
                       else run_quietly(PEER, "convert", trace, "-o", output))

    theirs = trace.with_suffix(".theirs.gcdump")
    ours = min(convert(trace.with_suffix(".gcdump"), True) for _ in range(3))
    peer = min(convert(theirs, False) for _ in range(3))
    show(f"`convert`, {title}", f"{ours:.2f} s; dotnet-gcdump {peer:.2f} s: {peer / ours:.1f}x faster",
         f"{least_speedup}x", peer / ours >= least_speedup)
    return theirs


def compare_reports(cli: Cli, dump: Path, title: str) -> None:
    """Each of our runs starts its own daemon."""
    def report() -> float:
        cli.run("shutdown")
        return seconds(lambda: cli.run("report", dump, "--all"))

    ours, peer = min(report() for _ in range(3)), best_seconds(lambda: run_quietly(PEER, "report", dump))
    show(f"`report FILE.gcdump`, {title}", f"{ours:.3f} s; dotnet-gcdump {peer:.3f} s: {peer / ours:.1f}x faster",
         "faster", ours < peer)


def bench_read(scratch: Path) -> None:
    with Cli(scratch / "store") as cli:
        for objects, title, least_speedup in [(100_000, "100K objects", 1), (8_000_000, "8M objects", 5)]:
            with orders_app(objects) as app:
                trace = record_trace(app.pid, scratch / "orders.nettrace")
            dump = compare_conversions(cli, trace, title, least_speedup)
            compare_reports(cli, dump, title)
        show("`import` of that file", f"{seconds(lambda: cli.run('import', dump)):.2f} s")


def bench_powershell(scratch: Path) -> None:
    with App([POWERSHELL, "-NoProfile", "-Command", powershell_heap(60)]) as app:
        trace = record_trace(app.pid, scratch / "powershell.nettrace")
    with Cli(scratch / "store") as cli:
        title = f"PowerShell heap of {cli.json('import', trace)['objects'] / 1e6:.1f}M objects"
        page = cli.json("export", "-o", scratch / "report.html")["bytes"]
        compare_reports(cli, compare_conversions(cli, trace, title, 1), title)
    show("Its HTML report", f"{page / 1e6:.2f} MB", "2 MB", page < 2e6)


def bench_many_types(scratch: Path) -> None:
    with App(app_command()) as app:
        app.say("types", 50_000)
        trace = record_trace(app.pid, scratch / "types.nettrace")
    with Cli(scratch / "store") as cli:
        compare_reports(cli, compare_conversions(cli, trace, "50,000 types", 1), "50,000 types")
        page = cli.json("export", trace, "-o", scratch / "report.html")["bytes"]
    show("Its HTML report", f"{page / 1e6:.2f} MB", "2 MB", page < 2e6)


def bench_write(scratch: Path) -> None:
    with Cli(scratch / "store") as cli:
        with orders_app(8_000_000) as app:
            cli.run("collect", app.pid)
        settle(cli)
        for name in ["heap.gcdump", "heap.pb.gz", "heap.html"]:
            took, size = seconds(lambda: cli.run("export", "-o", scratch / name)), (scratch / name).stat().st_size
            is_page = name.endswith(".html")
            show(f"`export -o {name}`, 8M objects", f"{took:.2f} s, {size / 1e6:.2f} MB", "2 MB" if is_page else "",
                 not is_page or size < 2e6)
        for title, query in [
            ("a summary view", "SELECT * FROM types WHERE snapshot = 1 ORDER BY bytes DESC LIMIT 10"),
            ("a scan of 8M objects", "SELECT sum(size) FROM objects"),
            ("the references to one type", "SELECT count(*) FROM objects JOIN refs ON target = id"
                                           " WHERE type = 'Shop.Customer'"),
        ]:
            show(f"`sql`, {title}", f"{best_seconds(lambda: cli.run('sql', query)):.3f} s")


def bench_past_ten_million(scratch: Path) -> None:
    ours, cut = scratch / "ours.gcdump", scratch / "cut.gcdump"
    with orders_app(12_000_000) as app, Cli(scratch / "store") as cli:
        app.say("trickle")
        snapshot = cli.json("collect", app.pid, "-o", ours)
        run_quietly(PEER, "collect", "-p", app.pid, "-o", cut, "-t", 600)
        theirs = cli.json("report", cut)["snapshot"]
    report = subprocess.check_output([PEER, "report", ours], text=True)
    size, nodes = (int(figure.replace(",", "")) for figure in re.findall(r"([\d,]+) +GC Heap", report))
    show(f"dotnet-gcdump reads our file of {snapshot['objects']:,} objects and {snapshot['bytes']:,} bytes",
         f"{nodes:,} nodes (roots included) and {size:,} bytes", "the same",
         size == snapshot["bytes"] and 0 < nodes - snapshot["objects"] < 1000)
    show("Its own dump of that heap", f"{theirs['objects']:,} objects: {theirs['incomplete']}", "marked incomplete",
         not theirs["complete"])
