"""The package and `make install`, from a clone of what is committed. One unoptimised build serves both."""
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import ROOT, Cli

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
ENV = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS", "GCDUMPD_"))}


def output(*command, **options):
    done = subprocess.run([str(word) for word in command], text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          **{"env": ENV, **options})
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with the package, its content in `unpacked`, and an installation in `staged`. The clone is gone."""
    folder = tmp_path_factory.mktemp("install")
    clone = folder / "clone"
    output("git", "-c", "safe.directory=*", "clone", "--depth", 1, f"file://{ROOT}", clone)
    output("make", "deb", cwd=clone, env={**ENV, "DEB_CFLAGS_APPEND": "-g0",
                                          "DEB_BUILD_OPTIONS": f"noopt noautodbgsym parallel={os.cpu_count()}"})
    [package] = clone.glob("build/deb/*.deb")
    output("dpkg-deb", "--extract", shutil.copy(package, folder / "gcdumpd.deb"), folder / "unpacked")
    output("make", "install", "PREFIX=/opt/gcdumpd", f"DESTDIR={folder}/staged", cwd=clone / "build/deb/gcdumpd")
    shutil.rmtree(clone)
    return folder


@pytest.mark.parametrize("prefix", ["unpacked/usr", "staged/opt/gcdumpd"])
def test_the_installed_programs_find_a_holder(made, prefix, app, tmp_path):
    app.say("orders", 10000)
    client = [made / prefix / "bin/gcdump-cli", "--store", tmp_path / "store"]
    with Cli(tmp_path / "store"):
        output(*client, "collect", app.pid, cwd="/")
        assert "Shop.Ledger.Orders" in output(*client, "holders", cwd="/")
        daemon = json.loads(output(*client, "status", "--json"))["pid"]
        assert os.readlink(f"/proc/{daemon}/exe") == str(made / prefix / "bin/gcdumpd")


def test_install_keeps_to_its_prefix(made):
    prefix = made / "staged/opt/gcdumpd"
    assert all(prefix in path.parents for path in (made / "staged").rglob("*") if path.is_file())
    assert "ExecStart=/opt/gcdumpd/bin/gcdumpd\n" in (prefix / "lib/systemd/system/gcdumpd.service").read_text()


def test_lintian_finds_no_error(made):
    assert "groff" not in output("lintian", "--fail-on", "error", made / "gcdumpd.deb")
    version = output("dpkg-deb", "--field", made / "gcdumpd.deb", "Version")
    assert output(made / "unpacked/usr/bin/gcdumpd", "--version") == f"gcdumpd {version}"


def test_systemd_accepts_the_units(made, tmp_path):
    for unit in (made / "unpacked/lib/systemd/system").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("=/usr/bin/", f"={made}/unpacked/usr/bin/"))
    units = ["gcdumpd.service", "gcdumpd.socket", "gcdump-collect@Shop.Api.service", "gcdump-collect@Shop.Api.timer"]
    assert output("systemd-analyze", "verify", *[tmp_path / unit for unit in units],
                  env={**ENV, "MANPATH": f"{made}/unpacked/usr/share/man"}) == ""
    output("systemd-analyze", "security", "--offline=yes", "--threshold=25", tmp_path / "gcdumpd.service")


def test_the_example_configuration_is_valid_with_and_without_its_comments(made, tmp_path):
    example = made / "unpacked/etc/gcdumpd/gcdumpd.conf"
    (tmp_path / "enabled").write_text(re.sub(r"^#(?=\S)", "", example.read_text(), flags=re.M))
    for path, rules in [(example, "0 rules"), (tmp_path / "enabled", "1 rule")]:
        assert rules in output(made / "unpacked/usr/bin/gcdumpd", "--check-config", path)


def test_the_manual_and_the_completion_know_every_command_and_option(made):
    usr = made / "unpacked/usr"
    client, zsh = usr / "bin/gcdump-cli", usr / "share/zsh/vendor-completions/_gcdump-cli"
    bash = usr / "share/bash-completion/completions/gcdump-cli"

    def manual(page):
        return output("man", "-l", usr / "share/man" / page, env={**ENV, "MANWIDTH": "500", "LC_ALL": "C"})

    def complete(*words):
        script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
                  '_gcdump_cli "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
        return output("bash", "-c", script, bash, client, *words).split()

    commands = re.findall(r"^  (\w+) ", output(client, "--help").split("\n\n")[1], re.M)
    assert "collect" in commands and complete("") == commands and complete("--json", "coll") == ["collect"]
    page = manual("man1/gcdump-cli.1.gz")
    for command in commands:
        options = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", output(client, command, "--help"), re.M)
        assert "--json" in options and sorted(complete(command, "--")) == sorted(options)
        assert f"\n   {command}" in page and all(option in page and option in zsh.read_text() for option in options)
    output("zsh", "-n", zsh)
    assert "--check-config" in manual("man8/gcdumpd.8.gz")
    keys = re.findall(r'^    \{[\w"]+, "(\w+)", read_', (ROOT / "daemon/config/config.c").read_text(), re.M)
    page = manual("man5/gcdumpd.conf.5.gz")
    assert "every" in keys and all(f"\n       {key}\n" in page for key in keys)
