"""Many collections from a busy Server GC service, while other tools come and go."""
from __future__ import annotations

import collections
import itertools
import os
import re
import subprocess
import threading
from pathlib import Path

from harness import SERVER_GC, TOOLS, App, Cli, app_command
from measure import show

COLLECTIONS = int(os.environ.get("SOAK", 500))
SUBSCRIBERS = 5000


def keep_busy(app: App, done: threading.Event) -> None:
    while not done.is_set():
        app.say("load", 500)


def come_and_go(app: App, scratch: Path, done: threading.Event, visits: list[int]) -> None:
    for tool in itertools.cycle(["dotnet-counters", "dotnet-trace"]):
        if done.wait(1):
            return
        visits.append(subprocess.run([TOOLS / "peer" / tool, "collect", "-p", str(app.pid), "--duration", "00:00:00:03",
                                      "-o", scratch / tool], stdin=subprocess.DEVNULL, capture_output=True).returncode)


def bench_service(scratch: Path) -> None:
    outcomes: collections.Counter[str] = collections.Counter()
    done = threading.Event()
    visits: list[int] = []
    with App(app_command("WebApp"), SERVER_GC) as app, Cli(scratch / "store") as cli:
        app.say("leak", SUBSCRIBERS)
        threads = [threading.Thread(target=keep_busy, args=(app, done)),
                   threading.Thread(target=come_and_go, args=(app, scratch, done, visits))]
        for thread in threads:
            thread.start()
        for _ in range(COLLECTIONS):
            failure = cli.run("collect", app.pid, code=None).stderr
            if failure:
                outcomes[re.sub(r"[\d.,]+", "N", failure.split(": ", 2)[-1].strip())] += 1
                continue
            report = cli.json("report", "latest", "--type", "*Web.Basket")
            outcomes["whole" if report["total"]["count"] >= SUBSCRIBERS else "wrong"] += 1
            outcomes["with unnamed types"] += report["snapshot"]["unnamed_types"] > 0
        done.set()
        for thread in threads:
            thread.join()
        is_alive, is_sound = app.process.poll() is None, cli.json("verify")["ok"]
    show(f"{COLLECTIONS} collections from a busy Server GC service, with {visits.count(0)} of {len(visits)} visits by "
         "dotnet-counters and dotnet-trace succeeding",
         ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
         + f"; the app {'lives' if is_alive else 'died'}", "each whole or failed with its cause",
         is_alive and is_sound and not outcomes["wrong"])
