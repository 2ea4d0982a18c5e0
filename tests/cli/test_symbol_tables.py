"""Names from symbol tables, PLT stubs, the vDSO and the kernel."""

import ctypes
import lzma
import re
from pathlib import Path

from harness import compile_program, compile_text, main
from symbols import SymbolsTestCase, as_loaded, code, functions, sections, tool

ASSEMBLY = """
    .text
    .globl described, bare, sized
described: .cfi_startproc
    nop
again: nop
    ret
    .cfi_endproc
    .cfi_startproc
    nop; nop; ret
    .cfi_endproc
bare: nop; nop; ret
sized: nop; ret
    .size sized, 2
    nop; nop; ret
    .section .note.GNU-stack, ""
"""

JUMPING_VDSO = """
    .text
    .globl clock_gettime
    .type clock_gettime, @function
    .cfi_startproc
1:  nop; nop; ret
    .cfi_endproc
clock_gettime: .cfi_startproc
    endbr64
    jmp 1b
    .cfi_endproc
    .size clock_gettime, . - clock_gettime
    .section .note.GNU-stack, ""
"""

INDIRECT = """
extern int has_wide, run_once(void (*)(void));
static int narrow(int n) { return n * 3; }
static int wide(int n) { return n * 5; }
static void prepare(void) { has_wide = 1; }
static void *pick(void) { return has_wide ? wide : narrow; }
static void *pick_after_a_call(void) { return run_once(prepare) ? wide : narrow; }
int copy(int) __attribute__((ifunc("pick")));
int a(int) __attribute__((ifunc("pick_after_a_call")));
"""


def calls_of_main(program):
    listing = tool("objdump", "-d", "--disassemble=main", program)
    return [int(target, 16) for target in re.findall(r"call +(\w+) <", listing)]


