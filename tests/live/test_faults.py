"""One allocation or one I/O call fails, in the daemon or a worker. Each answer is then right or an error, and the store
stays whole. A seeded sample of the calls is tried; FAULTS=all tries each in turn, which takes long."""
import json
import os
import random
import shutil
import struct
import subprocess

import pytest

from fake_runtime import FakeRuntime, send_chain
from harness import BUILD, Cli

KINDS = ["allocation", "io"]
SAMPLE_SIZE = 60
DURING_START = [2 ** power for power in range(10)]
OBJECTS = 50
COUNTER = struct.Struct("<QQQ")  # of tests/faults/inject.c


class Scenario:
    def __init__(self, folder):
        self.folder, self.store, self.plan = folder, folder / "store", folder / "fault-plan"
        shutil.copy(BUILD / "gcdumpd-faulty", folder)
        FakeRuntime(folder / "port", lambda stream: send_chain(stream, 8, OBJECTS))
        with Cli(folder / "first") as cli:
            cli.run("collect", "--diagnostic-port", folder / "port")
            cli.run("export", "-o", folder / "heap.gcdump")
            self.holders = cli.json("holders")["holders"]

    def may_crash(self):
        """libseccomp and the look-up of users and groups can crash if they cannot allocate. Nothing may be lost."""
        return COUNTER.unpack_from(self.plan.read_bytes())[2]

    def ask(self, *words):
        done = Cli(self.store).run("--socket", self.store / "control.sock", *words, "--json", code=None, timeout=60)
        assert done.returncode in (0, 1) and len(done.stderr.splitlines()) == done.returncode, done.stderr
        assert "crashed" not in done.stderr or self.may_crash(), done.stderr
        return None if done.returncode else json.loads(done.stdout)

    def play(self, kind=0, failing_call=0):
        """Returns how many calls of that kind were made."""
        shutil.rmtree(self.store, ignore_errors=True)
        shutil.copytree(self.folder / "first", self.store, ignore=shutil.ignore_patterns("*.sock"))
        self.plan.write_bytes(bytes(COUNTER.size * kind) + COUNTER.pack(0, failing_call, 0) + bytes(COUNTER.size))
        daemon = subprocess.Popen([self.folder / "gcdumpd-faulty", "--store", self.store], stderr=subprocess.PIPE,
                                  bufsize=0)
        try:
            log = b""
            while b" serves " not in log and (line := daemon.stderr.readline()):
                log += line
            taken = [self.ask("collect", "--diagnostic-port", self.folder / "port"),
                     self.ask("import", self.folder / "heap.gcdump")]
            holders, removed = self.ask("holders", "latest"), self.ask("rm", 1)
            daemon.terminate()
            log += daemon.communicate(timeout=60)[1]
        finally:
            daemon.kill()
        assert daemon.returncode in (0, 1) or self.may_crash(), log
        assert failing_call or all([*taken, holders, removed])
        assert not holders or holders["holders"] == self.holders
        with Cli(self.store) as cli:
            assert cli.json("verify")["ok"]
            stored = {row["id"]: row["objects"] for row in cli.json("list")}
        assert set(stored.values()) <= {OBJECTS} and not (removed and 1 in stored)
        assert all(snapshot["id"] in stored for snapshot in taken if snapshot)
        return COUNTER.unpack_from(self.plan.read_bytes(), COUNTER.size * kind)[0]


@pytest.mark.parametrize("kind", range(len(KINDS)), ids=KINDS)
def test_a_failing_call_loses_nothing(tmp_path_factory, kind):
    scenario = Scenario(tmp_path_factory.mktemp("faults"))
    calls = range(1, scenario.play(kind) + 1)
    assert len(calls) > SAMPLE_SIZE
    if os.environ.get("FAULTS") != "all":
        calls = DURING_START + random.Random(os.environ.get("SEED", "1")).sample(calls, SAMPLE_SIZE)
    for call in calls:
        print("failing call", call)
        scenario.play(kind, call)
