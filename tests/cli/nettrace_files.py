"""Writes .nettrace files of versions 4 and 6, from the format's description."""

import struct

RUNTIME, RUNDOWN = "Microsoft-Windows-DotNETRuntime", "Microsoft-Windows-DotNETRuntimeRundown"
SAMPLER = "Microsoft-DotNETCore-SampleProfiler"
OBJECT, BOOLEAN, CHARACTER, INT32, DOUBLE, TEXT, ARRAY = 1, 3, 4, 9, 14, 18, 19
SIGNED, UNSIGNED, FIXED_ARRAY, UTF8, RELATIVE, PLACED, SMALL_BOOLEAN = range(20, 27)
PID, TICKS_PER_MS = 77, 10_000
BLOCKS = {"EventBlock": 2, "MetadataBlock": 3, "SPBlock": 4, "StackBlock": 5}


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def wide(text):
    return (text + "\0").encode("utf-16-le")


def counted(text):
    return number(len(text.encode())) + text.encode()


def sized(data, size="H", extra=0):
    return struct.pack("<" + size, len(data) + extra) + data


def describe(fields, version):
    """Each field is a name and a type: a code, a list of fields, or a tuple of a code and what follows it."""

    def of_type(kind):
        code = "<B" if version == 6 else "<I"
        if isinstance(kind, list):
            return struct.pack(code, OBJECT) + describe(kind, version)
        if isinstance(kind, tuple):
            return (
                struct.pack(code, kind[0])
                + of_type(kind[1])
                + struct.pack("<" + "H" * len(kind[2:]), *kind[2:])
            )
        return struct.pack(code, kind)

    if version == 6:
        return struct.pack("<H", len(fields)) + b"".join(sized(counted(n) + of_type(t)) for n, t in fields)
    rows = (sized(wide(n) + of_type(t), "I", 4) if version == 5 else of_type(t) + wide(n) for n, t in fields)
    return struct.pack("<I", len(fields)) + b"".join(rows)


class Trace:
    """Each event gets a block of its own. Times are milliseconds."""

    def __init__(self, version=4, compressed=True):
        self.version, self.compressed = version, compressed
        self.kinds, self.sequences, self.ids = 0, {}, 0
        start = struct.pack("<8HQQI", 2026, 1, 0, 2, 3, 4, 5, 6, 0, TICKS_PER_MS * 1000, 8)
        if version == 6:
            self.data = b"Nettrace" + struct.pack("<3I", 0, 6, 1)
            self.plain_block(1, start + struct.pack("<I", 1) + counted("ProcessId") + counted(str(PID)))
            self.plain_block(99, b"a block of a later minor version")
        else:
            self.data = b"Nettrace" + sized(b"!FastSerialization.1", "I")
            self.begin("Trace", 4)
            self.data += start + struct.pack("<3I", PID, 2, 1_000_000) + b"\6"

    def begin(self, name, version):
        self.data += b"\5\5\1" + struct.pack("<II", version, version) + sized(name.encode(), "I") + b"\6"

    def plain_block(self, kind, body):
        self.data += struct.pack("<I", kind << 24 | len(body)) + body

    def block(self, name, body):
        if self.version == 6:
            return self.plain_block(BLOCKS[name], body)
        self.begin(name, 2)
        self.data += struct.pack("<I", len(body))
        self.data += bytes(-len(self.data) % 4) + body + b"\6"

    def row(self, name, kind, sequence, thread, stack, ticks, activity, payload):
        header = struct.pack("<HH16x", 20, self.compressed)
        if self.compressed:
            labels = number(activity) if self.version == 6 else activity.to_bytes(16, "little")
            values = kind, (sequence - 1) % 2**32, thread, 0, thread, stack, ticks
            row = b"\x9f" + b"".join(map(number, values)) + labels + number(len(payload)) + payload
        else:
            labels = activity.to_bytes(4 if self.version == 6 else 32, "little")
            fields = struct.pack("<IIQQIIQ", kind, sequence, thread, thread, 0, stack, ticks)
            row = sized(fields + labels + sized(payload, "I"), "I")
            row += bytes(0 if self.version == 6 else -len(row) % 4)
        self.block(name, header + row)

    def kind(self, provider, event, name="", fields=(), version=0, opcode=0):
        self.kinds += 1
        if self.version == 6:
            row = number(self.kinds) + counted(provider) + number(event) + counted(name) + describe(fields, 6)
            options = b"\5" + counted("what it is") + bytes([9, version, 1, opcode])
            self.block("MetadataBlock", sized(b"later") + sized(row + sized(options)))
            return self.kinds
        row = struct.pack("<I", self.kinds) + wide(provider) + struct.pack("<I", event) + wide(name)
        row += struct.pack("<QII", 0, version, 4)
        if any(isinstance(kind, tuple) for _, kind in fields):
            row += describe([], 4) + sized(b"\2" + describe(fields, 5), "I", -1)
        else:
            row += describe(fields, 4)
        self.row("MetadataBlock", 0, 0, 0, 0, 0, 0, row + struct.pack("<IBB", 1, 1, opcode))
        return self.kinds

    def thread(self, tid):
        if self.version < 6:
            return tid
        if tid not in self.sequences:
            self.plain_block(6, sized(number(tid + 1000) + b"\1" + counted(f"t{tid}") + b"\3" + number(tid)))
        return tid + 1000

    def event(self, kind, time, payload=b"", tid=1, stack=(), activity=0, lost=0, labels=b""):
        thread = self.thread(tid)
        self.sequences[tid] = self.sequences.get(tid, 0) + 1 + lost
        self.ids += 1
        addresses = struct.pack(f"<{len(stack)}Q", *stack)
        self.block("StackBlock", struct.pack("<II", self.ids, 1) + sized(addresses, "I"))
        if activity and self.version == 6:
            labels += b"\5" + counted("key") + counted("value") + b"\x81" + activity.to_bytes(16, "little")
            self.plain_block(8, struct.pack("<II", self.ids, 1) + labels)
            activity = self.ids
        ticks = round(time * TICKS_PER_MS)
        self.row("EventBlock", kind, self.sequences[tid], thread, self.ids, ticks, activity, payload)

    def sequence_point(self, tid, lost=0):
        thread = self.thread(tid)
        self.sequences[tid] = self.sequences.get(tid, 0) + lost
        if self.version == 6:
            self.block("SPBlock", struct.pack("<QII", 0, 0, 1) + number(thread) + number(self.sequences[tid]))
        else:
            self.block("SPBlock", struct.pack("<QIQI", 0, 1, thread, self.sequences[tid]))
        self.ids = 0

    def bytes(self):
        return self.data + (bytes(4) if self.version == 6 else b"\1")


