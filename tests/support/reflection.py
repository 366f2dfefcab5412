"""Checks a process's names against reflection (tests/apps/NamesApp/Oracle.cs), for the tests and the benchmarks."""
from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from harness import APPS, POWERSHELL, App, Cli

POWERSHELL_SCRIPT = f"""
Add-Type -Path '{APPS}/NamesApp/NamesApp.dll'
$document = [xml]('<a>' + '<b c="d">e</b>' * 1000 + '</a>')
$kept = Get-Command | Select-Object -First 200 | ConvertTo-Json -Depth 1 -WarningAction Ignore | ConvertFrom-Json
[Console]::WriteLine('ready')
while ($line = [Console]::ReadLine()) {{ [Console]::WriteLine([Oracle]::Check($line.Split(' ', 2)[1])) }}
"""


def powershell() -> App:
    """A real program's heap, which answers "check" as NamesApp does."""
    return App([POWERSHELL, "-NoProfile", "-NonInteractive", "-Command", POWERSHELL_SCRIPT],
               {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off",
                "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"})


@dataclass
class Findings:
    statics: int
    named_statics: int
    types: int
    references: int  # kinds of reference that reflection saw, and that have one field or several
    single_fields: int
    wrong: list[object]


def is_respelled(name: str) -> bool:
    """The oracle leaves closures and state machines as the compiler named them."""
    return name.startswith("<") or ".<" in name or " <" in name or "<<" in name


def check_names(cli: Cli, app: App, scratch: Path) -> Findings:
    statics = cli.json("names", cli.json("collect", app.pid)["id"])["statics"]
    named = [row for row in statics if row["name"]]
    claims = scratch / "claims"
    claims.write_text("".join(f"{row['slot']} {row['name']}\n" for row in named))
    truth = json.loads(app.say("check", claims))

    snapshot = cli.json("collect", app.pid)["id"]
    types = [name for name in truth["types"] if not is_respelled(name)]
    reported = cli.types(snapshot)
    candidates = defaultdict(set)
    for row in cli.json("names", snapshot, "--type", "*")["references"]:
        candidates[row["holder"], row["type"]].update(row["fields"])
    references = [(holder, field, target) for holder, field, target in truth["references"]
                  if candidates[holder, target] and not any(map(is_respelled, (holder, field, target)))]
    wrong = [*truth["wrong"], *(name for name in types if name not in reported),
             *(link for link in references if link[1] not in candidates[link[0], link[2]])]
    single_fields = sum(len(candidates[holder, target]) == 1 for holder, _, target in references)
    return Findings(len(statics), len(named), len(types), len(references), single_fields, wrong)
