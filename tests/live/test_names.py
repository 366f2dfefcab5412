"""Source names, on real runtimes: what is named, what is left alone, and which files the daemon will open."""
import os
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from harness import APPS, POWERSHELL, RUNTIMES, App, dotnet_host
from isolation import ALICE, CONTAINER, inner, may_isolate, system_daemon
from reflection import check_names, powershell

LIST = "System.Collections.Generic.List"
LION_ENTRIES = "System.Collections.Generic.Dictionary<System.Int64, Zoo.Lion>.Entry[]"
NOT_AT_ITS_PATH = "it is bundled in a single-file app, or was replaced or deleted after it was loaded"


def names_of(cli, app, *options):
    return cli.json("names", cli.json("collect", app.pid)["id"], *options)


def statics_called(names, field):
    return [row["name"] for row in names["statics"] if row["field"] == field]


def unread(names):
    return {row["module"]: row["unread"] for row in names["modules"] if row["unread"]}


def stored_assemblies(cli):
    with sqlite3.connect(f"file:{cli.store}/store.db?mode=ro", uri=True) as store:
        return store.execute("SELECT count(*) FROM assembly").fetchone()[0]


def copy_of(name, tmp_path):
    if not (APPS / name).is_dir():
        pytest.skip(f"needs the SDK to build {name}")
    return Path(shutil.copytree(APPS / name, tmp_path / "app"))


@pytest.fixture
def assembly(tmp_path):
    """A copy of the app that a test may damage."""
    return copy_of("NamesApp", tmp_path) / "NamesApp.dll"


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_reflection_confirms_every_name(cli, start_app, tmp_path, runtime):
    found = check_names(cli, start_app(runtime, "NamesApp"), tmp_path)
    assert found.wrong == []
    assert found.named_statics >= 0.95 * found.statics > 50
    assert found.types > 50 and found.single_fields > 50


def test_reflection_confirms_the_names_of_a_real_program(cli, tmp_path):
    if not POWERSHELL.exists() or not (APPS / "NamesApp").is_dir():
        pytest.skip("needs PowerShell, and the SDK to build NamesApp")
    with powershell() as app:
        found = check_names(cli, app, tmp_path)
    assert found.wrong == []
    assert found.named_statics >= 0.95 * found.statics > 1000


def test_the_check_finds_a_wrong_class(cli, start_app, tmp_path):
    app = start_app(name="NamesApp")
    north = next(row for row in names_of(cli, app)["statics"] if row["name"] == "Zoo.North.Cache")
    (tmp_path / "claims").write_text(f"{north['slot']} Zoo.South.Cache\n")
    assert '"wrong":["Zoo.South.Cache"]' in app.say("check", tmp_path / "claims")


def test_names_read_as_in_the_source(cli, start_app):
    names = names_of(cli, start_app(name="NamesApp"), "--type", "Zoo")
    assert statics_called(names, "Cache") == ["Zoo.North.Cache", "Zoo.South.Cache"]
    assert statics_called(names, "<Exhibits>k__BackingField") == ["Zoo.Keeper.Exhibits"]
    assert statics_called(names, "Season") == ["Zoo.Keeper.Season"]
    assert statics_called(names, "Motto") == [None], "either twin could own it"

    types = cli.types("latest")
    assert (types["Zoo.North.Entry"]["count"], types["Zoo.South.Entry"]["count"]) == (1, 2)
    assert {"Zoo.North.Entry[,]", "Zoo.Keeper.{iterator Tour}"} <= types.keys()
    assert any(name.endswith(".AsyncStateMachineBox<Zoo.Keeper.{async Feed}>") for name in types)

    fields = {(row["holder"], row["type"]): row["fields"] for row in names["references"]}
    expected = {
        ("Zoo.Lion", "Zoo.Food"): ["Diet"],
        ("Zoo.Lion", "Zoo.Den"): ["Home"],
        ("Zoo.LionCage", "Zoo.Lion"): ["Tenant"],
        ("Zoo.Cage<Zoo.Lion>.Door<Zoo.Den>", "Zoo.Den"): ["Lock"],
        ("Zoo.Pair", "Zoo.Food"): ["Left", "Right"],
        ("Zoo.Visit", "Zoo.Lion"): ["Guest"],
        ("Zoo.Visit", f"{LIST}<Zoo.Lion>"): ["Seen"],
        ("Zoo.Booth", "Zoo.Food"): ["Last.Snack"],
        ("Zoo.Keeper.{closure in Subscribe}", "Zoo.Lion"): ["subscriber"],
        (LION_ENTRIES, "Zoo.Lion"): ["value"],
        ("Zoo.North.Entry[]", "Zoo.North.Entry"): [],
    }
    assert {pair: fields.get(pair) for pair in expected} == expected
    assert "Zoo.Pair .Left | .Right -> Zoo.Food" in cli.run("names", "--type", "Zoo.Pair").stdout
    assert "static Zoo.Keeper.Season" in cli.run("paths", "--type", "Zoo.Food").stdout


