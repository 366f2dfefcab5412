"""Runtimes other than CoreCLR."""
import os
import shutil
import subprocess

import pytest

from harness import APPS, App

ENTRIES = "System_Collections_Generic_Dictionary_2_Entry<Int64__NativeApp_Shop_Order>[]"


@pytest.fixture
def program(tmp_path):
    if not (APPS / "NativeApp").is_dir():
        pytest.skip("needs the SDK to build NativeApp")
    return shutil.copytree(APPS / "NativeApp", tmp_path / "app") / "NativeApp"


def overwrite(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


def test_types_are_named_from_the_debug_file(cli, program):
    with App([program]) as app:
        app.say("orders", 1000)
        cli.run("collect", app.pid)
        app.say("orders", 500)
        app.say("churn")
        cli.run("collect", app.pid, "--force")
    types = cli.types(1)
    assert (types["NativeApp_Shop_Order"]["count"], types["NativeApp_Shop_Line"]["count"]) == (1000, 3000)
    assert types["System.String"]["count"] > 1000 and types[ENTRIES]["count"] == 1
    assert cli.json("report", 1)["snapshot"]["unnamed_types"] == 0
    changes = {row["name"]: row["count_delta"] for row in cli.json("diff", 1, 2)["types"]}
    assert changes["NativeApp_Shop_Order"] == 500
    paths = cli.run("paths", 2, "--type", "NativeApp_Shop_Order").stdout
    assert "{statics of a class}" in paths and ENTRIES in paths


def link_to_the_original(path):
    path.unlink()
    path.symlink_to(APPS / "NativeApp/NativeApp.dbg")


def give_to_another_user(path):
    if os.geteuid():
        pytest.skip("needs root")
    os.chown(path, 65534, 65534)
    path.chmod(0o600)


def change_the_build_id(path):
    note = b"\4\0\0\0\x14\0\0\0\3\0\0\0GNU\0"
    content = path.read_bytes()
    start = content.index(note) + len(note)
    overwrite(path, content[start:start + 20], bytes(20))


@pytest.mark.parametrize("change, reason", [
    (os.unlink, "it is stripped"),
    (link_to_the_original, "it is stripped"),
    (give_to_another_user, "that its user may read"),
    (change_the_build_id, "of another build"),
])
def test_without_its_own_debug_file_the_types_stay_unnamed(cli, program, change, reason):
    change(program.with_suffix(".dbg"))
    with App([program]) as app:
        cli.run("collect", app.pid)
        names = cli.json("names")
    assert reason in names["modules"][0]["unread"]
    assert names["snapshot"]["unnamed_types"] == len(cli.types(1)) > 10


def test_an_older_native_aot_is_refused(cli, program):
    """The program is made to state another version."""
    with App([program]) as app:
        version = cli.json("collect", app.pid, "--dry-run")["runtime"].encode()
    overwrite(program, version, b"9" + version[2:] + b"0")
    with App([program]) as app:
        assert "NativeAOT before .NET 10" in cli.error("collect", app.pid, code=3)
        assert cli.json("collect", app.pid, "--force")["objects"] > 0


@pytest.mark.parametrize("name", ["libmonosgen-2.0.so", "libcoreclr.so"])
def test_a_process_that_has_mono_s_library_is_refused(cli, start_app, tmp_path, name):
    """A library with its name and its entry point stands in for Mono."""
    library = tmp_path / name
    subprocess.run(["cc", "-shared", "-s", "-o", library, "-x", "c", "-"], input=b"int monovm_initialize;", check=True)
    app = start_app(env={"LD_PRELOAD": str(library)})
    assert "it runs on Mono" in cli.error("collect", app.pid, code=3)
    assert app.say("fullcollections") == "0"
