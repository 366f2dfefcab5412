"""What the daemon costs while it only watches, and whether it stays level over many scheduled snapshots."""
from __future__ import annotations

import contextlib
import ctypes
import os
import time
from pathlib import Path

from harness import MIB, App, Cli, status_kib, wait_until
from measure import show
from unattended import UNHINDERED, uniquely_named, write_config

WATCHED = 50
IDLE_SECONDS = 65  # long enough for every process's limit to be read again
SNAPSHOTS = 1000
STORE_LIMIT = 16 * MIB


def cpu_seconds(pid: int) -> float:
    """The process's own clock, which counts the threads that have ended too."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def show_resident(what: str, pid: int) -> None:
    resident = status_kib(pid, "VmRSS") / 1024
    show(what, f"{resident:.1f} MiB, of which {status_kib(pid, 'RssAnon') / 1024:.1f} MiB is its own", "under 8 MiB",
         resident < 8)


def bench_idle(scratch: Path) -> None:
    """Each process has its baseline, and all three triggers are armed."""
    name, command = uniquely_named(scratch)
    with contextlib.ExitStack() as stack:
        for _ in range(WATCHED):
            stack.enter_context(App(command))
        cli = stack.enter_context(Cli(scratch / "idle"))
        write_config(cli, f"[watch]\n[rule r]\nname = {name}\nevery = 6h\ngrowth = 100%\nnear_limit = 90%\n"
                          "warm_up = 0\njitter = 0\n")
        daemon = cli.daemon_pid()
        wait_until(lambda: (status := cli.json("status"))["snapshots"] == WATCHED and not status["jobs"], 600)
        time.sleep(3)
        before = cpu_seconds(daemon)
        time.sleep(IDLE_SECONDS)
        share = 100 * (cpu_seconds(daemon) - before) / IDLE_SECONDS
        show_resident(f"Idle daemon watching {WATCHED} processes: resident", daemon)
        show(f"Idle daemon watching {WATCHED} processes: processor", f"{share:.3f}% of a core", "under 0.1%",
             share < 0.1)
        assert [row["trigger"] for row in cli.json("status")["rules"]] == ["interval"] * WATCHED


def bench_soak(scratch: Path) -> None:
    """The daemon is measured at rest, with its only target gone, after each quarter of the snapshots."""
    name, command = uniquely_named(scratch)
    with Cli(scratch / "soak") as cli:
        write_config(cli, f"[store]\nlimit = {STORE_LIMIT}\n[rule r]\nname = {name}\nevery = 10ms\n{UNHINDERED}")
        daemon = cli.daemon_pid()

        def level_after(count: int) -> tuple[int, int]:
            with App(command) as app:
                app.say("orders", 2000)
                while max((row["id"] for row in cli.json("list", "--top", 1)), default=0) < count:
                    assert not cli.json("status")["rules"][0].get("failures"), cli.run("status").stdout
                    time.sleep(0.5)
            wait_until(lambda: not cli.json("status")["jobs"], 600)
            time.sleep(5)
            return status_kib(daemon, "RssAnon"), len(os.listdir(f"/proc/{daemon}/fd"))

        counts = [SNAPSHOTS * quarter // 4 for quarter in range(1, 5)]
        kib, descriptors = zip(*map(level_after, counts))
        after = f"After {', '.join(map(str, counts))} scheduled snapshots"
        show(f"{after}: the daemon's own memory", ", ".join(map(str, kib)) + " KiB",
             "flat: under 256 KiB more in the second half", kib[3] < kib[1] + 256)
        # SQLite keeps a closed reader's descriptor for the next, so the count follows the most readers at once.
        show(f"{after}: descriptors", ", ".join(map(str, descriptors)), "flat: within 3, for the 4 readers",
             max(descriptors) - min(descriptors) <= 3)
        size = sum(path.stat().st_size for path in cli.store.glob("store.db*") if path.suffix != ".db-shm")
        kept = cli.json("list")
        show(f"The store after {SNAPSHOTS:,}", f"{size / MIB:.1f} MiB: {len(kept)} snapshots, "
             f"{sum(bool(row['graph_bytes']) for row in kept)} graphs", f"within {STORE_LIMIT // MIB} MiB",
             size <= STORE_LIMIT)
