"""A scripted runtime, for what a real one cannot be made to show. It speaks just enough IPC and NetTrace."""
import contextlib
import socket
import struct
import threading

MAGIC = b"DOTNET_IPC_V1\0"
STOP, PROCESS_INFO_3, COLLECT_TRACING_4 = (2, 1), (4, 8), (2, 5)
HEAP_DUMP, COLLECT = 0x100000, 0x800000
GC_START, GC_END, BULK_TYPE, BULK_ROOT, BULK_NODE, BULK_EDGE, THREAD_CREATED = 1, 2, 15, 16, 18, 19, 85
TYPE_ID, THREAD, NODE_SIZE = 0x7000, 7, 16


def utf16z(text):
    return (text + "\0").encode("utf-16-le")


class Stream:
    """Version 4 framing with uncompressed records, all from one thread."""

    def __init__(self, connection, pointer_size):
        self.connection, self.sent, self.sequence, self.described = connection, 0, 0, set()
        self.send(b"Nettrace" + struct.pack("<I", 20) + b"!FastSerialization.1")
        self.send(self.opening("Trace", 4) + struct.pack("<8HQQ4I", 2026, 1, 4, 1, 0, 0, 0, 0, 0, 10**9, pointer_size,
                                                         1, 1, 0) + b"\6")

    def send(self, data):
        self.connection.sendall(data)
        self.sent += len(data)

    @staticmethod
    def opening(name, version):
        return b"\5\5\1" + struct.pack("<III", version, version, len(name)) + name.encode() + b"\6"

    def block(self, name, content):
        self.send(self.opening(name, 2) + struct.pack("<I", len(content)))
        self.send(bytes(-self.sent % 4) + content + b"\6")

    def record(self, block, metadata_id, payload):
        padded = payload + bytes(-len(payload) % 4)
        header = struct.pack("<IIIQQIIQ32xI", 76 + len(padded), metadata_id, self.sequence, THREAD, THREAD, 0, 0,
                             1000 * self.sequence, len(payload))
        self.block(block, struct.pack("<HHQQ", 20, 0, 0, 0) + header + padded)

    def event(self, event_id, payload, is_dropped=False):
        if event_id not in self.described:
            self.described.add(event_id)
            version = {GC_START: 2, GC_END: 1}.get(event_id, 0)
            self.record("MetadataBlock", 0, struct.pack("<I", event_id) + utf16z("Microsoft-Windows-DotNETRuntime")
                        + struct.pack("<I", event_id) + utf16z("") + struct.pack("<QIII", 0, version, 4, 0))
        self.sequence += 1
        if not is_dropped:
            self.record("EventBlock", event_id, payload)

    def end(self):
        self.block("SPBlock", struct.pack("<QIQI", 0, 1, THREAD, self.sequence))
        self.send(b"\1")
        self.connection.close()


def send_chain(stream, pointer_size, count, generation=2, drop=None):
    """One collection, with a walk of `count` objects that each refer to the next. `drop` is an event to lose."""
    pointer = "I" if pointer_size == 4 else "Q"
    addresses = [0x10000 + NODE_SIZE * i for i in range(count)]

    def bulk(event_id, entries):
        stream.event(event_id, struct.pack("<IIH", 0, len(entries), 0) + b"".join(entries), event_id == drop)

    stream.event(GC_START, struct.pack("<IIIIHQ", 1, generation, 1, 0, 0, 0))
    stream.event(BULK_TYPE, struct.pack("<IHQQIIB", 1, 0, TYPE_ID, 0, 0, 0, 0x12) + utf16z("Fake.Node") + bytes(4),
                 drop == BULK_TYPE)
    bulk(BULK_ROOT, [struct.pack(f"<{pointer}BI{pointer}", addresses[0], 0, 0, 0)])
    bulk(BULK_NODE, [struct.pack(f"<{pointer}QQQ", at, NODE_SIZE, TYPE_ID, at != addresses[-1]) for at in addresses])
    bulk(BULK_EDGE, [struct.pack(f"<{pointer}I", at, 0) for at in addresses[1:]])
    stream.event(GC_END, struct.pack("<IIH", 1, generation, 0), drop == GC_END)


class FakeRuntime:
    """Listens at `path`. When a walk is asked for, it calls `walk` with the listener's stream."""

    def __init__(self, path, walk, version="10.0.0", pointer_size=8):
        self.walk, self.version, self.pointer_size = walk, version, pointer_size
        self.commands, self.streams, self.listener = [], {}, None
        self.server = socket.socket(socket.AF_UNIX)
        self.server.bind(str(path))
        self.server.listen()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            connection, _ = self.server.accept()
            with contextlib.suppress(ConnectionError):
                if request := connection.recv(1 << 16):
                    self.commands.append(tuple(request[16:18]))
                    self.answer(connection, self.commands[-1], request[20:])

    @staticmethod
    def reply(connection, payload):
        connection.sendall(MAGIC + struct.pack("<HBBH", 20 + len(payload), 0xff, 0, 0) + payload)

    def answer(self, connection, command, payload):
        if command == PROCESS_INFO_3:
            texts = ["fake --secret", "Linux", "arm32", "Fake", self.version]
            self.reply(connection, struct.pack("<IQ16s", 0, 1, b"cookie")
                       + b"".join(struct.pack("<I", len(text) + 1) + utf16z(text) for text in texts))
        elif command == STOP:
            self.streams.pop(payload).end()
            self.reply(connection, payload)
        elif command == COLLECT_TRACING_4:
            keywords, = struct.unpack_from("<Q", payload, 21)
            if keywords & COLLECT:
                self.walk(self.listener)
            session = struct.pack("<Q", len(self.commands))
            self.reply(connection, session)
            self.streams[session] = Stream(connection, self.pointer_size)
            if keywords & HEAP_DUMP:
                self.listener = self.streams[session]
                self.listener.event(THREAD_CREATED, bytes(30))
