"""as_unit.py UNIT UID PROGRAM...: runs a program with that uid, and the unit's capabilities and system call filter."""
import errno
import os
import subprocess
import sys
from pathlib import Path

import seccomp


def setting(name):
    return [word for line in Path(sys.argv[1]).read_text().splitlines() if line.startswith(name + "=")
            for word in line.partition("=")[2].split()]


def system_calls(names):
    for name in names:
        if name.startswith("@"):
            lines = subprocess.check_output(["systemd-analyze", "syscall-filter", name], text=True).splitlines()
            yield from system_calls(line.strip() for line in lines[1:] if line.strip() and "#" not in line)
        else:
            yield name


def capabilities(name):
    return "-all" + "".join(",+" + word.lower().removeprefix("cap_") for word in setting(name))


allowed = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
for call in set(system_calls(setting("SystemCallFilter"))):
    if seccomp.resolve_syscall(seccomp.Arch.NATIVE, call) >= 0:
        allowed.add_rule(seccomp.ALLOW, call)
allowed.load()
os.execvp("setpriv", ["setpriv", "--reuid", sys.argv[2], "--regid", sys.argv[2], "--clear-groups",
                      "--bounding-set", capabilities("CapabilityBoundingSet"),
                      "--inh-caps", capabilities("AmbientCapabilities"),
                      "--ambient-caps", capabilities("AmbientCapabilities"), *sys.argv[3:]])
