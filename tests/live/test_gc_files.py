"""`gc` on .nettrace files. UPDATE_BASELINES=1 rewrites the baselines; `make bench BENCH=gc.agreement` checks the same
recordings against the TraceEvent library."""
import collections
import gzip
import os
import random
import subprocess
import zipfile

import pytest

from gc_traces import ALLOCATION_SAMPLING, BASELINES, GC, INFORMATIONAL, tracing
from harness import CLI, MIB

RECORDINGS = sorted(BASELINES.glob("*.nettrace"))
OURS_BY_PUBLISHED_NAME = {
    "AllocationTick": "GCAllocationTick", "FinalizersStart": "GCFinalizersBegin", "FinalizersStop": "GCFinalizersEnd",
    "GenerationRange": "GCGenerationRange", "GlobalHeapHistory": "GCGlobalHeapHistory", "HeapStats": "GCHeapStats",
    "MarkWithType": "GCMarkWithType", "PerHeapHistory": "GCPerHeapHistory", "PinObjectAtGCTime": "PinObjectAtGCTime",
    "RestartEEStart": "GCRestartEEBegin", "RestartEEStop": "GCRestartEEEnd", "Start": "GCStart", "Stop": "GCEnd",
    "SuspendEEStart": "GCSuspendEEBegin", "SuspendEEStop": "GCSuspendEEEnd", "Triggered": "GCTriggered",
}


@pytest.mark.parametrize("file", RECORDINGS, ids=lambda file: file.stem)
def test_events_match_the_baseline(cli, file):
    text, baseline = cli.run("gc", file, "--events").stdout, file.with_suffix(".txt")
    if os.environ.get("UPDATE_BASELINES"):
        baseline.write_text(text)
    assert text.splitlines() == baseline.read_text().splitlines()


def test_the_published_sample_has_its_published_counts(cli, samples, tmp_path):
    with zipfile.ZipFile(samples / "dotnet3.0-win-x64.nettrace.zip") as archive:
        file = archive.extract(archive.namelist()[0], tmp_path)
    lines = (samples / "dotnet3.0-win-x64.baseline.txt").read_text(encoding="utf-8-sig").splitlines()
    prefix = "Microsoft-Windows-DotNETRuntime/GC/"
    published = {line.split(", ")[0].removeprefix(prefix): int(line.split(", ")[1])
                 for line in lines if line.startswith(prefix)}
    del published["BulkMovedObjectRanges"]  # where objects went, which says nothing of the collector
    result = cli.json("gc", file, "--events", "--allocations")
    counts = collections.Counter(event["event"] for event in result["events"])
    assert counts == {"StreamBegin": 1, "StreamEnd": 1,
                      **{OURS_BY_PUBLISHED_NAME[name]: count for name, count in published.items()}}
    assert len(result["collections"]) == result["summary"]["pauses"] == 478, "the profiler's suspensions are no pauses"
    assert sum(row["samples"] for row in result["allocations"]) == published["AllocationTick"]
    times = [event["time_ms"] for event in result["events"]]
    assert times == sorted(times)


def test_top_keeps_the_longest_pauses_and_a_pipe_reads_the_same(cli):
    whole = cli.json("gc", RECORDINGS[0])
    longest = sorted(whole["collections"], key=lambda row: row["pause_ms"])[-2:]
    top = cli.json("gc", RECORDINGS[0], "--top", 2)
    assert top["collections"] == sorted(longest, key=lambda row: row["number"]) and top["summary"] == whole["summary"]
    assert top["omitted"]["collections"] == len(whole["collections"]) - 2
    with subprocess.Popen(["cat", RECORDINGS[0]], stdout=subprocess.PIPE) as cat:
        assert cli.json("gc", "-", stdin=cat.stdout)["collections"] == whole["collections"]


def test_the_sampler_of_dotnet_10_is_scaled_to_bytes(cli, start_app, tmp_path):
    app, file = start_app(10, "GcApp"), tmp_path / "sampled.nettrace"
    with tracing(app, file, GC | ALLOCATION_SAMPLING, INFORMATIONAL):
        app.say("bake", 400)
        app.say("large", 50)
    rows = {row["name"]: row["bytes"] for row in cli.json("gc", file, "--allocations")["allocations"]}
    assert [rows[name] / MIB for name in ("Loaf", "Crumb", "System.Byte[]")] == pytest.approx([300, 100, 50], rel=0.25)


def test_other_files_are_named_for_what_they_are(cli, tmp_path):
    trace, file = RECORDINGS[0].read_bytes(), tmp_path / "odd.nettrace"
    for content, cause in [(b"", "empty"), (b"hello\n", "text"), (gzip.compress(trace), "gzip"),
                           (trace[:50], "cut off"), (trace[:102] + b"\xee" * 99, "damaged near byte 102")]:
        file.write_bytes(content)
        assert cause in cli.error("gc", file)
    file.write_bytes(trace[:-30])
    assert cli.json("gc", file)["summary"]["cut"] and "was cut off" in cli.run("gc", file).stdout
    assert "is a file" in cli.error("gc", file, "--duration", 1, code=2)
    assert "No such file" in cli.error("gc", tmp_path / "absent.nettrace")


def test_damaged_traces_never_crash_it(cli, tmp_path):
    chance, file = random.Random(6), tmp_path / "damaged.nettrace"
    for _ in range(int(os.environ.get("DAMAGE_ROUNDS", 40))):
        content = bytearray(chance.choice(RECORDINGS).read_bytes())
        for _ in range(chance.choice([1, 5, 30])):
            content[chance.randrange(32, len(content))] = chance.choice([0, 1, 255, chance.randrange(256)])
        file.write_bytes(content)
        options = chance.choice([["--json", "--events"], ["-v", "--allocations"]])
        done = subprocess.run([CLI, "gc", file, *options], env=cli.env, capture_output=True, text=True)
        assert done.returncode == 0 or (done.returncode == 1 and "event stream is damaged" in done.stderr), done.stderr
