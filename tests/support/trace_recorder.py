"""Records a .nettrace from a running process, with the same request that dotnet-trace sends."""
import shutil
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HEAP_WALK = 0x1980001
COLLECTIONS = 0x1
EVENT_PIPE, STOP_TRACING, COLLECT_TRACING = 2, 1, 2
NETTRACE_FORMAT, VERBOSE = 1, 5


def send(connection: socket.socket, pid: int, command: int, payload: bytes) -> bytes:
    """Returns the session's id."""
    connection.connect(str(max(Path("/tmp").glob(f"dotnet-diagnostic-{pid}-*"), key=lambda path: path.stat().st_mtime)))
    connection.sendall(b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(payload), EVENT_PIPE, command, 0) + payload)
    return connection.recv(28, socket.MSG_WAITALL)[20:]


def record_trace(pid: int, path: Path, keywords: int = HEAP_WALK, buffer_mib: int = 1024) -> Path:
    """The runtime walks its heap before it reads its next command, so the session can be stopped at once."""
    provider = "Microsoft-Windows-DotNETRuntime\0"
    request = struct.pack("<IIIQII", buffer_mib, NETTRACE_FORMAT, 1, keywords, VERBOSE, len(provider))
    with socket.socket(socket.AF_UNIX) as stream, socket.socket(socket.AF_UNIX) as control, path.open("wb") as file:
        session = send(stream, pid, COLLECT_TRACING, request + provider.encode("utf-16-le") + bytes(4))
        with ThreadPoolExecutor() as pool:
            stopped = pool.submit(send, control, pid, STOP_TRACING, session)
            shutil.copyfileobj(stream.makefile("rb"), file)
            stopped.result()
    return path
