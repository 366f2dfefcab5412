"""Runs the benchmarks whose names (FILE.FUNCTION, without "bench_") start with any argument, or all of them."""
import importlib
import sys
import tempfile
from pathlib import Path

import measure

PREFIX = "bench_"


def main(wanted: list[str]) -> None:
    for file in sorted(Path(__file__).parent.glob(PREFIX + "*.py")):
        for name, benchmark in list(vars(importlib.import_module(file.stem)).items()):
            title = f"{file.stem.removeprefix(PREFIX)}.{name.removeprefix(PREFIX)}"
            if name.startswith(PREFIX) and callable(benchmark) and title.startswith(tuple(wanted or [""])):
                print(f"\n### {title}\n\n| What | Measured | Target |\n|---|---|---|", flush=True)
                # /var/tmp is a real disk, where /tmp may be memory.
                with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
                    benchmark(Path(scratch))
    print("\nMissed:", "; ".join(measure.missed) or "none")


main(sys.argv[1:])
