"""What a recording costs its target, and `gc` on files beside the TraceEvent library."""
from __future__ import annotations

import json
import signal
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

from gc_traces import BASELINES, GC, GC_AND_SURVIVAL, INFORMATIONAL, SMALL_WORK, VERBOSE, tracing
from harness import MIB, ROOT, SERVER_GC, App, Cli, app_command, wait_until
from measure import best_seconds, orders_app, show

TRACE_EVENT = ROOT / "build/trace-event-peer/TraceEventPeer.dll"
SMALL_GEN0 = {"DOTNET_GCgen0size": "400000", "DOTNET_GCgen0MaxBudget": "400000"}  # 4 MiB, in hexadecimal
USUAL: dict[str, str] = {}
TINY_GEN0 = {"DOTNET_GCgen0size": "40000", "DOTNET_GCgen0MaxBudget": "40000"}


def trace_event(mode: str, file: Path) -> str:
    return subprocess.check_output(["dotnet", TRACE_EVENT, mode, file], text=True)


def slowdown(cli: Cli, app: App, rounds: int, *options: str) -> tuple[float, float]:
    """The median over pairs of runs, with a recording and without; and the collections a second."""
    def churn() -> float:
        return float(app.say("churn", 1024, 1000))

    churn()
    ratios = []
    for round_number in range(rounds):
        plain = churn() if round_number % 2 else 0
        with cli.start("gc", app.pid, "--duration", "10m", *options) as recorder:
            assert recorder.stdout and recorder.stdout.readline()
            recorded = churn()
            recorder.send_signal(signal.SIGINT)
            recorder.communicate()
        ratios.append(recorded / (plain or churn()))
    return statistics.median(ratios) - 1, cli.json("gc")["summary"]["collections"] / recorded * 1000


def bench_overhead(scratch: Path) -> None:
    with Cli(scratch / "store") as cli:
        for title, env in [("Workstation GC", USUAL), ("Server GC", SERVER_GC)]:
            with App(app_command("GcApp"), env) as app:
                share, rate = slowdown(cli, app, 41)
            show(f"A default recording, on an app that only allocates; {title}",
                 f"{share:+.1%} at {rate:.0f} collections a second", "under 2%", share < 0.02)


def bench_harder_overhead(scratch: Path) -> None:
    with Cli(scratch / "store") as cli:
        for title, runtime, env, options in [("A default recording, with a gen0 of 4 MiB", 10, SMALL_GEN0, ""),
                                             ("A default recording, on .NET 8", 8, USUAL, ""),
                                             ("`--allocations`", 10, USUAL, "--allocations"),
                                             ("`--detail`", 10, USUAL, "--detail")]:
            with App(app_command("GcApp", runtime), env) as app:
                share, rate = slowdown(cli, app, 21, *options.split())
            show(title, f"{share:+.1%} at {rate:.0f} collections a second")


def bench_pauses(scratch: Path) -> None:
    with Cli(scratch / "store") as cli:
        for runtime in (6, 8, 10):
            for mode, env in [("Workstation", USUAL), ("Server", SERVER_GC)]:
                with App(app_command("GcApp", runtime), env) as app:
                    before = json.loads(app.say("figures"))
                    with cli.start("gc", app.pid, "--duration", "10m") as recorder:
                        assert recorder.stdout and recorder.stdout.readline()
                        for work in ["chain 2000", "churn 1000 20", "large 100", "background 3", "collect 2"]:
                            app.say(work)
                        after = json.loads(app.say("figures"))
                        recorder.send_signal(signal.SIGINT)
                        recorder.communicate()
                ours, own = cli.json("gc")["summary"]["pause_ms"], after["pause_ms"] - before["pause_ms"]
                show(f"Total pause against `GC.GetTotalPauseDuration`, .NET {runtime}, {mode} GC",
                     f"{ours:.0f} ms against {own:.0f} ms: {ours / own - 1:+.1%}", "within 10%",
                     abs(ours / own - 1) <= 0.1)


def bench_generations(scratch: Path) -> None:
    with orders_app(4_000_000) as app, Cli(scratch / "store") as cli:
        pauses: dict[str, list[float]] = {"": [], "--generations": []}
        for _ in range(5):
            for option, seen in pauses.items():
                wait_until(lambda: not cli.json("status")["jobs"], 600)
                seen.append(cli.json("collect", app.pid, *option.split())["pause_ms"])
    plain, placed = (statistics.median(seen) for seen in pauses.values())
    show("The pause of `collect --generations`, 4M objects (median)",
         f"{placed:.0f} ms against {plain:.0f} ms: {placed / plain - 1:+.0%}")


