"""Saves a runtime's stream as a .nettrace, as dotnet-trace does, with none of our programs in the way."""
from __future__ import annotations

import contextlib
import shutil
import socket
import struct
import threading
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, App

BASELINES = ROOT / "tests/data/gc"
GC, GC_AND_SURVIVAL, ALLOCATION_SAMPLING = 0x1, 0x400001, 0x80000000000
INFORMATIONAL, VERBOSE = 4, 5
# One of nearly every event, in few collections.
SMALL_WORK = ["chain 200", "pin 3", "holes 2", "collect 0", "compactlarge", "background 1"]


def command(app: App, command_id: int, payload: bytes) -> tuple[socket.socket, bytes]:
    """Returns the connection and the session's id."""
    path = max(Path("/tmp").glob(f"dotnet-diagnostic-{app.pid}-*"), key=lambda path: path.stat().st_mtime)
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(path))
    connection.sendall(b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(payload), 2, command_id, 0) + payload)
    reply = connection.recv(28, socket.MSG_WAITALL)
    assert reply[17] == 0, reply
    return connection, reply[20:]


@contextlib.contextmanager
def tracing(app: App, file: Path, keywords: int, level: int, rundown: bool = False) -> Iterator[None]:
    name = "Microsoft-Windows-DotNETRuntime\0"
    request = struct.pack("<II?IQII", 1024, 1, rundown, 1, keywords, level, len(name))
    stream, session = command(app, 3, request + name.encode("utf-16-le") + bytes(4))
    with stream, stream.makefile("rb") as source, file.open("wb") as sink:
        copier = threading.Thread(target=shutil.copyfileobj, args=(source, sink))
        copier.start()
        try:
            yield
        finally:
            command(app, 1, session)[0].close()
            copier.join()
