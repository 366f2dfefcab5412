"""What happens to a request when the store or the daemon changes under it."""
import contextlib
import os
import signal
import sqlite3

from harness import wait_until
from isolation import Connection, await_idle, stalled_store


def test_a_snapshot_that_goes_while_a_request_waits_is_not_read_as_empty(cli, app):
    cli.run("collect", app.pid)
    cli.run("collect", app.pid)
    await_idle(cli)
    with contextlib.closing(sqlite3.connect(cli.store / "store.db", timeout=60, isolation_level=None)) as store:
        store.executescript("PRAGMA foreign_keys = ON; DELETE FROM analysis WHERE snapshot = 2;"
                            "BEGIN IMMEDIATE; DELETE FROM snapshot WHERE id = 1")
        diff = Connection(cli.store / "control.sock").send("diff", snapshots=["1", "2"])
        diff.await_progress("waiting for the analysis")
        store.execute("COMMIT")
    assert diff.answer().get("error") == "snapshot 1 has just been removed"


def test_a_request_that_comes_while_the_daemon_stops_is_turned_away(cli, app):
    cli.run("collect", app.pid)
    await_idle(cli)
    path = cli.store / "control.sock"
    with stalled_store(cli):
        keeping_it_busy, late = Connection(path).send("prune"), Connection(path)
        os.kill(cli.daemon_pid(), signal.SIGTERM)
        wait_until(lambda: not path.exists())
        assert "shutting down" in late.send("collect", target={"pid": app.pid}).answer()["error"]
    keeping_it_busy.answer()
