"""A collection that goes wrong stores nothing, names its cause, and is listed by status."""
import signal
import threading

import pytest

from fake_runtime import BULK_EDGE, BULK_NODE, BULK_TYPE, GC_END, NODE_SIZE, FakeRuntime, send_chain
from harness import wait_until


def assert_absent_and_listed(cli, cause):
    failures = wait_until(lambda: cli.json("status")["failures"])
    assert cause in failures[0]["message"] and cause in cli.run("status").stdout
    assert cli.json("list") == [] and cli.json("verify")["ok"]


@pytest.fixture
def port(tmp_path_factory):
    return tmp_path_factory.mktemp("port") / "socket"


@pytest.mark.parametrize("pointer_size", [4, 8])
def test_an_unknown_newer_runtime_of_either_width_gets_the_newest_recipe(cli, port, pointer_size):
    def walk(stream):
        send_chain(stream, pointer_size, 300, generation=0)
        send_chain(stream, pointer_size, 100)
        send_chain(stream, pointer_size, 200, generation=1)

    runtime = FakeRuntime(port, walk, "42.0.0-preview", pointer_size)
    snapshot = cli.json("collect", "--diagnostic-port", port)
    assert (snapshot["runtime"], snapshot["recipe"], snapshot["walks"]) == ("42.0.0-preview", "streamed", 3)
    assert (snapshot["objects"], snapshot["references"], snapshot["bytes"]) == (100, 99, 100 * NODE_SIZE)
    assert list(cli.types("latest")) == ["Fake.Node"] and cli.json("verify")["ok"]
    wait_until(lambda: not runtime.streams)
    cli.run("shutdown")
    assert not any(b"secret" in file.read_bytes() for file in cli.store.iterdir() if file.is_file())


@pytest.mark.parametrize("lost", [BULK_TYPE, BULK_NODE, BULK_EDGE, GC_END])
def test_one_lost_event_fails_the_collection(cli, port, lost):
    runtime = FakeRuntime(port, lambda stream: send_chain(stream, 8, 100, drop=lost))
    assert "events were lost" in cli.error("collect", "--diagnostic-port", port)
    assert not runtime.streams
    assert_absent_and_listed(cli, "events were lost")


def test_a_runtime_that_never_walks_is_named_as_the_cause(cli, port):
    FakeRuntime(port, lambda stream: None)
    assert "did not walk its heap" in cli.error("collect", "--diagnostic-port", port)
    assert_absent_and_listed(cli, "did not walk")


@pytest.mark.parametrize("cause", ["timed out", "interrupted"])
def test_a_timeout_or_ctrl_c_stores_nothing_and_still_stops_the_sessions(cli, port, cause):
    walking, may_end = threading.Event(), threading.Event()

    def slow_walk(stream):
        walking.set()
        may_end.wait()
        send_chain(stream, 8, 100)

    runtime = FakeRuntime(port, slow_walk)
    client = cli.start("collect", "--diagnostic-port", port, "-t", 2 if cause == "timed out" else 600)
    assert walking.wait(60)
    if cause == "interrupted":
        client.send_signal(signal.SIGINT)
    assert cause in client.communicate()[1] and client.returncode == 1
    cli.run("status")
    may_end.set()
    assert_absent_and_listed(cli, cause)
    assert not runtime.streams


@pytest.mark.parametrize("runtime", [8, 10])
def test_a_target_that_dies_in_the_walk_is_named_as_the_cause(cli, start_app, runtime):
    app = start_app(runtime)
    app.say("orders", 400_000)
    client = cli.start("collect", app.pid)
    wait_until(lambda: any("heap" in job["progress"] for job in cli.json("status")["jobs"]))
    app.process.kill()
    assert "exited" in client.communicate()[1] and client.returncode == 1
    assert_absent_and_listed(cli, "exited")