def bench_reading(scratch: Path) -> None:
    file = scratch / "large.nettrace"
    with Cli(scratch / "store") as cli:
        for title, env, level, work in [("allocation ticks", USUAL, VERBOSE, "churn 65536 100000"),
                                        ("collections", TINY_GEN0, INFORMATIONAL, "churn 24576 100000")]:
            with App(app_command("GcApp"), env) as app, tracing(app, file, GC, level):
                app.say(work)
            count, decoding = min((trace_event("read", file).split() for _ in range(3)), key=lambda run: float(run[1]))
            assert int(count) == cli.json("gc", file, "--top", 1)["summary"]["collections"]
            analysing = best_seconds(lambda: trace_event("pauses", file), 2)
            ours = best_seconds(lambda: cli.run("gc", file, "--allocations"), 5)
            show(f"`gc FILE --allocations`, {file.stat().st_size / MIB:.0f} MiB, mostly {title}",
                 f"{ours:.3f} s; TraceEvent with its GC analysis {analysing:.2f} s: {analysing / ours:.1f}x faster",
                 "5x", analysing / ours >= 5)
            show("The same against TraceEvent only passing over the events, without its start-up",
                 f"{float(decoding):.2f} s: {float(decoding) / ours:.1f}x faster", "5x", float(decoding) / ours >= 5)


# TraceEvent's name for each event, and its field for each of ours. A field that we spell as a word has its words.
REASONS = "small_allocation induced low_memory empty large_allocation out_of_small_space out_of_large_space " \
          "induced_not_forced stress low_memory_blocking induced_compacting"
COUNTERPARTS = {
    "GCStart": ("GC/Start", f"number=Count, generation=Depth, reason=Reason {REASONS}, "
                            "kind=Type blocking background foreground, client_sequence=ClientSequenceNumber"),
    "GCEnd": ("GC/Stop", "number=Count, generation=Depth"),
    "GCTriggered": ("GC/Triggered", f"reason=Reason {REASONS}"),
    "GCSuspendEEBegin": ("GC/SuspendEEStart", "count=Count, reason=Reason other gc - - - - gc_preparation"),
    "GCSuspendEEEnd": ("GC/SuspendEEStop", ""),
    "GCRestartEEBegin": ("GC/RestartEEStart", ""),
    "GCRestartEEEnd": ("GC/RestartEEStop", ""),
    "GCCreateConcurrentThread": ("GC/CreateConcurrentThread", ""),
    "GCTerminateConcurrentThread": ("GC/TerminateConcurrentThread", ""),
    "GCFinalizersBegin": ("GC/FinalizersStart", ""),
    "GCFinalizersEnd": ("GC/FinalizersStop", "count=Count"),
    "GCHeapStats": ("GC/HeapStats", "".join(f"{name}_bytes=GenerationSize{n}, {name}_promoted=TotalPromotedSize{n}, "
                                            for n, name in enumerate(["gen0", "gen1", "gen2", "loh", "poh"])) +
                    "finalizable_bytes=FinalizationPromotedSize, finalizable_objects=FinalizationPromotedCount, "
                    "pinned_objects=PinnedObjectCount, sync_blocks=SinkBlockCount, handles=GCHandleCount"),
    "GCGenerationRange": ("GC/GenerationRange", "generation=Generation, address=RangeStart, "
                                                "used_bytes=RangeUsedLength, reserved_bytes=RangeReservedLength"),
    "GCCreateSegment": ("GC/CreateSegment", "address=Address, bytes=Size, kind=Type small large read_only pinned"),
    "GCFreeSegment": ("GC/FreeSegment", "address=Address"),
    "GCMarkWithType": ("GC/MarkWithType", "heap=HeapNum, bytes=Promoted, root=Type stack finalizer_queue handles "
                                          "older_generations sized_references overflow dependent_handles "
                                          "newly_finalizable stolen_work background_roots"),
    "GCJoin": ("GC/Join", "heap=Heap, edge=JoinTime start end, kind=JoinType last join restart first, stage=ID"),
    "GCPerHeapHistory": ("GC/PerHeapHistory", "free_list_allocated=FreeListAllocated, "
                         "free_list_rejected=FreeListRejected, end_of_segment_allocated=EndOfSegAllocated, "
                         "condemned_allocated=CondemnedAllocated, pinned_allocated=PinnedAllocated, "
                         "pinned_advance=PinnedAllocatedAdvance, free_list_efficiency=RunningFreeListEfficiency, "
                         "condemned_generations=CondemnReasons0, heap=HeapIndex, "
                         "extra_gen0_committed=ExtraGen0Commit, generations=Generations"),
    "GCGlobalHeapHistory": ("GC/GlobalHeapHistory", "gen0_budget=FinalYoungestDesired, heaps=NumHeaps, "
                            "generation=CondemnedGeneration, gen0_reductions=Gen0ReductionCount, "
                            f"reason=Reason {REASONS}, latency_mode=PauseMode batch interactive, "
                            "memory_load=MemoryPressure, condemned_generations=CondemnReasons0, phases_us=Times"),
    "GCAllocationTick": ("GC/AllocationTick", "short_bytes=AllocationAmount, kind=AllocationKind small large pinned, "
                         "bytes=AllocationAmount64, type_id=TypeID, type=TypeName, heap=HeapIndex, address=Address, "
                         "object_bytes=ObjectSize"),
    "PinObjectAtGCTime": ("GC/PinObjectAtGCTime", "handle=HandleID, address=ObjectID, bytes=ObjectSize, type=TypeName"),
    "GCLOHCompact": ("GC/LOHCompact", ""),
    "GCFitBucketInfo": ("GC/FitBucketInfo",
                        "kind=BucketKind largest_free_list_items plugs_in_condemned, bytes=TotalSize"),
    "CommittedUsage": ("CommittedUsage", "data_version=Version, in_use=TotalCommittedInUse, "
                       "awaiting_decommit=TotalCommittedInGlobalDecommit, free=TotalCommittedInFree, "
                       "global_free=TotalCommittedInGlobalFree, bookkeeping=TotalBookkeepingCommitted"),
    "GCSettingsRundown": ("GC/SettingsRundown", "hard_limit=HardLimit, loh_threshold=LOHThreshold, "
                          "physical_memory=PhysicalMemoryConfig, gen0_min_budget=Gen0MinBudgetConfig, "
                          "gen0_max_budget=Gen0MaxBudgetConfig, high_memory_percent=HighMemPercentConfig"),
}