class SymbolTables(SymbolsTestCase):
    def stripped(self, program):
        tool("strip", "-o", self.folder / "stripped", program)
        return self.folder / "stripped"

    def test_hidden_functions_are_one_frame_each_and_not_their_neighbour(self):
        program = compile_program("names.c", "-rdynamic")
        known, stripped = functions(program), self.stripped(program)
        self.assertEqual(self.names(stripped, known["exported"]), {"exported"})
        for name in "hidden_one", "hidden_two":
            self.assertEqual(self.names(stripped, known[name]), {f"+{known[name].start:#x}"})

    def test_aliases_and_cold_parts_have_the_written_name(self):
        for flag in "-g", "-g0":
            program = compile_program("names.c", flag)
            known = functions(program)
            self.assertEqual(self.names(program, known["__private_public_name"]), {"public_name"})
            self.assertEqual(self.names(program, known["exported.cold"]), {"exported"})

    def test_a_go_function_may_be_called_cold(self):
        source = 'int f(int) __asm__("main.cold"); int f(int n) { return n * 3; } int main() { return 0; }'
        mark = 'const char mark[] __attribute__((section(".go.buildinfo"))) = "go";'
        for text, name in (source, "main"), (source + mark, "main.cold"):
            program = compile_text(text, "-g0")
            self.assertEqual(self.names(program, functions(program)["main.cold"]), {name})

    def test_the_c_library_has_its_public_names(self):
        library = tool("gcc", "-print-file-name=libc.so.6").strip()
        exported = tool("nm", "-D", library)
        for name in "malloc", "free", "puts", "fclose", "read", "pthread_mutex_lock", "strtol":
            address = int(re.search(rf"^(\w+) . {name}@@", exported, re.M)[1], 16)
            self.assertEqual(self.names(library, [address]), {name})
        for chain in self.chains(library, code(library)):
            self.assertNotRegex(" ".join(chain), r"__GI_|@|\.cold|\.part\.|\.isra\.|__libc_malloc\b")

    def test_symbols_without_a_size_stop_at_the_next_sign_of_other_code(self):
        library = compile_text(ASSEMBLY, "-g0", "-shared", "-nostdlib", suffix=".s")
        start = sections(library)[".text"].address
        found = [places[0].function for places in self.ask(library, range(start, start + 14))]
        self.assertEqual(found, ["described"] * 3 + [f"+{start + 3:#x}"] * 3 + ["bare"] * 3 + ["sized"] * 2 +
                         [f"+{start + 11:#x}"] * 3)

    def test_local_names_from_gnu_debugdata_join_the_exported_ones(self):
        program = compile_program("names.c", "-rdynamic")
        known, stripped, mini = functions(program), self.stripped(program), self.folder / "mini"
        tool("objcopy", "--only-keep-debug", program, mini)
        tool("objcopy", "-S", "--keep-symbol=hidden_one", mini)
        packed = self.write("mini.xz", lzma.compress(mini.read_bytes()))
        mini.unlink()
        tool("objcopy", "--add-section", f".gnu_debugdata={packed}", stripped)
        for name in "hidden_one", "exported":
            self.assertEqual(self.names(stripped, known[name]), {name})

    def test_32_bit_files(self):
        source = "static inline int in(int n) { return n * n; } int out(int n) { return in(n) + 1; }"
        library = compile_text(source, "-m32", "-shared", "-nostdlib", "-gz")
        addresses = functions(library)["out"]
        self.assertEqual(self.chains(library, addresses), {("out",), ("in", "out")})
        self.assertEqual(self.chains(self.stripped(library), addresses), {("out",)})

    def test_an_image_copied_from_memory(self):
        for style in "gnu", "sysv":
            library = compile_program("names.c", "-shared", "-fPIC", f"-Wl,--hash-style={style}")
            known, plt = functions(library), sections(library)[".plt"]
            for bias in 0, 0x7F1234567000:
                copy = self.write("copy", as_loaded(library, bias))
                for name in "exported", "public_name", "main":
                    self.assertEqual(self.names(copy, known[name]), {name})
                self.assertEqual(self.names(copy, known["hidden_one"]), {f"+{known['hidden_one'].start:#x}"})
                self.assertIn("puts@plt", self.names(copy, range(plt.address, plt.address + plt.size)))
                with_debug_file = self.chains(copy, known["hidden_one"], library)
                self.assertIn(("innermost", "middle", "hidden_one"), with_debug_file)

    def test_every_byte_of_a_plt_stub_has_its_name(self):
        ibt = {"bfd": "-Wl,-z,ibtplt", "lld": "-Wl,-z,force-ibt", "mold": "-Wl,-z,ibt"}
        for linker in ibt:
            for flags in ["-pie"], ["-no-pie"], ["-Wl,-z,now"], ["-fcf-protection", ibt[linker]]:
                with self.subTest(linker=linker, flags=flags):
                    program = compile_program("names.c", f"-fuse-ld={linker}", *flags)
                    stripped, tables = self.stripped(program), sections(program)
                    plt = [table.address + i for name, table in tables.items() if name.startswith(".plt")
                           for i in range(table.size)]
                    named = dict(zip(plt, (places[0].function for places in self.ask(stripped, plt))))
                    # The order of the calls in main tells which stub is whose, whatever the linker.
                    stubs = [target for target in calls_of_main(program) if target in named]
                    self.assertEqual([named[stub] for stub in stubs],
                                     ["strdup@plt", "free@plt", "strlen@plt"])
                    for stub in stubs:
                        self.assertEqual({named[stub + i] for i in range(8)}, {named[stub]})
                    self.assertIn(list(named.values()).count("puts@plt"), (8, 16, 32))

    def test_the_plt_stubs_of_arm64(self):
        source = "int first(void), second(void); int both(void) { return first() + second(); }"
        target = "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-shared", "-fPIC", "-nostdlib"
        for size, flags in (16, []), (24, ["-mbranch-protection=standard", "-Wl,-z,pac-plt"]):
            library = compile_text(source, *target, *flags, compiler="clang")
            plt = sections(library)[".plt"]
            answers = self.ask(library, range(plt.address, plt.address + plt.size))
            names = [places[0].function for places in answers]
            self.assertEqual(names[32:], ["first@plt"] * size + ["second@plt"] * size)
            self.assertFalse([name for name in names[:32] if "@plt" in name])

    def test_indirect_functions_of_a_static_program(self):
        source = "#include <string.h>\nint main(int n, char **v) { return strlen(*v) + n; }"
        for linker in "bfd", "lld", "mold":
            with self.subTest(linker=linker):
                program = compile_text(source, "-static", f"-fuse-ld={linker}")
                stub = calls_of_main(program)[0]
                self.assertEqual(self.names(program, range(stub, stub + 6)), {"strlen@plt"})

    def test_hidden_variants_of_an_indirect_function_have_its_name(self):
        for target in "x86_64-linux-gnu", "aarch64-linux-gnu":
            flags = f"--target={target}", "-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", "-funwind-tables"
            known = functions(compile_text(INDIRECT, *flags, compiler="clang"))
            stripped = compile_text(INDIRECT, *flags, "-s", compiler="clang")
            for name in "narrow", "wide":
                self.assertEqual(self.names(stripped, known[name]), {"copy"})
            self.assertEqual(self.names(stripped, known["prepare"]), {f"+{known['prepare'].start:#x}"})

    def test_a_stripped_c_library_names_its_string_functions_as_its_debug_file_does(self):
        library = Path(tool("gcc", "-print-file-name=libc.so.6").strip())
        data, note = bytearray(library.read_bytes()), sections(library)[".note.gnu.build-id"]
        data[note.offset + note.size - 1] ^= 1  # so that no debug file fits
        indirect, addresses = re.findall(r" i (\w+)", tool("nm", "-D", library)), code(library)
        answers = zip(self.ask(self.write("bare", data), addresses), self.ask(library, addresses))
        pairs = {(bare[-1].function, full[-1].function) for bare, full in answers}
        variants = [(bare, full) for bare, full in pairs if bare in indirect]
        self.assertIn("memmove", dict(variants))
        self.assertEqual([(bare, full) for bare, full in variants if bare.strip("_") not in full], [])

    def test_the_vdso_of_this_kernel(self):
        start, end = re.search(r"^(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text(), re.M).groups()
        vdso = self.write("[vdso]", ctypes.string_at(int(start, 16), int(end, 16) - int(start, 16)))
        self.assertIn("clock_gettime", self.names("[vdso]", code(vdso)))

    def test_a_hidden_vdso_function_is_named_after_the_jump_to_it(self):
        library = compile_text(JUMPING_VDSO, "-g0", "-s", "-shared", "-nostdlib", suffix=".s")
        self.copy(library, "[vdso]")
        self.assertEqual(self.names("[vdso]", code(library)), {"clock_gettime"})
        self.assertEqual(len(self.names(library, code(library))), 2)

    def test_the_running_kernel(self):
        address = int(re.search(r"^(\w+) T schedule$", Path("/proc/kallsyms").read_text(), re.M)[1], 16)
        if address:
            self.assertEqual(self.names("[kernel]", [address, address + 4]), {"schedule"})
        else:
            self.assertEqual(self.names("[kernel]", [0xFFFFFFFF81000100]), {"+0x0"})
            self.assertIn("kptr_restrict", self.notes)


if __name__ == "__main__":
    main()
