"""How much of a real heap gets source names, whether they are right, and what they cost."""
from __future__ import annotations

import shutil
import statistics
from pathlib import Path

from harness import APPS, App, Cli, app_command
from measure import seconds, show
from reflection import check_names, powershell

RUNS = 7


def show_findings(heap: str, cli: Cli, app: App, scratch: Path) -> None:
    found = check_names(cli, app, scratch)
    share = found.named_statics / found.statics
    show(f"{heap}: statics with a declaring class", f"{share:.1%} of {found.statics:,}", "95%", share >= 0.95)
    show(f"{heap}: wrong, of {found.named_statics:,} statics, {found.types:,} types and {found.references:,} kinds of "
         "reference", str(len(found.wrong)), "0", not found.wrong)
    show(f"{heap}: kinds of reference with a single field", f"{found.single_fields / found.references:.0%}")


def bench_coverage(scratch: Path) -> None:
    with Cli(scratch / "store") as cli:
        with powershell() as app:
            show_findings("PowerShell", cli, app, scratch)
        with App(app_command("WebApp"), {"DOTNET_STARTUP_HOOKS": str(APPS / "NamesApp/NamesApp.dll")}) as app:
            app.say("load", 500)
            show_findings("ASP.NET Core", cli, app, scratch)


def first_and_later_ms(store: Path, app: App) -> tuple[float, float]:
    """From the end of a collection until its statics and types are listed, in an empty store and then once more."""
    with Cli(store) as cli:
        times = []
        for _ in range(2):
            cli.run("collect", app.pid)
            times.append(1000 * seconds(lambda: cli.run("names")))
    shutil.rmtree(store)
    return times[0], times[1]


def bench_cost(scratch: Path) -> None:
    """Each figure is the whole command, so it bounds what names add to an analysis."""
    with powershell() as app:
        runs = [first_and_later_ms(scratch / "store", app) for _ in range(RUNS)]
    first, later = (statistics.median(column) for column in zip(*runs))
    show("PowerShell: names after the first snapshot", f"{first:.0f} ms", "200 ms", first < 200)
    show("PowerShell: names after a later snapshot", f"{later:.0f} ms", "20 ms", later < 20)
