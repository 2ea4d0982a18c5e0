"""Names from Windows images and PDBs, beside LLVM's tools."""

import re
import struct
import zipfile

import harness
import windows_files as made
from harness import WICK, check, run, shared
from windows_files import CPUS, build, llvm_symbolize, procedures, symbolize

DBI = 3


def functions(answers):
    return [places[-1][0] for places in answers]


def inside(procedures, step=1):
    return [address for _, start, size in procedures for address in range(start, start + size, step)]


def add_optional_stream(streams, position, content):
    """The list of these ends the DBI stream, and has 11 places."""
    struct.pack_into("<H", streams[DBI], len(streams[DBI]) - 22 + 2 * position, len(streams))
    streams.append(content)


class Pdbs(harness.TestCase):
    def test_functions_lines_and_inlined_calls_equal_llvms(self):
        for cpu in CPUS:
            with self.subTest(cpu):
                image = build(cpu)
                addresses = inside(procedures(image.pdb))
                answers = symbolize(addresses, image.pdb)
                self.assertEqual(answers, llvm_symbolize(addresses, image.path))
                chain = ["shapes::twist", "shapes::Box<int>::turn", "shapes::Box<int>::area"]
                self.assertIn(chain, [[place[0] for place in places] for places in answers])

    def test_streams_may_be_scattered_over_small_blocks(self):
        image = build()
        scattered = made.write_streams(self.folder / "hot.pdb", made.read_streams(image.pdb))
        self.assertEqual(symbolize(image.code, scattered), symbolize(image.code, image.pdb))

    def test_real_pdbs_agree_with_pdbutil(self):
        for name, count in ("WriteArgument", 49), ("softokn3", 644):
            pdb = shared(f"corpus/pdb/{name}.pdb")
            known = procedures(pdb)
            self.assertEqual(len(known), count)
            ends = [start + size - 1 for _, start, size in known]
            for found, end in zip(functions(symbolize(ends, pdb)), ends):
                self.assertIn(found, [name for name, start, size in known if start + size - 1 == end])
            self.assertEqual(check(run([WICK.parent / "symbolize_pe", pdb])).stderr.strip(), made.pdb_id(pdb))
            self.assertTrue(made.pdb_id(pdb).endswith("4C4C44205044422E1"))  # not the info stream's age, 2
            dump = check(run(["llvm-pdbutil", "dump", "-symbols", pdb])).stdout
            inlined = {place[0] for places in symbolize(inside(known), pdb) for place in places[:-1]}
            listed = set(re.findall(r"inlinee = \w+ \((\w+)\)", dump))
            self.assertGreater(len(listed & {name.split("::")[-1] for name in inlined}), 0.9 * len(listed))

    def test_pdbs_of_managed_code_name_nothing(self):
        self.assertEqual(
            functions(symbolize([0x2000], shared("corpus/pdb/Bond.Attributes.pdb"))), ["+0x2000"]
        )
        self.assertIn(
            "portable PDB", run([WICK.parent / "symbolize_pe", shared("corpus/pdb/portable.pdb")]).stderr
        )

    def test_an_ngen_pdb_is_placed_by_the_size_of_its_image(self):
        with zipfile.ZipFile(shared("corpus/etl/win7-net.4.5.x86.etl.zip")) as archive:
            pdb = self.write(
                "a.pdb", archive.read(next(name for name in archive.namelist() if "Xml" in name))
            )
        # Four sections at multiples of 0x2000, of which the third starts at 0xBE000.
        for size, expected in (0x73A000, "System.Xml.DtdParser.LoadParsingBuffer"), (
            0x900000,
            "a.dll+0xc0670",
        ):
            module = made.module("a.dll", made.pdb_id(pdb), "a.pdb", [0xBE000 + 9840], size=size)
            self.assertEqual(
                list(self.folded(made.write_profile(self.folder / "a.wick", module))), [(expected,)]
            )

    def without_procedures(self, image):
        """As Microsoft's public PDBs are."""
        streams = made.read_streams(image.pdb)
        struct.pack_into("<H", streams[DBI], 64 + 34, 0xFFFF)
        return streams

    def test_public_symbols_do_not_spread_to_private_functions(self):
        for cpu in CPUS[:2]:
            image = build(cpu)
            public = made.write_streams(self.folder / "public.pdb", self.without_procedures(image))
            self.assert_hidden_are_nameless(image, image.path, public)

    def test_names_of_x86_lose_their_underscore(self):
        image = build("i686")
        public = made.write_streams(self.folder / "public.pdb", self.without_procedures(image))
        self.assertEqual(functions(symbolize([0x1002], public)), ["first_leaf"])

    def test_reordered_code_is_named_through_omap(self):
        image = build()
        (_, first, _), (_, second, _) = procedures(image.pdb)[:2]
        for streams in made.read_streams(image.pdb), self.without_procedures(image):
            (sections,) = struct.unpack_from("<H", streams[DBI], len(streams[DBI]) - 12)
            add_optional_stream(streams, 10, streams[sections])
            to_linked = 0x5000, second, 0x5008, first, 0x5010, second + 8, 0x5018, 0
            add_optional_stream(streams, 3, struct.pack("<8I", *to_linked))
            pdb = made.write_streams(self.folder / "moved.pdb", streams)
            self.assertEqual(
                functions(symbolize([first, 0x5001, 0x5009, 0x5011, 0x5019], pdb)),
                ["+0x1000", "caller", "first_leaf", "caller", "+0x5019"],
            )

    def test_separated_code_belongs_to_its_procedure(self):
        image = build()
        streams = made.read_streams(image.pdb)
        (number,) = struct.unpack_from("<H", streams[DBI], 64 + 34)
        start, size = next(
            (start, size) for name, start, size in procedures(image.pdb) if name == "hidden_leaf"
        )
        record = streams[number].index(b"hidden_leaf\0") - 39
        struct.pack_into("<H", streams[number], record + 2, 0x1132)
        struct.pack_into("<4I2H", streams[number], record + 12, size, 0, start - 0x1000, 0, 1, 1)
        pdb = made.write_streams(self.folder / "split.pdb", streams)
        self.assertEqual(functions(symbolize([start + 1], pdb)), ["first_leaf"])

    def assert_hidden_are_nameless(self, image, *files):
        known = procedures(image.pdb)
        expected = [
            f"+{start:#x}" if "hidden" in name else name for name, start, size in known for _ in range(size)
        ]
        self.assertEqual(functions(symbolize(inside(known), *files)), expected)

    def test_exports_do_not_spread_to_private_functions(self):
        for cpu in CPUS:
            with self.subTest(cpu):
                self.assert_hidden_are_nameless(build(cpu), build(cpu).path)

    def test_mingw_images_have_names_and_lines_without_a_pdb(self):
        image = build(dwarf=True)
        pairs = [
            (ours, theirs)
            for ours, theirs in zip(symbolize(image.code, image.path), llvm_symbolize(image.code, image.path))
            if theirs[0][2]
        ]
        self.assertEqual(*([[place[1:] for place in pair[side]] for pair in pairs] for side in (0, 1)))
        names = {place[0] for ours, _ in pairs for place in ours}
        self.assertLessEqual({"hidden_leaf", "shapes::twist", "shapes::Box<int>::area"}, names)
        bare = self.write("bare.dll", image.path.read_bytes().replace(b".debug_info", b".debug_gone"))
        by_coff = {places[0] for places in symbolize(image.code, bare)}
        self.assertLessEqual({("hidden_leaf", "", 0), ("shapes::Box<int>::area", "", 0)}, by_coff)

    def test_decorated_names_become_readable(self):
        names = {
            "?run@Task@app@@QEAAXH@Z": "app::Task::run",
            "??0?$vector@HV?$allocator@H@std@@@std@@QEAA@XZ": (
                "std::vector<int,std::allocator<int> >::vector<int,std::allocator<int> >"
            ),
            "??1Task@@UEAA@XZ": "Task::~Task",
            "??_GTask@@UEAAPEAXI@Z": "Task::`scalar deleting destructor'",
            "??2@YAPEAX_K@Z": "operator new",
            "??RLess@@QEBA_NHH@Z": "Less::operator()",
            "??BTask@@QEBA_NXZ": "Task::operator bool",
            "?f@?A0x1b2c3d4e@@YAXXZ": "`anonymous namespace'::f",
            "??$call@P6AHPEBD@Z$0BA@@@YAXXZ": "call<int (__cdecl*)(char const *),16>",
            "??R<lambda_1>@?0??main@@YAHXZ@QEBA@XZ": "`main'::`1'::<lambda_1>::operator()",
            "??__Etable@app@@YAXXZ": "`dynamic initializer for 'app::table''",
            "@fast@8": "fast",
            "_ZN3app3runEi": "app::run",
            "[COLD] System.String.Concat(System.String, System.String)": "System.String.Concat",
            "main.(*Task).Run": "main.(*Task).Run",
            "main.F[go.shape.func(int)]": "main.F[go.shape.func(int)]",
            "List`1[System.__Canon].Add(System.__Canon[])": "List`1[System.__Canon].Add",
            "?cut@short": "?cut@short",
            "??$" * 5000: "??$" * 5000,
        }
        answer = check(run([WICK.parent / "symbolize_pe"], input="\n".join(names) + "\n"))
        self.assertEqual(answer.stdout.splitlines(), list(names.values()))

    def test_annotate(self):
        line = next(
            n for n, text in enumerate(made.SOURCE.read_text().splitlines(), 1) if text.endswith("// twist")
        )
        for cpu in CPUS[:2]:
            image = build(cpu)
            known = {name: (start, size) for name, start, size in procedures(image.pdb)}
            profile = made.write_profile(
                self.folder / "a.wick", image.module([start for start, _ in known.values()])
            )
            listing = check(run(["llvm-objdump", "-d", "--no-show-raw-insn", image.path])).stdout
            starts = [int(at, 16) - 0x180000000 for at in re.findall(r"^ *(1800\w+):", listing, re.M)]
            for name in "shapes::Box<int>::area", "caller":
                rows = self.wick_json("annotate", profile, name, "--symbols", image.path)["rows"]
                start, size = known[name]
                self.assertEqual(
                    [int(row["address"], 16) for row in rows],
                    [at for at in starts if start <= at < start + size],
                )
                self.assertEqual(line in [row["line"] for row in rows], name != "caller")
            text = self.wick("annotate", profile, "caller", "--symbols", image.path).stdout
            self.assertIn("hidden_caller", text)
        result = self.wick(
            "annotate",
            profile,
            "caller",
            "--symbols",
            self.write("hot.pdb", image.pdb.read_bytes()),
            status=None,
        )
        self.assertIn("the image of hot.dll was not found", result.stderr + result.stdout)


if __name__ == "__main__":
    harness.main()
