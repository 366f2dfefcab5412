"""Every command, as a user calls it, on heaps that nothing was tuned on, with an empty store and with a full one."""
from __future__ import annotations

import contextlib
import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench_collect import drain_seconds, settle
from harness import POWERSHELL, ROOT, TOOLS, App, Cli, app_command, dotnet_host, wait_until
from measure import best_seconds, powershell_heap, run_quietly, seconds, show

INSTANT_SECONDS = 0.020
RUNS = 3
FULL_STORE = 1000
RUNTIMES = [8, 10]
WEB_APP = ROOT / "tests/apps/WebApp"


def sdk_host(runtime: int) -> Path:
    host = TOOLS / "sdk-8/lib/dotnet/dotnet" if runtime == 8 else dotnet_host()
    assert host
    return host.resolve()


def build_web_app(runtime: int, output: Path) -> list[str]:
    """The command that does it."""
    return [str(sdk_host(runtime)), "build", str(WEB_APP), f"-p:Major={runtime}", "--no-incremental",
            "--artifacts-path", str(output), "-nodeReuse:false", "-c", "Release"]


def fill_store(cli: Cli) -> None:
    """Gives the process a past of one snapshot a minute: copies of its first, with the graphs pruned."""
    cli.run("shutdown")
    with contextlib.closing(sqlite3.connect(cli.store / "store.db")) as store, store:
        [(newest,)] = store.execute("SELECT max(id) FROM snapshot")
        for table in ["snapshot", "snapshot_module", "type_total", "analysis", "holder", "ledger", "ledger_generation"]:
            key, *others = (name for name, in store.execute("SELECT name FROM pragma_table_info(?)", [table]))
            changed = {"time_ms": "time_ms - 60000 * :id", "graph_bytes": "NULL"}
            values = ", ".join(changed.get(name, name) for name in others)
            store.executemany(f"INSERT INTO {table} SELECT :id, {values} FROM {table} WHERE {key} = 1",
                              ({"id": id} for id in range(newest + 1, FULL_STORE + 1)))


def time_commands(cli: Cli, scratch: Path, title: str, app: App, runtime: int) -> None:
    drains, collects, answers = [], [], []
    for _ in range(RUNS):
        settle(cli)
        drains.append(drain_seconds(app, runtime))
        collects.append(seconds(lambda: cli.run("collect", app.pid, "--force")))
        answers.append(collects[-1] + seconds(lambda: cli.run("holders", "latest")))
    settle(cli)
    report = cli.json("report", "latest", "--sort", "count", "--top", 1)
    file = scratch / "heap.gcdump"
    queries: dict[str, list[object]] = {
        "list": ["list"], "report": ["report"], "diff": ["diff"], "holders": ["holders"], "leaks": ["leaks"],
        "paths": ["paths", "--type", report["types"][0]["name"]],
        "sql": ["sql", "SELECT name, sum(bytes) FROM types GROUP BY 1 ORDER BY 2 DESC LIMIT 5", "latest"],
        "export": ["export", "-o", file], "report FILE": ["report", file],
        "HTML": ["export", "-o", scratch / "report.html"], "status": ["status"], "prune": ["prune", "--dry-run"],
    }
    took = {name: best_seconds(lambda: cli.run(*words), RUNS) for name, words in queries.items()}
    figures = [f"collect {1000 * min(collects):.0f} ({min(collects) / min(drains):.2f}x drain)",
               f"until holders {1000 * min(answers):.0f}",
               *(f"{name} {1000 * time:.0f}" for name, time in took.items())]
    show(f"{title}: {report['snapshot']['objects']:,} objects, {report['total']['types']:,} types, .NET {runtime}, "
         f"{len(cli.json('list')):,} snapshots", ", ".join(figures) + " ms",
         "list, report, diff 20 ms", max(took["list"], took["report"], took["diff"]) <= INSTANT_SECONDS)


def time_heap(scratch: Path, title: str, app: App, runtime: int) -> None:
    with Cli(scratch / "store") as cli:
        time_commands(cli, scratch, title, app, runtime)
        fill_store(cli)
        time_commands(cli, scratch, title, app, runtime)
    shutil.rmtree(cli.store)


def time_sample_app(scratch: Path, commands: list[str]) -> None:
    for runtime in RUNTIMES:
        for command in commands:
            with App(app_command("SampleApp", runtime)) as app:
                app.say(command)
                time_heap(scratch, command, app, runtime)


def bench_types(scratch: Path) -> None:
    time_sample_app(scratch, ["types 5000", "types 50000"])


def bench_arrays(scratch: Path) -> None:
    time_sample_app(scratch, ["arrays 4 100", "arrays 4 1000"])


def bench_dense(scratch: Path) -> None:
    time_sample_app(scratch, ["dense 100000 20", "dense 1000000 20"])


def bench_powershell(scratch: Path) -> None:
    shells = {8: [sdk_host(8), *TOOLS.glob("powershell-8/.store/**/unix/pwsh.dll")], 10: [POWERSHELL]}
    for runtime in RUNTIMES:
        for scale in [1, 10]:
            with App([*shells[runtime], "-NoProfile", "-Command", powershell_heap(6 * scale)]) as app:
                time_heap(scratch, f"PowerShell x{scale}", app, runtime)


def bench_web(scratch: Path) -> None:
    for runtime in RUNTIMES:
        run_quietly(*build_web_app(runtime, scratch / str(runtime)), "-p:UseSharedCompilation=false")
        for requests in [20_000, 200_000]:
            with App([sdk_host(runtime), *scratch.glob(f"{runtime}/bin/WebApp/*/WebApp.dll")]) as app:
                app.say("leak", requests)
                time_heap(scratch, f"ASP.NET Core after {requests:,} leaking requests", app, runtime)


@contextlib.contextmanager
def building_compiler_server(scratch: Path, runtime: int) -> Iterator[App]:
    """Our own compiler server, kept at work on one of the sample apps."""
    host, pipe = sdk_host(runtime), f"bench{os.getpid()}-{runtime}"
    server = max(host.parent.glob(f"sdk/{runtime}.*/Roslyn/bincore/VBCSCompiler.dll"))
    stop, built = scratch / f"stop{runtime}", scratch / f"built{runtime}"
    loop = 'stop=$1 built=$2; shift 2; until [ -e "$stop" ]; do "$@" >/dev/null && touch "$built"; done'
    build = [*build_web_app(runtime, scratch / str(runtime)), f"-p:SharedCompilationId={pipe}"]
    with App([host, server, f"-pipename:{pipe}"], wait=False) as app:
        builds = subprocess.Popen(["sh", "-c", loop, "sh", stop, built, *build])
        try:
            wait_until(built.exists, 300)
            yield app
        finally:
            stop.touch()
            builds.wait()


def bench_compiler(scratch: Path) -> None:
    for runtime in RUNTIMES:
        with building_compiler_server(scratch, runtime) as app:
            time_heap(scratch, "The C# compiler server, during builds on the same cores", app, runtime)
