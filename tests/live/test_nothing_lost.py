"""The store outlives kills, a full disk and flipped bits, and leaves alone what is not its own."""
import contextlib
import json
import lzma
import os
import random
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

from harness import DAEMON, ROOT, children, wait_until

KILLS = 200
ORDERS = 15_000
STORED = sorted((ROOT / "tests/stores").glob("*.db.xz"))


@contextlib.contextmanager
def opened(file):
    with contextlib.closing(sqlite3.connect(file, timeout=60)) as database, database:
        yield database


def kill_something(daemon, chance):
    """A worker if there is one, half of the time."""
    workers = children(daemon)
    victim = chance.choice(workers) if workers and chance.random() < 0.5 else daemon
    with contextlib.suppress(ProcessLookupError):
        os.kill(victim, signal.SIGKILL)


def test_kills_at_seeded_moments_lose_nothing_acknowledged(cli, app, tmp_path):
    chance = random.Random(os.environ.get("SEED", "1"))
    app.say("orders", ORDERS)
    file = tmp_path / "heap.gcdump"
    kept = {cli.json("collect", app.pid, "-o", file, "--label", "kept")["id"]}
    jobs = [("collect", app.pid, "--label", "kept"), ("collect", app.pid), ("import", file),
            ("holders", file), ("prune", "--limit", "100K")]
    lasts = {}
    for job in jobs:
        started = time.monotonic()
        cli.run(*job, code=None)
        lasts[job] = time.monotonic() - started
    for number in range(KILLS):
        job, daemon = jobs[number % len(jobs)], cli.daemon_pid()
        client = cli.start(*job, "--json")
        # Past the end too, where the analysis of a new snapshot runs.
        time.sleep(chance.uniform(0, 1.3 * lasts[job]))
        kill_something(daemon, chance)
        output, _ = client.communicate(timeout=120)
        assert client.returncode in (0, 1)
        if client.returncode == 0 and job[0] in ("collect", "import"):
            snapshot = json.loads(output)
            assert cli.json("report", snapshot["id"], "--top", 0)["total"]["bytes"] == snapshot["bytes"]
            kept |= {snapshot["id"]} if snapshot["label"] else set()
        if number % 20 == 0:
            assert cli.json("verify")["ok"]

    cli.run("collect", app.pid)
    assert cli.json("verify")["ok"]
    listed = {snapshot["id"] for snapshot in cli.json("list")}
    assert kept <= listed
    for snapshot in listed:
        assert cli.json("report", snapshot, "--type", "*Shop.Order")["total"]["count"] == ORDERS
    cli.run("shutdown")
    with opened(cli.store / "store.db") as database:
        assert {row[0] for row in database.execute("SELECT id FROM snapshot")} == listed
        assert database.execute("PRAGMA freelist_count").fetchone() == (0,)


def test_a_full_disk_fails_the_snapshot_and_nothing_else(cli, app, tmp_path):
    small, socket = tmp_path / "small", tmp_path / "control.sock"
    small.mkdir()
    if subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("needs the right to mount")
    script = 'mount -t tmpfs -o size=24m none "$1" && exec "$0" --store "$1" --socket "$2"'
    daemon = subprocess.Popen(["unshare", "-m", "sh", "-c", script, DAEMON, small, socket])
    cli.env["GCDUMPD_SOCKET"] = str(socket)
    wait_until(socket.exists)
    app.say("orders", 100_000)
    cli.run("collect", app.pid, "--force")
    cli.run("holders")
    filler = Path(f"/proc/{daemon.pid}/root{small}/filler")
    with pytest.raises(OSError):
        filler.write_bytes(bytes(32 << 20))

    collections = app.say("fullcollections")
    assert "disk" in cli.error("collect", app.pid, code=3)
    assert app.say("fullcollections") == collections
    assert "disk is full" in cli.error("collect", app.pid, "--force")
    assert [snapshot["id"] for snapshot in cli.json("list")] == [1]
    assert cli.types(1)["Shop.Order"]["count"] == 100_000
    filler.unlink()
    cli.run("collect", app.pid, "--force")
    assert cli.json("verify")["ok"] and len(cli.json("list")) == 2
    cli.run("shutdown")
    assert daemon.wait() == 0


def test_a_flipped_bit_is_caught_and_harms_only_its_snapshot(cli, app, tmp_path):
    chance = random.Random(os.environ.get("SEED", "1"))
    app.say("orders", ORDERS)
    for _ in range(2):
        cli.run("collect", app.pid)
    sound, again = tmp_path / "sound.gcdump", tmp_path / "again.gcdump"
    cli.run("export", 1, "-o", sound)
    caught = 0
    with opened(cli.store / "store.db") as database:
        chunks = database.execute("SELECT id, bytes FROM chunk WHERE snapshot = 1").fetchall()
    for chunk, content in chunks * 8:
        flipped = bytearray(content)
        flipped[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
        with opened(cli.store / "store.db") as database:
            database.execute("UPDATE chunk SET bytes = ? WHERE id = ?", (flipped, chunk))
        # zstd's headers have a few bits that mean nothing.
        if cli.run("export", 1, "-o", again, code=None).returncode == 0:
            assert again.read_bytes() == sound.read_bytes()
        else:
            caught += 1
            assert [problem["snapshot"] for problem in cli.json("verify", code=1)["problems"]] == [1]
            cli.run("paths", 2, "--type", "Shop.Order")
        with opened(cli.store / "store.db") as database:
            database.execute("UPDATE chunk SET bytes = ? WHERE id = ?", (content, chunk))
    assert caught > 6 * len(chunks)


@pytest.mark.parametrize("cause", ["newer gcdumpd", "another program's database", "not a database"])
def test_a_store_that_is_not_ours_is_refused_untouched(cli, cause):
    cli.run("status")
    cli.run("shutdown")
    file = cli.store / "store.db"
    if cause == "newer gcdumpd":
        with opened(file) as database:
            database.execute("PRAGMA user_version = 1000")
    elif cause == "not a database":
        file.write_text("a shopping list\n" * 100)
    else:
        file.unlink()
        with opened(file) as database:
            database.execute("CREATE TABLE snapshot (photo)")
    before = file.read_bytes()
    assert cause in cli.error("list")
    assert file.read_bytes() == before


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_store_of_each_format_opens_whole(cli, stored):
    """tests/stores/make-store says what they hold."""
    cli.store.mkdir()
    (cli.store / "store.db").write_bytes(lzma.decompress(stored.read_bytes()))
    assert cli.json("verify") == {"ok": True, "problems": [], "snapshots": 4, "graphs": 3}
    first, *_, last = cli.json("list")
    assert first["label"] == "first" and first["pinned"] and last["graph_bytes"] is None
    assert [cli.types(number)["Shop.Order"]["count"] for number in (1, 2, 3, 4)] == [1000, 2000, 3000, 3000]
    assert cli.json("holders", 3)["holders"][0]["field"] == "Shop.Ledger.Orders"
    assert cli.json("paths", 3, "--type", "Shop.Line")["paths"][0]["count"] >= 3000
    assert cli.json("diff", 1, 3)["holders"][0]["retained_delta"] > 2000 * 48
    assert len(cli.json("gc", 1)["collections"]) >= 1