def test_modules_without_a_file_get_no_other_module_s_names(cli, start_app, assembly, tmp_path):
    app = start_app(name="NamesApp")
    app.say("emit")
    app.say("load-bytes", assembly)
    app.say("load", assembly)
    names = names_of(cli, app)
    assert set(unread(names).values()) == {"it was generated at run time", "it has no file of its own"}
    assert statics_called(names, "NeverSet") == [None]
    assert statics_called(names, "Opened") == ["Zoo.Keeper.Opened", None, "Zoo.Keeper.Opened"]
    assert check_names(cli, app, tmp_path).wrong == []


def replace_with_a_copy(path):
    os.replace(shutil.copy(path, path.with_suffix(".new")), path)


def replace_with_a_link(path):
    """To a sound assembly, which the process has not loaded."""
    path.unlink()
    path.symlink_to(APPS / "NamesApp/NamesApp.dll")


def replace_with_a_pipe(path):
    path.unlink()
    os.mkfifo(path)


def overwrite(path, old, distance, new):
    with path.open("r+b") as file:
        file.seek(file.read().index(old) + distance)
        file.write(new)


@pytest.mark.parametrize("change, reason", [
    (Path.unlink, NOT_AT_ITS_PATH),
    (replace_with_a_copy, NOT_AT_ITS_PATH),
    (replace_with_a_link, NOT_AT_ITS_PATH),
    (replace_with_a_pipe, NOT_AT_ITS_PATH),
    (lambda path: overwrite(path, b"BSJB", 0, b"none"), "its metadata is damaged"),
])
def test_a_changed_file_leaves_the_runtime_s_names(cli, assembly, change, reason):
    with App([dotnet_host(), assembly]) as app:
        change(assembly)
        names = names_of(cli, app)
    assert unread(names) == {"NamesApp.dll": reason}
    assert statics_called(names, "Cache") == [None, None]
    types = cli.json("report")["types"]
    assert sorted(row["count"] for row in types if row["name"] == "Entry") == [1, 2]


def test_a_file_that_contradicts_the_runtime_is_not_believed(cli, assembly):
    """The runtime reads names from the same pages, so it is the stored copy that goes out of date."""
    with App([dotnet_host(), assembly]) as app:
        assert "Zoo.North.Cache" in statics_called(names_of(cli, app), "Cache")
        overwrite(assembly, b"Booth\0", 0, b"Kiosk")
        assert statics_called(names_of(cli, app), "Cache") == [None, None]


def test_names_outlive_the_process_and_its_files(cli, assembly):
    with App([dotnet_host(), assembly]) as app:
        cli.run("collect", app.pid)
        app.process.send_signal(signal.SIGTERM)
    cli.run("shutdown")
    shutil.rmtree(assembly.parent)
    assert statics_called(cli.json("names"), "Cache") == ["Zoo.North.Cache", "Zoo.South.Cache"]


def test_an_assembly_is_stored_once_and_goes_with_its_last_snapshot(cli, start_app, assembly):
    modules = len(names_of(cli, start_app(name="NamesApp"))["modules"])
    assert stored_assemblies(cli) == modules
    with App([dotnet_host(), assembly]) as copy:
        assert unread(names_of(cli, copy)) == {}
    assert stored_assemblies(cli) == modules
    cli.run("rm", 1)
    assert "Zoo.North.Cache" in statics_called(cli.json("names", 2), "Cache")
    cli.run("rm", 2)
    assert stored_assemblies(cli) == 0


def test_snapshots_compare_whether_or_not_they_have_names(cli, assembly, tmp_path):
    with App([dotnet_host(), assembly]) as app:
        named = cli.json("collect", app.pid)["id"]
    with App([dotnet_host(), assembly]) as app:
        assembly.unlink()
        bare = cli.json("collect", app.pid)["id"]
    assert "Zoo.North.Entry" in cli.types(named) and "Zoo.North.Entry" not in cli.types(bare)
    cli.run("export", named, "-o", tmp_path / "named.gcdump")
    for other in (bare, tmp_path / "named.gcdump"):
        changes = cli.json("diff", named, other)
        changed = [row["name"] for row in changes["types"] + changes["holders"]]
        assert [name for name in changed if any(word in name for word in ("Zoo", "Entry[", "Exhibits", "Cache"))] == []


def test_files_are_found_in_the_target_s_own_mounts(cli, assembly, tmp_path):
    """As in a container, they are on an overlay that only the target sees."""
    for name in ("empty", "merged"):
        (tmp_path / name).mkdir()
    mount = f"mount -t overlay overlay -o lowerdir={assembly.parent}:{tmp_path}/empty {tmp_path}/merged"
    if subprocess.run(["unshare", "-m", "sh", "-c", mount], capture_output=True).returncode:
        pytest.skip("needs the right to mount an overlay")
    with App(["unshare", "-m", "sh", "-c", f"{mount} && exec {dotnet_host()} {tmp_path}/merged/NamesApp.dll"]) as app:
        assert unread(names_of(cli, app)) == {}


def test_the_system_daemon_names_a_user_s_private_files():
    if not may_isolate() or not dotnet_host():
        pytest.skip("needs root, to act as other users, and the SDK")
    with system_daemon() as host:
        os.chown(host.folder / "app", ALICE, ALICE)
        (host.folder / "app").chmod(0o700)
        with host.app(ALICE, CONTAINER) as container:
            container.say("orders", 10)
            host.json(ALICE, "collect", inner(container.pid))
            names = host.json(ALICE, "names")
    assert statics_called(names, "Orders") == ["Shop.Ledger.Orders"]