def method(start, name):
    return (
        struct.pack("<QQQIII", start, 5, start, 0x100, 0, 0) + wide("App") + wide(name) + wide("") + bytes(2)
    )


def example(version, compressed=True):
    """Samples on two threads in four rounds, a collection, a request, events with fields, and a rundown."""
    trace = Trace(version, compressed)
    sample, load = trace.kind(SAMPLER, 0), trace.kind(RUNTIME, 143, version=1)
    for tid, stack, state in (1, [0x2010, 0x1100], 2), (2, [0x3010] * 100, 1):  # not in the order of time
        for time in 10, 12, 14, 16:
            trace.event(sample, time + tid / 100, struct.pack("<I", state), tid, stack)
    trace.event(load, 1, method(0x2000, "Old"), tid=3)
    trace.event(load, 13, method(0x2000, "New"), tid=3)
    trace.sequence_point(1, lost=3)
    trace.event(
        trace.kind(RUNTIME, 1, version=9), 20, struct.pack("<4IHQ", 1, 0, 0, 0, 0, 0) + b"more", lost=2
    )
    trace.event(trace.kind(RUNTIME, 2, version=1), 23, struct.pack("<2IH", 1, 0, 0), tid=2)
    start, stop = trace.kind("Shop", 1, "OrderStart", [("item", TEXT)]), trace.kind(
        "Shop", 2, "Order", opcode=2
    )
    trace.event(start, 24, wide("tea"), activity=7)
    trace.event(start, 25, wide("milk"), activity=8)
    trace.event(stop, 29, tid=2, activity=7)
    trace.event(stop, 40, tid=2, activity=8)
    fields = [("ok", BOOLEAN), ("sizes", (ARRAY, INT32)), ("at", [("x", INT32), ("y", DOUBLE)])]
    values = trace.kind("Shop", 3, "Values", fields)
    trace.event(values, 41, struct.pack("<IHiiid", 1, 2, 5, -6, 7, 0.5))
    trace.event(values, 42, b"\1")
    counter = [("", [("Payload", [("Name", TEXT), ("Mean", DOUBLE)])])]
    trace.event(
        trace.kind("System.Runtime", 4, "EventCounters", counter), 43, wide("cpu") + struct.pack("<d", 2.5)
    )
    if version == 6:
        fields = [
            ("less", SIGNED),
            ("more", UNSIGNED),
            ("text", (ARRAY, UTF8)),
            ("code", (FIXED_ARRAY, UTF8, 3)),
        ]
        fields += [("flag", SMALL_BOOLEAN), ("near", (RELATIVE, UTF8)), ("far", (PLACED, INT32))]
        payload = number(5) + number(300) + sized("é".encode()) + b"ab\0\1" + struct.pack("<4H", 4, 2, 21, 4)
        trace.event(trace.kind("Shop", 5, "New", fields), 44, payload + b"hi\1\2\3\4")
    rundown = trace.kind(RUNDOWN, 144, version=1)
    for address, name in (0x1000, "Main"), (0x3000, "Recurse"):
        trace.event(rundown, 50, method(address, name), tid=3)
    return trace


def examples():
    return {
        f"{version}-{compressed}": example(version, compressed)
        for version in (4, 6)
        for compressed in (True, False)
    }
