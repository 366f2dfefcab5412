"""How much of a real heap gets source names, whether they are right, and what they cost."""
from __future__ import annotations

import shutil
import sqlite3
import statistics
from contextlib import closing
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


def median_ms(cli: Cli, *words: object) -> float:
    return 1000 * statistics.median(seconds(lambda: cli.run(*words)) for _ in range(3 * RUNS))


def first_names_ms(store: Path, app: App) -> float:
    """From the end of the first collection into an empty store until every static is listed with its class."""
    shutil.rmtree(store, ignore_errors=True)
    with Cli(store) as cli:
        cli.run("collect", app.pid)
        return 1000 * seconds(lambda: cli.run("names"))


def bench_cost(scratch: Path) -> None:
    store = scratch / "store"
    with powershell() as app:
        first = statistics.median(first_names_ms(store, app) for _ in range(RUNS))
    show("PowerShell: reading every assembly, then the whole of `names`", f"{first:.0f} ms", "200 ms", first < 200)

    paths = ("paths", "--type", "System.String")
    with Cli(store) as cli:
        cli.run("holders")
        named = median_ms(cli, *paths)
    with closing(sqlite3.connect(store / "store.db")) as database, database:
        database.executescript("UPDATE module SET assembly = NULL; UPDATE type SET source_name = NULL")
    with Cli(store) as cli:
        bare = median_ms(cli, *paths)
    show("PowerShell: what names add to a later `paths`", f"{named - bare:.0f} ms ({bare:.0f} ms without)", "20 ms",
         named - bare < 20)
