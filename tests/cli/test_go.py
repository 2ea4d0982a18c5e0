"""Names, lines and inlined calls from the table in a Go program, against its DWARF and made tables."""

import shutil
import struct
from pathlib import Path

import go_programs
import go_tables
import harness
import symbols
from symbols import Place


class Tables(symbols.SymbolsTestCase):
    def test_each_format(self):
        for release in go_tables.MAGICS:
            with self.subTest(release):
                path = self.write("made", go_tables.program(go_tables.segment(release)))
                plain, inlined = self.ask(path, [go_tables.TEXT + 32 + 20, go_tables.TEXT + 9])
                self.assertEqual(plain, [Place("runtime.systemstack", "main.go", 11)])
                self.assertEqual(
                    inlined, [Place("main.inlined", "main.go", 20), Place("main.outer", "main.go", 10)]
                )

    def test_an_unknown_format_gives_no_names_and_a_note(self):
        memory = go_tables.segment("1.20").replace(
            struct.pack("<I", go_tables.MAGICS["1.20"]), b"\xf2\xff\xff\xff"
        )
        self.assertNotIn(
            "main.outer", self.names(self.write("made", go_tables.program(memory)), [go_tables.TEXT])
        )
        self.assertIn("table of functions wick cannot read", self.notes)

    def test_without_its_inlined_calls_no_line_is_claimed(self):
        memory = go_tables.segment("1.20").replace(struct.pack("<Q", go_tables.TREE), bytes(8))
        answer = self.ask(self.write("made", go_tables.program(memory)), [go_tables.TEXT + 9])
        self.assertEqual(answer, [[Place("main.outer", "", 0)]])


class Programs(symbols.SymbolsTestCase):
    def test_stripped_programs_agree_with_their_dwarf(self):
        builds = {
            "plain": go_programs.build(),
            "position-independent, by lld": go_programs.build(
                "-buildmode=pie", "-ldflags=-linkmode=external -extldflags=-fuse-ld=lld", cgo=True
            ),
        }
        for name, path in builds.items():
            ranges = [
                span
                for symbol, span in symbols.functions(path).items()
                if symbol.startswith(("main.", "runtime.gc", "time."))
            ]
            addresses = [address for span in ranges for address in span[::23]]
            lines = symbols.tool("llvm-symbolizer", "-e", path, input=symbols.request(addresses)).split(
                "\n\n"
            )
            stripped = shutil.copy(path, self.folder / "stripped")
            symbols.tool("strip", stripped)
            data = bytearray(stripped.read_bytes())
            data[40:48], data[60:64] = bytes(8), bytes(4)
            for copy in stripped, self.write("sectionless", bytes(data)):
                with self.subTest(name, copy=copy.name):
                    answers = self.ask(copy, addresses)
                    ours = [
                        [f"{Path(place.file).name}:{place.line}" for place in places] for places in answers
                    ]
                    theirs = [
                        [Path(row).name.rsplit(":", 1)[0] for row in chain.split("\n")[1::2]]
                        for chain in lines
                    ]
                    # Go's DWARF and its table are written apart, and differ at a few instructions.
                    self.assertGreater(sum(a == b for a, b in zip(ours, theirs)), 0.97 * len(addresses))
                    chains = {tuple(place.function for place in places) for places in answers}
                    self.assertIn(("main.mix", "main.twice", "main.spin"), chains)
                    self.assertEqual(self.notes, "")


if __name__ == "__main__":
    harness.main()