def as_theirs(value: Any, words: list[str]) -> Any:
    if words:
        return words.index(value)
    if isinstance(value, list):
        return [list(item.values()) if isinstance(item, dict) else item for item in value]
    return int(value, 16) if isinstance(value, str) and value.startswith("0x") else value


def in_order(events: list[Any]) -> list[Any]:
    """Settles ties. TraceEvent gives no time or thread for CommittedUsage, which comes in order anyway."""
    return sorted(events, key=lambda event: (round(event.get("time_ms", 0), 6), event.get("thread", 0)))


def compare_events(cli: Cli, file: Path) -> tuple[int, int, list[str]]:
    """The numbers of events and of fields that were compared, and the differences."""
    ours, theirs = defaultdict(list), defaultdict(list)
    for event in cli.json("gc", file, "--events")["events"]:
        ours[event["event"]].append(event)
    for line in trace_event("events", file).splitlines():
        event = json.loads(line)
        theirs[event["name"]].append(event)
    assert set(ours) - set(COUNTERPARTS) == {"StreamBegin", "StreamEnd"}
    events, pairs, differences = 0, [], []
    for name, (their_name, fields) in COUNTERPARTS.items():
        if len(ours[name]) != len(theirs[their_name]):
            differences.append(f"{len(ours[name])} of {name} against {len(theirs[their_name])}")
        for our, their in zip(in_order(ours[name]), in_order(theirs[their_name])):
            events += 1
            if "time_ms" in their:
                pairs.append((f"{name} time", abs(our["time_ms"] - their["time_ms"]) < 1e-5, True))
                pairs.append((f"{name} thread", our["thread"], their["thread"]))
            for field in filter(None, fields.split(", ")):
                key, their_key, *words = field.replace("=", " ").split()
                if key in our:
                    pairs.append((f"{name} {key}", as_theirs(our[key], words), their["fields"][their_key]))
    return events, len(pairs), differences + [f"{what}: {a} against {b}" for what, a, b in pairs if a != b]


def bench_agreement(scratch: Path) -> None:
    """Not a timing: it checks the recordings behind the baselines, and a new one that has the settings too."""
    fresh = scratch / "fresh.nettrace"
    with App(app_command("GcApp"), {"DOTNET_GCHeapHardLimit": "20000000"}) as app:
        with tracing(app, fresh, GC_AND_SURVIVAL, VERBOSE, rundown=True):
            for work in SMALL_WORK:
                app.say(work)
    with Cli(scratch / "store") as cli:
        for file in [*sorted(BASELINES.glob("*.nettrace")), fresh]:
            events, fields, differences = compare_events(cli, file)
            show(f"`--events` against TraceEvent, {file.name}",
                 f"{events} events, {fields} values, {len(differences)} differences {'; '.join(differences[:3])}",
                 "none", not differences)
