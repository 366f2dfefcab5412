""".gcdump and .nettrace files in and out, beside the real dotnet-gcdump."""
import os
import re
import resource
import signal
import struct
import subprocess
import zipfile

import pytest

from harness import PEER, Cli, wait_until
from trace_recorder import COLLECTIONS, record_trace

ORDERS = 2000
# Every object with its references, every root and every type, in terms that survive a trip through a file.
GRAPH_QUERIES = [
    "SELECT address, size, (SELECT group_concat(t.address) FROM refs JOIN objects t ON t.id = target"
    " WHERE source = o.id) AS targets FROM objects o ORDER BY address",
    "SELECT address, kind, name FROM roots JOIN objects ON id = object ORDER BY 1, 2, 3",
    "SELECT address, type FROM objects ORDER BY address",
]


def peer(*words, **options):
    if not PEER.exists():
        pytest.skip("needs dotnet-gcdump")
    return subprocess.run([PEER, *map(str, words)], check=True, capture_output=True, text=True, **options).stdout


def peer_totals(path):
    """Bytes, and nodes, of which some stand for roots."""
    report = peer("report", path)
    return [int(re.search(rf"([\d,]+) +GC Heap {what}", report)[1].replace(",", "")) for what in ["bytes", "objects"]]


def shop_types(cli, snapshot):
    """Without those nested in a dictionary, which another tool's file names less fully."""
    return {name: (row["count"], row["bytes"]) for name, row in cli.types(snapshot).items()
            if "Shop." in name and "Entry" not in name}


@pytest.fixture
def shop(app):
    app.say("orders", ORDERS)
    app.say("weak", 5)
    return app


@pytest.fixture
def dump(cli, shop, tmp_path):
    """Snapshot 1 as a file."""
    cli.run("collect", "-p", shop.pid, "-o", tmp_path / "shop.gcdump")
    return tmp_path / "shop.gcdump"


def test_export_then_import_gives_the_same_graph(cli, dump):
    original, copy = cli.json("list")[0], cli.json("import", dump, "--label", "copy")
    for key in ["time", "pid", "process", "runtime", "objects", "references", "bytes", "complete"]:
        assert copy[key] == original[key]
    for query in GRAPH_QUERIES:
        assert cli.json("sql", query, "copy") == cli.json("sql", query, 1) != []
    changes = cli.json("diff", 1, "copy")
    assert changes["types"] == changes["holders"] == []
    assert cli.json("holders", "copy")["holders"][0]["name"] == "Shop.Ledger.Orders"
    assert cli.json("verify")["ok"]


def test_dotnet_gcdump_reads_our_file(cli, dump):
    snapshot = cli.json("list")[0]
    size, nodes = peer_totals(dump)
    statics = cli.json("sql", "SELECT count(*) AS n FROM roots WHERE name NOT NULL")[0]["n"]
    assert size == snapshot["bytes"] and 0 < nodes - snapshot["objects"] <= statics + 12
    assert re.search(rf"\b{3 * ORDERS:,} +Shop\.Line\b", peer("report", dump))


def test_a_dump_from_dotnet_gcdump_diffs_cleanly_against_ours(cli, shop, tmp_path):
    shop.say("trickle")
    cli.run("collect", shop.pid)
    theirs = tmp_path / "theirs.gcdump"
    peer("collect", "-p", shop.pid, "-o", theirs)
    assert shop_types(cli, theirs) == shop_types(cli, 1)
    assert cli.json("report", theirs)["snapshot"]["bytes"] == peer_totals(theirs)[0]
    assert not [name for name in cli.types(theirs) if "(Bytes >" in name or name.startswith("[")]
    assert cli.json("diff", 1, theirs, "--type", "Shop.")["types"] == []
    assert all(abs(row["retained_delta"]) < 48 * ORDERS for row in cli.json("diff", 1, theirs)["holders"])
    assert cli.json("holders", theirs)["holders"][0]["name"] == "Orders"
    assert [snapshot["id"] for snapshot in cli.json("list")] == [1]
    stamped = theirs.rename(tmp_path / "20240229_235801_4711.gcdump")
    assert "(pid 4711), 2024-02-29 23:58:01" in cli.run("import", stamped).stdout


