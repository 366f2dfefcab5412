"""The daemon as systemd runs it, and the client as cron does."""
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, CLI, DAEMON, ROOT, App, Cli, dotnet_host, wait_until
from unattended import uniquely_named

SERVICE_UID = 64123
needs_root = pytest.mark.skipif(os.geteuid() != 0 or not dotnet_host(), reason="needs root and .NET")


@pytest.fixture
def open_folder():
    """One that another user can enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, SERVICE_UID, SERVICE_UID)
        yield Path(folder)


@needs_root
def test_the_service_is_activated_notifies_and_stops_cleanly(open_folder, app):
    control, log = open_folder / "control.sock", open_folder / "log"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, log.open("w") as journal:
        manager.bind(str(open_folder / "notify"))
        manager.settimeout(60)
        os.chmod(open_folder / "notify", 0o666)
        stream = os.fstat(journal.fileno())
        daemon = subprocess.Popen(
            ["systemd-socket-activate", "-l", control, "-E", f"NOTIFY_SOCKET={open_folder}/notify",
             "-E", "WATCHDOG_USEC=3000000", "-E", f"JOURNAL_STREAM={stream.st_dev}:{stream.st_ino}",
             sys.executable, Path(__file__).with_name("as_unit.py"), ROOT / "systemd/gcdumpd.service.in",
             str(SERVICE_UID), shutil.copy(DAEMON, open_folder), "--store", open_folder / "store"],
            stderr=journal, env={**os.environ, "SYSTEMD_LOG_LEVEL": "warning"})
        try:
            cli = Cli(open_folder / "store")
            cli.env = {"GCDUMPD_SOCKET": str(control)}
            status = wait_until(lambda: (done := cli.run("status", code=None)).returncode == 0 and done.stdout)
            assert f"pid {daemon.pid}," in status and f"Socket  {control}\n" in status
            assert [manager.recv(100), manager.recv(100)] == [b"READY=1", b"WATCHDOG=1"]
            facts = Path(f"/proc/{daemon.pid}/status").read_text()
            assert f"Uid:\t{SERVICE_UID}\t" in facts and "CapEff:\t0000000000080002" in facts and "Seccomp:\t2" in facts

            app.say("orders", 300000)
            cli.run("collect", app.pid)
            assert "Shop.Ledger.Orders" in cli.run("holders").stdout
            cli.run("collect", app.pid, "--max-pause", 0, code=3)

            collections = app.say("fullcollections")
            client = cli.start("collect", app.pid, "--every", "100ms", "--count", 1000)
            wait_until(lambda: app.say("fullcollections") != collections)
            daemon.terminate()
            wait_until(lambda: manager.recv(100) == b"STOPPING=1")
            assert daemon.wait(60) == 0
            client.communicate()
        finally:
            daemon.kill()
            daemon.wait()
    lines = log.read_text().splitlines()
    assert all(re.match(r"<[3-6]>\S", line) for line in lines), lines
    assert any(line.startswith("<4>refused") for line in lines) and any("<6>snapshot 1 of" in line for line in lines)
    assert control.exists(), "the socket is systemd's to remove"
    with Cli(open_folder / "second") as second:
        assert second.json("collect", app.pid)["unnamed_types"] == 0


# In a mount namespace where cron sees only our job, and the example's user has a home in the test's folder.
RUN_CRON = """
for folder in /run /var/spool/cron/crontabs; do mount -t tmpfs none $folder; done
mount --bind /dev/null /etc/crontab
mount --bind cron.d /etc/cron.d
mount --bind passwd /etc/passwd
mount --bind "$0" /usr/local/bin
exec cron -f
"""


@needs_root
def test_the_cron_example_fills_the_store_of_the_users_shell(tmp_path):
    name, command = uniquely_named(tmp_path)
    home, output = tmp_path / "home", tmp_path / "output"
    home.mkdir()
    (tmp_path / "cron.d").mkdir()
    (tmp_path / "passwd").write_text(f"shop:*:0:0::{home}:/bin/sh\nroot:*:0:0::{home}:/bin/sh\n")
    *head, line = (ROOT / "systemd/gcdumpd.cron").read_text().splitlines()
    job = f"@reboot {line.split(None, 5)[5].replace('Shop.Api', name)} >>{output} 2>&1; echo $? >>{output}"
    (tmp_path / "cron.d/gcdumpd").write_text("\n".join([*head, job, job, ""]))
    output.touch()

    def in_shell(*words):
        return subprocess.check_output(
            ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs none /run; exec "$@"', "sh", CLI, *words], text=True,
            env={"PATH": os.environ["PATH"], "HOME": str(home), "XDG_STATE_HOME": str(tmp_path / "state")})

    with App(command) as first, App(command) as second:
        cron = subprocess.Popen(["unshare", "--mount", "sh", "-ec", RUN_CRON, BUILD], cwd=tmp_path)
        try:
            wait_until(lambda: output.read_text().count("\n") >= 2 or cron.poll() is not None)
            assert output.read_text() == "0\n0\n", "two runs at once, both silent"
            listing = in_shell("list", "--json")
            assert f'"pid": {first.pid},' in listing and f'"pid": {second.pid},' in listing
        finally:
            cron.terminate()
            cron.wait()
            in_shell("shutdown")
