"""Writes the memory of a tiny Go program for x86-64, with its table of functions in each format."""

import struct

BASE, SIZE = 0x10000, 32
MAGICS = {"1.16": 0xFFFFFFFA, "1.18": 0xFFFFFFF0, "1.20": 0xFFFFFFF1}
FUNCTIONS = "main.outer", "runtime.systemstack", "main.outer.func1"
TEXT, TREE, RECORD, TABLE = (BASE + offset for offset in (16, 128, 160, 576))


def values(*steps):
    """Each step is a value, and for how many bytes it holds."""
    data, last = b"", -1
    for value, length in steps:
        data += bytes([2 * (value - last) if value >= last else 2 * (last - value) - 1, length])
        last = value
    return data + b"\0"


def segment(release):
    """From 8 to 16 bytes into each function is line 20 of main.inlined, which line 10 calls."""
    is_wide = release == "1.16"
    names = "\0".join([*FUNCTIONS, "main.inlined", ""]).encode()
    tables = [b"\0", values((0, 1), (8, 31)), values((0, 32)), values((10, 8), (20, 8), (11, 16))]
    tables.append(values((-1, 8), (0, 8), (-1, 16)))
    _, sizes, files, lines, inlining = (len(b"".join(tables[:count])) for count in range(5))
    starts = [SIZE * index + TEXT * is_wide for index in range(len(FUNCTIONS) + 1)]
    word = "<Q" if is_wide else "<I"
    listing, records = b"", b""
    for name, start in zip(FUNCTIONS, starts):
        listing += struct.pack(word, start) + struct.pack(word, 64 + len(records))
        records += struct.pack(word, start) + struct.pack(
            "<8I", names.index(name.encode()), 0, 0, sizes, files, lines, 3, 0
        )
        records += bytes(4 * (release == "1.20")) + struct.pack("<3xB3I", 4, 0, 0, inlining)
        records += struct.pack("<24xQ", TREE) if is_wide else struct.pack("<12xI", 0)
    functions = (listing + struct.pack(word, starts[-1])).ljust(64, b"\0") + records
    parts = [names, bytes(4), b"main.go\0", b"".join(tables), functions]
    offsets = [96 + len(b"".join(parts[:count])) for count in range(5)]
    header = struct.pack("<IHBBQQ", MAGICS[release], 0, 1, 8, len(FUNCTIONS), 1) + bytes(0 if is_wide else 8)
    record = [0] * 48
    record[:2], record[20:23] = (TABLE, TABLE + 96), (TEXT, TEXT + SIZE * len(FUNCTIONS), TEXT)
    record[40 if release == "1.20" else 38] = TREE
    call = struct.pack("<4xII" if release == "1.20" else "<12xII", names.index(b"main.inlined"), 4)
    code = b"\x55\x48\x89\xe5\xe8" + struct.pack("<i", SIZE - 9)
    memory = b"\xff Go buildinf:"
    for address, content in (
        (TEXT, code),
        (TREE, call),
        (RECORD, struct.pack("<48Q", *record)),
        (TABLE, header),
    ):
        memory = memory.ljust(address - BASE, b"\0") + content
    return (memory + struct.pack("<5Q", *offsets)).ljust(TABLE + 96 - BASE, b"\0") + b"".join(parts)


def program(memory):
    """An ELF file without section headers."""
    header = b"\x7fELF\2\1\1" + struct.pack("<9xHHIQQQIHHH6x", 2, 62, 1, TEXT, 64, 0, 0, 64, 56, 1)
    return header + struct.pack("<II6Q", 1, 7, 120, BASE, BASE, len(memory), len(memory), 1) + memory