@pytest.mark.parametrize("runtime", [3, 8, 10])
def test_a_trace_with_a_heap_walk_is_read(cli, start_app, tmp_path, runtime):
    app = start_app(runtime)
    app.say("orders", ORDERS)
    trace = record_trace(app.pid, tmp_path / "walk.nettrace")
    snapshot = cli.json("import", trace)
    assert (snapshot["pid"], snapshot["file"], snapshot["complete"]) == (app.pid, "walk.nettrace", True)
    assert shop_types(cli, 1)["Shop.Order"] == (ORDERS, 48 * ORDERS)
    assert cli.json("convert", trace, "-v")["file"] == str(tmp_path / "walk.gcdump")
    assert cli.json("diff", trace, tmp_path / "walk.gcdump")["types"] == []
    if runtime == 10:
        peer("convert", trace, "-o", tmp_path / "theirs.gcdump")
        assert peer_totals(tmp_path / "theirs.gcdump")[0] == peer_totals(tmp_path / "walk.gcdump")[0]
        assert cli.json("diff", trace, tmp_path / "theirs.gcdump")["types"] == []


def test_the_command_lines_of_dotnet_gcdump_work(cli, shop, tmp_path):
    socket = next(path for path in os.listdir("/tmp") if path.startswith(f"dotnet-diagnostic-{shop.pid}-"))
    cli.run("collect", "--process-id", shop.pid, "-o", "a", "-t", 30, "-v", cwd=tmp_path)
    cli.run("collect", "--diagnostic-port", f"/tmp/{socket},connect", "--output", "b.gcdump", cwd=tmp_path)
    for words in [["a.gcdump"], ["b.gcdump", "-t", "HeapStat"], ["-p", shop.pid, "--report-type", "heapstat"]]:
        assert re.search(rf"{3 * ORDERS:,} .*Shop\.Line\n", cli.run("report", *words, cwd=tmp_path).stdout)
    written = cli.json("collect", shop.pid, "-o", f"{tmp_path}/")["output"]["file"]
    assert re.fullmatch(rf"{tmp_path}/\d{{8}}_\d{{6}}_{shop.pid}\.gcdump", written) and os.path.exists(written)


def test_an_output_that_cannot_be_written_pauses_nothing(cli, app, tmp_path):
    assert "No such file" in cli.error("collect", app.pid, "-o", tmp_path / "absent/a.gcdump")
    assert "no graph" in cli.error("collect", app.pid, "-o", tmp_path / "a.gcdump", "--types-only", code=2)
    assert app.say("fullcollections") == "0"


def test_a_file_is_known_by_its_content_and_may_come_through_a_pipe(cli, dump, tmp_path):
    expected = shop_types(cli, 1)
    assert shop_types(cli, dump.rename(tmp_path / "wrongly named é.nettrace")) == expected
    with cli.start("export", 1, "--format", "gcdump", "-o", "-") as writer:
        assert cli.json("import", "-", stdin=writer.stdout)["objects"] == cli.json("list")[0]["objects"]
    assert shop_types(cli, 2) == expected


def test_retained_sizes_of_a_file_come_only_when_asked_for(cli, dump):
    assert cli.types(dump)["Shop.Order"]["retained_bytes"] is None
    assert cli.json("report", dump, "--retained")["types"][0]["retained_bytes"] > 0
    assert cli.json("report", dump, "--sort", "retained")["types"][0]["retained_bytes"] > 48 * ORDERS


def test_files_imported_under_one_name_are_a_series(cli, shop, dump, tmp_path):
    shop.say("orders", 500)
    cli.run("collect", shop.pid, "-o", tmp_path / "later.gcdump")
    assert len(cli.json("import", dump, tmp_path / "later.gcdump", "--name", "Received")) == 2
    assert cli.json("diff", "Received", "--type", "*Shop.Order")["types"][0]["count_delta"] == 500


def test_a_series_imported_out_of_order_is_compared_in_the_order_of_time(cli, shop, dump, tmp_path):
    shop.say("orders", 500)
    cli.run("collect", shop.pid, "-o", tmp_path / "later.gcdump")
    cli.run("import", tmp_path / "later.gcdump", dump, "--name", "Received")
    assert cli.json("diff", "Received", "--type", "*Shop.Order")["types"][0]["count_delta"] == 500


def test_a_static_is_followed_across_a_restart_within_an_imported_series(cli, start_app, tmp_path):
    traces = [tmp_path / "first.nettrace", tmp_path / "second.nettrace"]
    for path in traces:
        app = start_app()
        app.say("orders", ORDERS)
        record_trace(app.pid, path)
    cli.run("import", *traces, "--name", "Received")
    assert cli.json("diff", "Received")["holders"] == cli.json("diff", *traces)["holders"]


