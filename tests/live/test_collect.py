"""Snapshots of real runtimes hold exactly what the sample app made."""
import subprocess

import pytest

from harness import PEER, RUNTIMES, SERVER_GC

ORDERS = 20_000
# On 64 bits an object has 16 bytes of header, and an array 24.
EXPECTED = {
    "Shop.Order": (ORDERS, 16 + 4 * 8),
    "Shop.Line": (3 * ORDERS, 16 + 8 + 8),
    "Shop.Line[]": (ORDERS, 24 + 3 * 8),
    "Shop.Customer": (ORDERS // 10, 16 + 2 * 8),
    "Shop.Product": (ORDERS // 100, 16 + 8 + 16),
    "System.Collections.Generic.List<Shop.Line>": (ORDERS, 16 + 8 + 2 * 4),
}
GC_MODES = pytest.mark.parametrize("env", [{}, SERVER_GC], ids=["workstation", "server"])
TYPE_AND_NAMES = 0x1080001


def collect_exactly(cli, app):
    snapshot = cli.json("collect", app.pid)
    types = cli.types(snapshot["id"])
    for name, (count, size) in EXPECTED.items():
        assert (types[name]["count"], types[name]["bytes"]) == (count, count * size), name
    assert snapshot["complete"] and snapshot["unnamed_types"] == 0
    return snapshot, types


@GC_MODES
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_counts_and_bytes_are_exact_idle_and_busy(cli, start_app, runtime, env):
    app = start_app(runtime, env=env)
    app.say("orders", ORDERS)
    app.say("weak", 100)
    snapshot, types = collect_exactly(cli, app)
    assert (snapshot["pid"], snapshot["process"]) == (app.pid, "SampleApp")
    assert snapshot["runtime"].startswith(f"{runtime}.")
    assert snapshot["references"] > 10 * ORDERS and snapshot["pause_ms"] > 0
    assert types["Shop.Order"]["module"] == "SampleApp.dll"
    assert types["Key"]["count"] == types["Value"]["count"] == 100 and "WeaklyHeld" not in types
    rows = cli.json("report")["types"]
    assert sum(row["count"] for row in rows) == snapshot["objects"]
    assert sum(row["bytes"] for row in rows) == snapshot["bytes"]

    app.say("churn", 2)
    _, types = collect_exactly(cli, app)
    assert types["Garbage"]["count"] < 20, "a walk of a young collection was kept, dead objects and all"
    assert cli.json("verify")["ok"]


@pytest.mark.parametrize("runtime", [3, 6, 8, 10])
@pytest.mark.parametrize("keywords", [0x1, TYPE_AND_NAMES], ids=["gc", "types"])
def test_every_type_is_named_again_beside_a_listener(cli, start_app, runtime, keywords):
    app = start_app(runtime)
    app.say("orders", ORDERS)
    app.say("listen", keywords & ~0x1080000)
    collect_exactly(cli, app)
    if keywords == TYPE_AND_NAMES:
        app.say("listen", keywords)
        cli.run("collect", app.pid)
    snapshot = cli.json("collect", app.pid)
    assert cli.types(snapshot["id"])["Shop.Order"]["count"] == ORDERS
    assert keywords == TYPE_AND_NAMES or snapshot["unnamed_types"] == 0


@pytest.mark.parametrize("runtime", [8, 10])
def test_the_next_tool_gets_names_and_the_same_count(cli, start_app, tmp_path, runtime):
    app = start_app(runtime)
    if not PEER.exists():
        pytest.skip("needs dotnet-gcdump")
    app.say("orders", ORDERS)
    app.say("listen", 0x1)
    app.say("trickle")
    collect_exactly(cli, app)
    dump = tmp_path / "peer.gcdump"
    subprocess.run([PEER, "collect", "-p", str(app.pid), "-o", dump], check=True, capture_output=True)
    report = subprocess.run([PEER, "report", dump], check=True, capture_output=True, text=True).stdout
    assert [row.split()[1] for row in report.splitlines() if " Shop.Order " in row] == [f"{ORDERS:,}"]


@pytest.mark.parametrize("runtime", [8, 10])
def test_the_recorded_pause_lies_between_the_gc_alone_and_what_a_thread_felt(cli, start_app, runtime):
    app = start_app(runtime)
    app.say("orders", 10 * ORDERS)
    app.say("collect")
    gc_ms, felt_ms = float(app.say("paused")), float(app.say("stalled"))
    snapshot = cli.json("collect", app.pid)
    gc_ms, felt_ms = float(app.say("paused")) - gc_ms, float(app.say("stalled")) - felt_ms
    assert gc_ms < snapshot["pause_ms"] < 1.5 * felt_ms + 20


def test_an_object_past_four_gibibytes_keeps_its_size(cli, app):
    app.say("arrays", 1, 4100)
    cli.run("collect", app.pid)
    assert cli.types("latest")["System.Int64[]"]["bytes"] >= 4100 << 20
    assert cli.json("verify")["ok"]


def test_types_only_has_the_same_totals_and_no_graph(cli, app):
    app.say("orders", ORDERS)
    snapshot = cli.json("collect", app.pid, "--types-only")
    assert snapshot["graph_bytes"] is None
    assert cli.types("latest")["Shop.Line"]["count"] == 3 * ORDERS
