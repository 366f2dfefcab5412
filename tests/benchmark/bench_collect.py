"""`collect` beside a bare drain of the stream, and beside dotnet-gcdump."""
from __future__ import annotations

import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from harness import (BUILD, MIB, PEER, POWERSHELL, RUNTIMES, App, Cli, app_command, dotnet_host, status_kib,
                     wait_until)
from measure import Peak, family_peak_bytes, orders_app, powershell_heap, run_quietly, seconds, show

RUNS = 5


def drain_seconds(app: App, runtime: int = 10) -> float:
    socket = max(Path("/tmp").glob(f"dotnet-diagnostic-{app.pid}-*"), key=lambda path: path.stat().st_mtime)
    return float(subprocess.check_output([BUILD / "drain", socket, str(runtime)]).split()[1]) / 1000


def peer_collect(app: App, scratch: Path) -> None:
    run_quietly(PEER, "collect", "-p", app.pid, "-o", scratch / "peer.gcdump", "-t", 600)


def settle(cli: Cli) -> None:
    """Lets the last session end, and the analysis that follows a snapshot."""
    wait_until(lambda: not cli.json("status")["jobs"], 600)
    time.sleep(0.2)


def paused_ms(app: App) -> float:
    return float(app.say("stalled"))


def compare(scratch: Path, objects: int, title: str, least_speedup: float) -> None:
    with orders_app(objects) as app, Cli(scratch / "store") as cli:
        app.say("trickle")
        contenders: dict[str, Callable[[], float]] = {
            "ours": lambda: seconds(lambda: cli.run("collect", app.pid)),
            "drain": lambda: drain_seconds(app),
            "peer": lambda: seconds(lambda: peer_collect(app, scratch)),
        }
        times: dict[str, list[float]] = {name: [] for name in contenders}
        pauses: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(RUNS):
            for name, contender in contenders.items():
                settle(cli)
                before = paused_ms(app)
                times[name].append(contender())
                pauses[name].append(paused_ms(app) - before)
    ours, drain, peer = (min(times[name]) for name in contenders)
    show(f"`collect`, {title} objects", f"{ours:.2f} s; dotnet-gcdump {peer:.2f} s: {peer / ours:.1f}x faster",
         f"{least_speedup}x", peer / ours >= least_speedup)
    is_large = objects >= 8_000_000
    show("The same against a bare drain", f"{drain:.2f} s: {ours / drain:.2f}x", "1.1x" if is_large else "",
         not is_large or ours / drain <= 1.1)
    our_pause, peer_pause = statistics.median(pauses["ours"]), statistics.median(pauses["peer"])
    show("The target's pause (median)", f"{our_pause:.0f} ms; under dotnet-gcdump {peer_pause:.0f} ms",
         "at most 10% longer", our_pause <= 1.1 * peer_pause)


def bench_small(scratch: Path) -> None:
    compare(scratch, 100_000, "100K", 3)
    compare(scratch, 1_000_000, "1M", 3)


def bench_large(scratch: Path) -> None:
    compare(scratch, 8_000_000, "8M", 3.5)


def bench_footprint(scratch: Path) -> None:
    with orders_app(8_000_000) as app, Cli(scratch / "orders") as cli:
        app.say("trickle")
        daemon = cli.daemon_pid()
        with Peak(lambda: family_peak_bytes(daemon)) as ours:
            snapshot = cli.json("collect", app.pid)
        settle(cli)
        peer = subprocess.Popen([PEER, "collect", "-p", str(app.pid), "-o", scratch / "peer.gcdump"],
                                stdout=subprocess.DEVNULL)
        with Peak(lambda: 1024 * status_kib(peer.pid, "VmHWM")) as theirs:
            peer.wait()
    objects, allowed = snapshot["objects"], 8 * snapshot["objects"] + 8 * snapshot["references"] + 32 * MIB
    show("Peak memory while collecting 8M objects, daemon plus worker",
         f"{ours.value / MIB:.0f} MiB; dotnet-gcdump {theirs.value / MIB:.0f} MiB", f"{allowed / MIB:.0f} MiB",
         ours.value <= allowed)
    stored = (scratch / "orders/store.db").stat().st_size / objects
    show("The store's file, orders heap",
         f"{stored:.2f} bytes an object; dotnet-gcdump {(scratch / 'peer.gcdump').stat().st_size / objects:.1f}", "2",
         stored <= 2)

    with App([POWERSHELL, "-NoProfile", "-Command", powershell_heap(60)]) as app, Cli(scratch / "powershell") as cli:
        objects = cli.json("collect", app.pid)["objects"]
        settle(cli)
    stored = (scratch / "powershell/store.db").stat().st_size / objects
    show(f"The store's file, PowerShell heap of {objects / 1e6:.1f}M objects", f"{stored:.2f} bytes an object", "2",
         stored <= 2)


