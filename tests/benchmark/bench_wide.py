"""Every command, as a user calls it, on heaps that nothing was tuned on."""
from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench_collect import drain_seconds, settle
from harness import POWERSHELL, ROOT, App, Cli, app_command, dotnet_host, wait_until
from measure import best_seconds, powershell_heap, seconds, show

INSTANT_SECONDS = 0.020


def time_commands(scratch: Path, title: str, app: App, store: Path | None = None) -> None:
    with Cli(store or scratch / title) as cli:
        first = cli.json("collect", app.pid, "--force")
        settle(cli)
        drain = drain_seconds(app) if first["runtime"].startswith("10.") else 0
        collect = seconds(lambda: cli.run("collect", app.pid, "--force"))
        answered = collect + seconds(lambda: cli.run("holders", "latest"))
        settle(cli)
        commonest = cli.json("report", "latest", "--sort", "count", "--top", 1)["types"][0]["name"]
        file = scratch / "heap.gcdump"
        queries: dict[str, list[object]] = {
            "list": ["list"], "report": ["report", "latest"], "diff": ["diff", "latest"],
            "holders": ["holders", "latest"], "leaks": ["leaks", app.pid],
            "paths": ["paths", "latest", "--type", commonest],
            "sql": ["sql", "SELECT name, sum(bytes) FROM types GROUP BY 1 ORDER BY 2 DESC LIMIT 5"],
            "export": ["export", "latest", "-o", file], "report FILE": ["report", file],
            "HTML": ["export", "latest", "-o", scratch / "report.html"],
        }
        took = {name: best_seconds(lambda: cli.run(*words), 5 if len(words) < 3 else 1)
                for name, words in queries.items()}
    figures = [f"collect {1000 * collect:.0f}" + (f" ({collect / drain:.2f}x drain)" if drain else ""),
               f"until holders {1000 * answered:.0f}", *(f"{name} {1000 * time:.0f}" for name, time in took.items())]
    show(f"{title}: {first['objects']:,} objects, .NET {first['runtime'].split('.')[0]}", ", ".join(figures) + " ms",
         "list, report, diff 20 ms", max(took["list"], took["report"], took["diff"]) <= INSTANT_SECONDS)


def time_sample_app(scratch: Path, commands: list[str]) -> None:
    for runtime in filter(dotnet_host, [8, 10]):
        for command in commands:
            with App(app_command("SampleApp", runtime)) as app:
                app.say(command)
                time_commands(scratch, command, app, scratch / f"{runtime} {command}")


def bench_types(scratch: Path) -> None:
    time_sample_app(scratch, ["types 5000", "types 50000"])


def bench_arrays(scratch: Path) -> None:
    time_sample_app(scratch, ["arrays 4 100", "arrays 4 1000"])


def bench_dense(scratch: Path) -> None:
    time_sample_app(scratch, ["dense 100000 20", "dense 1000000 20"])


def bench_powershell(scratch: Path) -> None:
    for scale in [6, 60]:
        with App([POWERSHELL, "-NoProfile", "-Command", powershell_heap(scale)]) as app:
            time_commands(scratch, f"PowerShell x{scale // 6}", app)


def bench_web(scratch: Path) -> None:
    for requests in [20_000, 200_000]:
        with App(app_command("WebApp")) as app:
            app.say("leak", requests)
            time_commands(scratch, f"ASP.NET Core after {requests:,} leaking requests", app)


@contextlib.contextmanager
def building_compiler_server(scratch: Path) -> Iterator[App]:
    """Our own compiler server, kept at work on one of the sample apps."""
    host, pipe = dotnet_host(), f"bench{os.getpid()}"
    assert host
    server = max(host.resolve().parent.glob("sdk/10.*/Roslyn/bincore/VBCSCompiler.dll"))
    stop, built = scratch / "stop", scratch / "built"
    loop = (f'until [ -e "$1" ]; do dotnet build "$0" --no-incremental --artifacts-path "$2.out" -nodeReuse:false'
            f' -p:SharedCompilationId={pipe} >/dev/null; touch "$2"; done')
    with App([host, server, f"-pipename:{pipe}"], wait=False) as app:
        builds = subprocess.Popen(["sh", "-c", loop, ROOT / "tests/apps/WebApp", stop, built])
        try:
            wait_until(built.exists, 300)
            yield app
        finally:
            stop.touch()
            builds.wait()


def bench_compiler(scratch: Path) -> None:
    with building_compiler_server(scratch) as app:
        time_commands(scratch, "The C# compiler server, during builds on the same cores", app)


def bench_full_store(scratch: Path) -> None:
    with App(app_command("WebApp")) as app:
        app.say("leak", 20_000)
        with Cli(scratch / "store") as cli:
            cli.run("collect", app.pid, "-o", scratch / "web.gcdump")
            for _ in range(999):
                cli.run("import", scratch / "web.gcdump")
            settle(cli)
        time_commands(scratch, "ASP.NET Core, with 1,000 snapshots stored", app, cli.store)
