"""A snapshot's memory ledger, in report and diff."""
import json

import pytest

from gc_traces import INFORMATIONAL, tracing
from harness import MIB, SERVER_GC

HEAP_SNAPSHOT = 0x1980001


@pytest.mark.parametrize("env", [{}, SERVER_GC], ids=["workstation", "server"])
@pytest.mark.parametrize("runtime", [3, 6, 8, 10])
def test_the_ledger_adds_up_and_places_each_type(cli, start_app, runtime, env):
    app = start_app(runtime, "GcApp", env=env)
    for work in ["elders 1000", "collect 2", "collect 2", "holes 8", "pin 50"]:
        app.say(work)
    report = cli.json("report", cli.json("collect", app.pid, "--generations")["id"])
    ledger, own = report["ledger"], json.loads(app.say("figures"))
    generations = {one["name"]: one for one in ledger["generations"]}
    frozen = generations.pop("frozen", {"objects": 0, "live_bytes": 0})
    assert list(generations) == ["gen0", "gen1", "gen2", "loh", "poh"][:4 if runtime == 3 else 5]
    assert (frozen["objects"] > 0) == (runtime >= 8) and frozen["live_bytes"] < MIB / 8

    assert ledger["live_bytes"] == report["snapshot"]["bytes"]
    assert ledger["live_bytes"] == sum(one["live_bytes"] for one in ledger["generations"])
    assert report["snapshot"]["objects"] == sum(one["objects"] for one in ledger["generations"])
    assert ledger["rss_bytes"] > 0 and ledger["pinned_objects"] >= 50 and ledger["handles"] >= 50
    assert ledger["settings"]["mode"] == ("server" if own["server"] else "workstation")
    assert (ledger["committed_bytes"] or 0) >= ledger["heap_bytes"] or runtime < 8
    if runtime == 10:
        assert (ledger["collection"], ledger["heap_bytes"]) == (own["number"], own["heap_bytes"])
        assert ledger["committed_bytes"] == pytest.approx(own["committed_bytes"], rel=0.1)
    for one in generations.values():
        assert one["bytes"] - one["free_bytes"] == pytest.approx(one["live_bytes"], rel=0.03, abs=4096), "but alignment"
        assert one["live_bytes"] <= one["used_bytes"] <= one["reserved_bytes"]
        assert one["used_bytes"] == sum(bounds["used_bytes"] for bounds in one["ranges"])

    def counts(generation):
        return {row["name"]: row["count"] for row in generations[generation]["types"]}
    assert counts("gen2")["Elder"] == 1000 and counts("loh")["System.Byte[]"] >= 8


def test_diff_compares_ledgers_and_types_by_generation_are_asked_for(cli, start_app):
    app = start_app(10, "GcApp")
    app.say("holes", 1)
    cli.run("collect", app.pid)
    app.say("holes", 20)
    cli.run("collect", app.pid, "--types-only", "--generations")
    plain = cli.json("report", 1)["ledger"]["generations"]
    assert all(one["reserved_bytes"] is None and "types" not in one for one in plain)
    ledger = cli.json("diff")["ledger"]
    assert ledger["delta"]["heap_bytes"] == ledger["to"]["heap_bytes"] - ledger["from"]["heap_bytes"]
    loh = ledger["delta"]["generations"][3]
    assert (loh["name"], loh["bytes"] - loh["free_bytes"]) == ("loh", pytest.approx(20 * MIB, rel=0.01))
    assert "Free inside the heap" in cli.run("diff").stdout
    text = cli.run("report", "--type", "byte[]").stdout
    assert "GC committed" in text and ["loh", "21.0", "MiB", "21", "System.Byte[]"] in map(str.split, text.splitlines())


def test_a_trace_has_a_ledger_and_a_gcdump_has_none(cli, start_app, tmp_path):
    app = start_app(10, "GcApp")
    app.say("holes", 4)
    with tracing(app, tmp_path / "walk.nettrace", HEAP_SNAPSHOT, INFORMATIONAL):
        pass
    ledger = cli.json("report", tmp_path / "walk.nettrace")["ledger"]
    assert ledger["heap_bytes"] > 4 * MIB and ledger["rss_bytes"] is None
    cli.run("export", tmp_path / "walk.nettrace", "-o", tmp_path / "walk.gcdump")
    assert cli.json("report", tmp_path / "walk.gcdump")["ledger"] is None
    assert cli.json("diff", tmp_path / "walk.nettrace", tmp_path / "walk.gcdump")["ledger"] is None