def collect_huge(scratch: Path, orders: int) -> None:
    with App(app_command()) as app, Cli(scratch / "store") as cli:
        app.say("orders", orders)
        app.say("collect")
        drain = drain_seconds(app)
        time.sleep(0.5)
        Path(f"/proc/{app.pid}/clear_refs").write_text("5")  # resets the high-water mark
        before = status_kib(app.pid, "VmHWM")
        took = seconds(lambda: cli.run("collect", app.pid, "--max-pause", "1m"))
        extra = (status_kib(app.pid, "VmHWM") - before) / 1024
        analysed = took + seconds(lambda: cli.run("holders"))
        snapshot, types = cli.json("list")[0], cli.types("latest")
        is_exact = (types["Shop.Order"]["count"], types["Shop.Line"]["count"]) == (orders, 3 * orders)
        is_whole = cli.json("verify")["ok"]
    show(f"{snapshot['objects']:,} objects", f"counts {'exact' if is_exact else 'wrong'}; `holders` answers "
         f"{analysed:.1f} s after the start", "exact", is_exact and is_whole)
    show("Its `collect`, one run", f"{took:.2f} s: {took / drain:.2f}x a bare drain", "1.1x", took <= 1.1 * drain)
    show("Its extra memory in the target", f"{extra:.0f} MiB", "256 MiB", extra <= 256)


def bench_50m(scratch: Path) -> None:
    collect_huge(scratch, 7_000_000)


def bench_100m(scratch: Path) -> None:
    collect_huge(scratch, 14_000_000)


def bench_busy(scratch: Path) -> None:
    """A thread in the target times the pauses, leaving out those too short to be a full collection or a walk."""
    with orders_app(4_000_000) as app, Cli(scratch / "store") as cli:
        app.say("churn", 4)
        time.sleep(3)
        app.say("ignorestallsunder", 60)

        def our_collect() -> bool:
            return cli.run("collect", app.pid, code=None).returncode == 0

        def their_collect() -> bool:
            (scratch / "peer.gcdump").unlink(missing_ok=True)
            subprocess.run([PEER, "collect", "-p", str(app.pid), "-o", scratch / "peer.gcdump"], capture_output=True)
            return (scratch / "peer.gcdump").exists()

        caused, whole = [0.0, 0.0], [0, 0]
        for _ in range(20):
            for who, collect in enumerate([our_collect, their_collect]):
                settle(cli)
                before = paused_ms(app)
                whole[who] += collect()
                caused[who] += paused_ms(app) - before
    ours, theirs = caused[0] / max(whole[0], 1), caused[1] / max(whole[1], 1)
    show("Pause per whole snapshot of 4M objects with four threads allocating flat out, 20 collections",
         f"{ours:.0f} ms ({whole[0]} whole); dotnet-gcdump {theirs:.0f} ms ({whole[1]} files)", "at most half",
         ours <= theirs / 2)


def bench_repeated(scratch: Path) -> None:
    for runtime in filter(dotnet_host, RUNTIMES):
        with orders_app(100_000, runtime) as app, Cli(scratch / str(runtime)) as cli:
            for number in range(40):
                if number == 20:
                    app.say("listen", 0x1)
                cli.run("collect", app.pid, code=None)
            snapshots = cli.json("list")
        unnamed = sum(snapshot["unnamed_types"] for snapshot in snapshots)
        show(f".NET {runtime}: 20 collections, then 20 beside an EventListener",
             f"{len(snapshots)} whole, {unnamed} unnamed types", "40, 0", (len(snapshots), unnamed) == (40, 0))
