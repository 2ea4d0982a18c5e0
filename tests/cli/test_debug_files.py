"""Finding separate debug files, and surviving files that are wrong, damaged or changing."""

import itertools
import os
import random
import re
from subprocess import PIPE, Popen

from harness import PROGRAMS, compile_program, main, run
from symbols import SYMBOLIZE, SymbolsTestCase, code, functions, parse_answer, request, sections, tool

WHOLE_CHAIN = ("innermost", "middle", "hidden_one")


class DebugFiles(SymbolsTestCase):
    def separate(self, *flags, link=None):
        """Leaves "program", stripped, and returns its debug file."""
        original = compile_program("names.c", *flags)
        self.addresses = functions(original)["hidden_one"]
        self.unnamed = {(f"+{self.addresses.start:#x}",)}
        debug = self.folder / (link or "loose")
        tool("objcopy", "--only-keep-debug", original, debug)
        options = [f"--add-gnu-debuglink={debug}"] if link else []
        tool("objcopy", "-S", *options, original, self.folder / "program")
        return debug

    def found(self, *search_paths):
        return self.chains("program", self.addresses, *search_paths)

    def test_by_build_id_in_a_search_path(self):
        debug = self.separate()
        build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", self.folder / "program"))[1]
        self.assertEqual(self.found(), self.unnamed)
        for path, below in ("store", "store"), ("root", "root/usr/lib/debug"):
            self.copy(debug, f"{below}/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
            self.assertIn(WHOLE_CHAIN, self.found("absent", path))

    def test_a_named_file_or_an_unstripped_copy(self):
        debug = self.separate()
        self.assertIn(WHOLE_CHAIN, self.found(debug))
        self.copy(compile_program("names.c"), "unstripped/program")
        self.assertIn(WHOLE_CHAIN, self.found("unstripped"))
        self.assertEqual(self.found(compile_program("names.c", "-O1")), self.unnamed)
        self.assertEqual(self.notes, "")

    def test_by_a_link_of_any_name(self):
        for flag in "-Wl,--build-id", "-Wl,--build-id=none":
            debug = self.separate(flag, link="any name.sym")
            self.assertIn(WHOLE_CHAIN, self.found())
            self.copy(debug, ".debug/any name.sym")
            debug.unlink()
            self.assertIn(WHOLE_CHAIN, self.found())
            self.assertEqual(self.notes, "")

    def test_another_build_is_refused(self):
        for flag in "-Wl,--build-id", "-Wl,--build-id=none":
            debug = self.separate(flag, link="program.dbg")
            tool("objcopy", "--only-keep-debug", compile_program("names.c", flag, "-O1"), debug)
            self.assertEqual(self.found(), self.unnamed)
            self.assertEqual(self.notes.count("program.dbg is from another build"), 1)

    def test_a_fifo_is_not_opened(self):
        debug = self.separate(link="program.dbg")
        debug.unlink()
        os.mkfifo(debug)
        self.assertEqual(self.found(), self.unnamed)

    def test_a_file_that_changes_while_it_is_open_gives_no_wrong_names(self):
        other = compile_program("names.cc", "-gdwarf-5", compiler="g++").read_bytes()
        for name, content in itertools.product(("program", "program.dbg"), (b"", other)):
            with self.subTest(name=name, size=len(content)):
                self.separate(link="program.dbg")
                addresses = code(self.folder / "program")
                with Popen([SYMBOLIZE, "program"], cwd=self.folder, text=True, stdin=PIPE, stdout=PIPE,
                           stderr=PIPE) as process:
                    print(request(self.addresses[:1]), file=process.stdin, flush=True)
                    self.assertEqual(parse_answer(process.stdout.readline())[-1].function, "hidden_one")
                    self.write(name, content)
                    answers, notes = process.communicate(request(addresses))
                self.assertEqual(process.returncode, 0)
                self.assertEqual(set(answers.splitlines()), {"+0x0\t\t0"})
                self.assertIn(f"{name} was overwritten", notes)


class DamagedFiles(SymbolsTestCase):
    ROUNDS = int(os.environ.get("WICK_MUTATIONS", 120))

    def mutate(self, program, victim):
        """Damages headers and tables of `victim` in many ways, always the same, and asks about `program`."""
        original, addresses = victim.read_bytes(), code(program, 150)
        regions = [(0, 1024), (max(0, len(original) - 2560), min(2560, len(original)))]
        regions += [(section.offset, section.size) for name, section in sections(victim).items()
                    if section.size and re.search("debug|sym|str|dyn|rela|plt|eh_frame|note", name)]
        for seed in range(self.ROUNDS):
            chance, data = random.Random(seed), bytearray(original)
            start, size = chance.choice(regions)
            for _ in range(chance.choice((1, 4, 30))):
                at = start + chance.randrange(chance.choice((size, min(size, 64))))
                patch = chance.choice((b"\0", b"\xff" * 4, b"\xff" * 8, b"\x80", chance.randbytes(1),
                                       chance.randbytes(2)))
                data[at:at + len(patch)] = patch
            victim.write_bytes(data[:chance.randrange(len(data))] if seed % 20 == 0 else data)
            result = run([SYMBOLIZE, program], input=request(addresses))
            self.assertIn(result.returncode, (0, 3), f"seed {seed}: {result.stderr}")
            if result.returncode == 0:
                self.assertGreaterEqual(result.stdout.count("\n"), len(addresses))

    def test_a_program(self):
        for compiler, version in ("g++", "-gdwarf-4"), ("clang++", "-gdwarf-5"):
            program = self.copy(compile_program("names.cc", version, compiler=compiler), "program")
            self.mutate(program, program)

    def test_a_package(self):
        tool("clang", "-O2", "-g", "-gsplit-dwarf", "-c", PROGRAMS / "names.c", cwd=self.folder)
        tool("clang", "names.o", "-o", "program", cwd=self.folder)
        tool("llvm-dwp", "names.dwo", "-o", "program.dwp", cwd=self.folder)
        (self.folder / "names.dwo").unlink()
        self.mutate(self.folder / "program", self.folder / "program.dwp")

    def test_damaged_dwarf_leaves_the_symbol_table_and_a_note(self):
        original = compile_program("names.c", "-gz")
        data, info = bytearray(original.read_bytes()), sections(original)[".debug_info"]
        data[info.offset + 40:info.offset + 60] = bytes(20)
        program = self.write("program", data)
        self.assertEqual(self.chains(program, functions(original)["exported"]), {("exported",)})
        self.assertIn("is damaged", self.notes)


if __name__ == "__main__":
    main()
