"""What the benchmarks share. Each bench_NAME.py has functions `bench_*(scratch: Path) -> None` that call `show`."""
from __future__ import annotations

import subprocess
import threading
import time
from collections.abc import Callable, Mapping

from harness import OBJECTS_AN_ORDER, App, app_command, children, status_kib

missed: list[str] = []


def show(what: str, figure: str, target: str = "", is_met: bool = True) -> None:
    """One row of a Markdown table."""
    print(f"| {what} | {figure} | {target}{'' if is_met else ' **missed**'} |", flush=True)
    if not is_met:
        missed.append(what)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def best_seconds(action: Callable[[], object], runs: int = 3) -> float:
    return min(seconds(action) for _ in range(runs))


def run_quietly(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def orders_app(objects: int, runtime: int = 10, env: Mapping[str, str] = {}) -> App:
    """The sample app with about that many objects."""
    app = App(app_command("SampleApp", runtime), env)
    app.say("orders", round(objects / OBJECTS_AN_ORDER))
    app.say("collect")
    return app


def powershell_heap(documents: int) -> str:
    """A script that keeps that many XML documents, and as many syntax trees."""
    return (f"$n = {documents};"
            "$xml = 1..$n | % { [xml]('<a>' + (1..4000 | % { \"<b c='$_'>text $_</b>\" }) + '</a>') };"
            "$trees = 1..$n | % { [scriptblock]::Create((1..1000 | % { \"`$x$_ = Get-Item $_ | % { 1 };\" })) };"
            "'ready'; [void][Console]::ReadLine()")


class Peak:
    """The highest value of a figure, sampled every 2 ms inside the `with`. Sampling costs time: do not time it."""

    def __init__(self, read: Callable[[], int]):
        self.read = read
        self.value = read()
        self.done = threading.Event()
        self.thread = threading.Thread(target=self.sample)

    def sample(self) -> None:
        while not self.done.wait(0.002):
            self.value = max(self.value, self.read())

    def __enter__(self) -> Peak:
        self.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.done.set()
        self.thread.join()


def family_peak_bytes(pid: int) -> int:
    """The sum of the resident high-water marks of a process and its present children."""
    return 1024 * sum(status_kib(member, "VmHWM") for member in [pid, *children(pid)])
