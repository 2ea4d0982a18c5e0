"""Asks tests/drivers/symbolize.c, and independent tools, about the addresses of a binary."""

import collections
import json
import re
import struct
from pathlib import Path

from harness import WICK, TestCase, check, run

SYMBOLIZE = WICK.parent / "symbolize"
Place = collections.namedtuple("Place", "function file line")
Section = collections.namedtuple("Section", "address offset size")


def tool(*command, **options):
    return check(run(command, **options)).stdout


def sections(path):
    rows = re.findall(r"\] (\S+) +\S+ +(\w{8,16}) (\w+) (\w+)", tool("readelf", "-SW", path))
    return {name: Section(*(int(number, 16) for number in numbers)) for name, *numbers in rows}


def functions(path):
    """The addresses of each symbol that has a size."""
    rows = re.findall(r"^(\w+) (\w+) [tTwW] (.*)$", tool("nm", "-S", path), re.M)
    return {name: range(int(start, 16), int(start, 16) + int(size, 16)) for start, size, name in rows}


def code(path, limit=4000):
    """Addresses spread evenly over .text."""
    text = sections(path)[".text"]
    return range(text.address, text.address + text.size, text.size // limit + 1)


def request(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def parse_answer(line):
    fields = line.split("\t")
    return [Place(fields[i], fields[i + 1], int(fields[i + 2])) for i in range(0, len(fields), 3)]


def as_loaded(path, bias):
    """The file as it can be copied from a process: no sections, and the dynamic entries relocated."""
    data = bytearray(Path(path).read_bytes())
    dynamic = sections(path)[".dynamic"]
    for at in range(dynamic.offset, dynamic.offset + dynamic.size, 16):
        tag, value = struct.unpack_from("<QQ", data, at)
        if tag in (3, 4, 5, 6, 7, 23, 0x6FFFFEF5, 0x6FFFFFF0):
            struct.pack_into("<Q", data, at + 8, value + bias)
    return bytes(data[:struct.unpack_from("<Q", data, 40)[0]])


class SymbolsTestCase(TestCase):
    def ask(self, path, addresses, *search_paths):
        """The places of each address, innermost first. The notes are left in `self.notes`."""
        result = check(run([SYMBOLIZE, path, *search_paths], input=request(addresses), cwd=self.folder))
        self.notes = result.stderr
        return [parse_answer(line) for line in result.stdout.splitlines()]

    def names(self, path, addresses, *search_paths):
        """The names of the outer functions."""
        return {places[-1].function for places in self.ask(path, addresses, *search_paths)}

    def chains(self, path, addresses, *search_paths):
        answers = self.ask(path, addresses, *search_paths)
        return {tuple(place.function for place in places) for places in answers}

    def copy(self, path, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.write(name, Path(path).read_bytes())

    def assert_agrees_with_llvm(self, path, addresses):
        """Every address has the same inlined calls, by file name and line."""
        theirs = tool("llvm-symbolizer", "--output-style=JSON", "-e", path, input=request(addresses))
        answers, inlined = self.ask(path, addresses), 0
        for address, ours, line in zip(addresses, answers, theirs.splitlines(), strict=True):
            expected = [(Path(place["FileName"]).name if place["Line"] else "", place["Line"])
                        for place in json.loads(line)["Symbol"]]
            found = [(Path(place.file).name if place.line else "", place.line) for place in ours]
            self.assertEqual(found, expected, f"at {address:#x} of {path}")
            inlined += len(ours) > 1
        self.assertGreater(inlined, 0)
        self.assertEqual(self.notes, "")
