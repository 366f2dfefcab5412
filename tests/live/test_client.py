"""The command line itself, and the private daemon that it starts."""
import contextlib
import json
import os
import pty
import re
import signal

import pytest


def test_every_command_has_help_and_takes_json(cli):
    commands = re.findall(r"^  ([a-z]+) ", cli.run("--help").stdout, re.MULTILINE)
    assert {"ps", "collect", "list", "report", "diff", "rm", "status", "verify", "shutdown"} <= set(commands)
    for command in commands:
        assert "--json" in cli.run(command, "--help").stdout
    assert not cli.store.exists()


@pytest.mark.parametrize("words, cause", [
    (["colect"], "unknown command 'colect'; did you mean collect?"),
    (["frob"], "unknown command 'frob'; see gcdump-cli --help"),
    (["collect", "--evry", "1m"], "did you mean --every?"),
    (["list", "--frob"], "unknown option '--frob'"),
    (["list", "-x"], "unknown option '-x'"),
    (["list", "--top"], "--top needs a value"),
    (["list", "--all=1"], "--all takes no value"),
    (["list", "--top", "many"], "cannot read --top"),
    (["list", "--since", "soon"], "cannot read --since"),
    (["list", "a", "b"], "unexpected argument 'b'"),
    (["collect"], "name a process"),
    (["collect", "1", "-p", "2"], "one process at a time"),
    (["paths", "Shop.Order"], "needs --type before the type's name"),
    (["rm"], "needs a snapshot's id or label"),
    (["diff", "1", "2", "3"], "cannot take 3 snapshots"),
    (["\x1b[2J\n"], "\\x1b[2J\\x0a"),
])
def test_wrong_usage_is_one_line_and_exit_code_2(cli, words, cause):
    assert cause in cli.error(*words, code=2)


def test_part_of_a_name_is_not_collected_from_but_completed(cli, start_app):
    start_app()
    assert "did you mean SampleApp (pid " in cli.error("collect", "sampleap", "--dry-run")


def test_a_missing_folder_is_named_as_typed(cli, tmp_path):
    assert f"into {tmp_path}/absent/: No such file" in cli.error("collect", "App", "-o", f"{tmp_path}/absent/")


def test_clients_that_start_together_share_one_daemon(cli):
    clients = [cli.start("status", "--json") for _ in range(8)]
    pids = {json.loads(client.communicate()[0])["pid"] for client in clients}
    assert len(pids) == 1
    assert cli.json("shutdown") == {"pid": pids.pop()}
    assert cli.json("shutdown") == {}


def test_a_killed_daemon_is_replaced(cli):
    killed = cli.daemon_pid()
    os.kill(killed, 9)
    assert cli.daemon_pid() != killed


def test_a_store_with_a_long_path_works(cli, tmp_path):
    store = tmp_path / ("long " * 40)
    assert cli.json("--store", store, "status")["store"] == str(store)
    assert "pid" in cli.json("shutdown", "--store", store)


def test_a_store_or_socket_that_cannot_be_used_says_why(cli, tmp_path):
    (tmp_path / "file").touch()
    assert "Not a directory" in cli.error("list", "--store", tmp_path / "file/store")
    assert "cannot reach the daemon" in cli.error("list", "--socket", tmp_path / "absent")


@pytest.mark.parametrize("shell_first", [True, False])
def test_cron_and_a_shell_with_xdg_state_home_reach_one_store(cli, tmp_path, shell_first):
    cron = {"HOME": str(tmp_path)}
    shell = {**cron, "XDG_STATE_HOME": str(tmp_path / "state")}
    first, second = [cli.json("status", env=env) for env in ([shell, cron] if shell_first else [cron, shell])]
    if not first["private"]:
        pytest.skip("this machine runs a system daemon")
    cli.run("shutdown", env=cron)
    assert first["pid"] == second["pid"]
    assert first["store"] == str(tmp_path / ("state" if shell_first else ".local/state") / "gcdumpd")


def test_progress_goes_only_to_a_terminal(cli, app):
    assert cli.run("collect", app.pid).stderr == ""
    reader, terminal = pty.openpty()
    cli.run("collect", app.pid, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # a terminal hands over its text in pieces, and ends with EIO
        while piece := os.read(reader, 1 << 16):
            shown += piece
    os.close(reader)
    assert b"heap walk" in shown and shown.endswith(b"\r\x1b[K")
    quiet = cli.run("collect", "-q", app.pid)
    assert quiet.stdout == quiet.stderr == ""


def test_output_that_cannot_be_written_is_a_failure(cli):
    with open("/dev/full", "w") as full:
        assert "No space left" in cli.error("status", stdout=full)


def test_an_export_into_a_closed_pipe_ends_quietly(cli, app):
    cli.run("collect", app.pid)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert cli.run("export", 1, "--format=csv", "-o", "-", stdout=pipe, code=-signal.SIGPIPE).stderr == ""
        assert "no snapshot '99'" in cli.error("export", 99, "--format=csv", "-o", "-", stdout=pipe)