def test_a_sampled_dump_is_scaled_and_marked_wherever_it_is_shown(cli, dump, tmp_path):
    content = dump.read_bytes()
    type_count, = struct.unpack_from("<i", content, content.index(b"Graphs.MemoryGraph") + 18 + 1 + 8 + 4)
    end = content.rindex(b"\x0c\0\0\0\0\x01\x0d")
    body = content[:end - 4] + struct.pack(f"<i{type_count}f", type_count, *[2.5] * type_count) + content[end:-16]
    labels = [label + 4 * type_count for label in struct.unpack("<3I", content[-12:])]
    sampled = tmp_path / "sampled.gcdump"
    sampled.write_bytes(body + struct.pack("<4I", 1, *labels))

    assert not cli.json("import", sampled)["complete"] and cli.json("verify")["ok"]
    assert shop_types(cli, 2)["Shop.Order"] == (2.5 * ORDERS, 2.5 * 48 * ORDERS)
    for words in [["list"], ["report", 2], ["diff", 1, 2], ["holders", 2], ["paths", 2, "--type", "Shop.Order"],
                  ["export", 2, "-o", tmp_path / "again.gcdump"], ["report", tmp_path / "again.gcdump"],
                  ["export", 2, "--format", "folded", "-o", "-"], ["sql", "SELECT count(*) FROM objects", 2]]:
        assert "incomplete" in cli.run(*words).stdout.lower(), words


def test_what_is_no_whole_heap_is_named(cli, shop, dump, tmp_path):
    walk = record_trace(shop.pid, tmp_path / "walk.nettrace").read_bytes()
    contents = {
        "cut off": dump.read_bytes()[:-100_000],
        ".nettrace that was cut off": walk[:len(walk) // 2],
        "no heap walk": record_trace(shop.pid, tmp_path / "plain.nettrace", COLLECTIONS).read_bytes(),
        "core dump": b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x04\0" + bytes(100),
        "empty": b"",
    }
    for cause, content in contents.items():
        (tmp_path / "input").write_bytes(content)
        for command in ["report", "import", "convert"]:
            message = cli.error(command, tmp_path / "input")
            assert f"gcdump-cli: cannot read {tmp_path}/input: it is " in message and cause in message
    assert not (tmp_path / "input.gcdump").exists()
    assert len(cli.json("list")) == 1 and cli.json("verify")["ok"]


def test_a_failed_export_leaves_the_old_file_and_no_other(cli, dump, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    old = folder / "old.gcdump"
    old.write_text("precious")
    assert "no snapshot '9'" in cli.error("export", 9, "-o", old)
    assert "being read" in cli.error("convert", dump, code=2)

    def fill_the_disk_early():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (dump.stat().st_size // 2,) * 2)

    with Cli(tmp_path / "cramped") as cramped:
        assert "File too large" in cramped.error("convert", dump, "-o", old, preexec_fn=fill_the_disk_early)
    for ending in [signal.SIGINT, signal.SIGTERM]:
        with cli.start("convert", "-", "-o", old, stdin=subprocess.PIPE) as stalled:
            wait_until(lambda: len(os.listdir(folder)) == 2)
            stalled.send_signal(ending)
            assert stalled.wait() != 0
    assert os.listdir(folder) == ["old.gcdump"] and old.read_text() == "precious"

    old.chmod(0o640)
    (folder / "link.gcdump").symlink_to(old)
    assert cli.json("export", 1, "-o", folder / "link.gcdump")["bytes"] == old.stat().st_size
    assert old.read_bytes() == dump.read_bytes() and old.stat().st_mode & 0o777 == 0o640


def test_the_samples_of_other_tools(cli, samples, tmp_path):
    for name, size, process in [("perfview-test1", 1_009_270, "Idle"), ("heapview-monovm", 1_309_128, None)]:
        snapshot = cli.json("import", samples / f"{name}.gcdump")
        assert (snapshot["bytes"], snapshot["process"]) == (size, process or name)
        assert sum(row["retained_bytes"] for row in cli.json("holders", snapshot["id"])["holders"]) == size
    with zipfile.ZipFile(samples / "dotnet3.0-win-x64.nettrace.zip") as archive:
        assert "no heap walk" in cli.error("import", archive.extract(archive.namelist()[0], tmp_path))
    assert cli.json("verify")["ok"]
