"""Reading and writing pprof."""

import collections
import csv
import gzip
import io
import json
import random
import re
import struct

import harness
from pprof_files import Builder, Reading
from profiles import MS, Sample, calls
from zones import WORKER, Zone, write_zones

CPU = ("samples", "count"), ("cpu", "nanoseconds")


class TestCase(harness.TestCase):
    def totals(self, path, *options):
        return {row["measure"]: row["total"] for row in self.wick_json("info", path, *options)["totals"]}

    def lines(self, path, *options):
        return self.wick("export", "--format", "folded", path, *options).stdout.splitlines()

    def export(self, path, *options):
        return self.wick("export", "--format", "pprof", path, *options, text=False).stdout


class ReadingProtocolBuffers(TestCase):
    def example(self):
        file = Builder(("samples", "count"), ("cpu", "milliseconds"))
        app, kernel = file.mapping("/bin/app"), file.mapping("[kernel.kallsyms]")
        main = file.location(("main", "a.c", 3), mapping=app)
        work = file.location(("inner", "b.h", 7), ("_ZN2ns4workEi", "a.c", 9), mapping=app)
        file.sample([work, main], [3, 30], handler="/api", tenant=7, pid=5, comm="app", thread_name="w")
        file.sample([file.location("read", mapping=kernel), main], [1, 10], handler="/x", pid=5, comm="app")
        return file

    def test_types_inlined_lines_mappings_and_labels(self):
        path = self.write("p", self.example().data())
        self.assertEqual(self.totals(path), {"samples": 4, "cpu": 40e6})
        self.assertEqual(self.lines(path), ["app;main;ns::work;inner_[i] 3", "app;main;read_[k] 1"])
        report = self.wick_json("report", path, "--by", "line")
        self.assertEqual((report["samples"], report["rows"][0]["name"]), (4, "b.h:7"))
        threads = self.wick_json("report", path, "--by", "thread")["rows"]
        self.assertEqual([row["name"] for row in threads], ["w, handler=/api, tenant=7", "handler=/x"])
        for wanted, samples in ("handler=/api", 3), ("tenant=7", 3), ("w", 3), ("handler=/x", 1):
            self.assertEqual(self.totals(path, "--thread", wanted)["samples"], samples)
        labels = Reading(self.export(path)).samples[0][2]
        self.assertEqual(
            labels, {"process": "app", "pid": 5, "thread": "w", "handler": "/api", "tenant": "7"}
        )

    def test_a_program_is_no_library_for_having_so_in_its_name(self):
        file = Builder(*CPU)
        for path in "/bin/my.sorter", "/lib/libc.so.6":
            file.sample([file.location(path[5:], mapping=file.mapping(path))], [1, 1])
        rows = self.wick_json("report", self.write("p", file.data()))["rows"]
        kinds = {row["name"]: row["kind"] for row in rows}
        self.assertEqual(kinds, {"my.sorter": "program", "libc.so.6": "library"})

    def test_dropped_frames_take_their_callees_but_never_the_whole_stack(self):
        file = Builder(("space", "bytes"))
        file.fields += [(7, file.text("malloc|rt_.*")), (8, file.text("rt_panic"))]
        stacks = [["rt_start"], ["main"], ["malloc"], ["brk"]], [
            ["main"],
            ["rt_panic"],
            ["rt_new", "f"],
            ["g"],
        ]
        for stack in stacks:
            file.sample([file.location(*lines) for lines in reversed(stack)], [8])
        self.assertEqual(self.lines(self.write("p", file.data())), ["main;rt_panic;f 8", "rt_start;main 8"])

    def test_only_names_of_cpp_and_rust_are_shortened(self):
        file = Builder(*CPU)
        file.sample([file.location(name) for name in ("a::f(int) const", "main.cold", "main.(*T).f")], [1, 1])
        self.assertEqual(self.lines(self.write("p", file.data())), ["main.(*T).f;main.cold;a::f 1"])

    def test_a_heap_profile_of_go_opens_on_its_last_type(self):
        file = Builder(("alloc_objects", "count"), ("alloc_space", "bytes"), ("inuse_space", "bytes"))
        file.sample([file.location("main.grow")], [1, 20, 3])
        self.assertEqual(self.lines(self.write("p", file.data())), ["main.grow 3"])

    def test_values_below_zero_are_kept_apart(self):
        file = Builder(("inuse_space", "kilobytes"))
        file.sample([file.location("grows")], [5])
        file.sample([file.location("shrinks")], [-2])
        self.assertEqual(
            self.totals(self.write("p", file.data())), {"inuse_space": 5120, "inuse_space_decrease": 2048}
        )

    def test_addresses_get_names_only_from_the_binary_of_their_build(self):
        # lld puts code at another address than its offset in the file.
        source = "int wanted(int x) { return x * 3; }\nint main(void) { return 0; }"
        program = harness.compile_text(source, "-fuse-ld=lld", "-pie", "-fPIE", "-Wl,--build-id")
        facts = harness.run(["readelf", "-Wlns", program]).stdout
        offset, address = (int(n, 16) for n in re.search(r"LOAD +(\w+) (\w+) .* R E", facts).groups())
        wanted = int(re.search(r"(\w+) +\d+ FUNC .* wanted", facts)[1], 16) - address + offset
        build_id, base = re.search(r"Build ID: (\w+)", facts)[1], 0x7F0000000000

        def names(path, identity, *options):
            file = Builder(*CPU)
            mapping = file.mapping(path, base, base + 2**20, 0, identity)
            file.sample([file.location(mapping=mapping, address=base + wanted)], [1, 1])
            return self.lines(self.write("p", file.data()), *options)

        nameless = [f"program+{wanted:#x} 1"]
        self.assertEqual(names(str(program), build_id), ["wanted 1"])
        self.assertEqual(names("/gone/program", build_id), nameless)
        self.assertEqual(names("/gone/program", build_id, "--symbols", program.parent), ["wanted 1"])
        self.assertEqual(names(str(program), "abcdef01", "--symbols", program), nameless)
        self.assertEqual(names(str(program), ""), nameless)
        self.assertEqual(names(str(program), "", "--symbols", program), ["wanted 1"])

    def test_a_cut_file_gives_what_it_holds_and_damage_gives_its_offset(self):
        data = self.example().data()
        info = self.wick_json("info", self.write("cut", data[:-3]))
        self.assertEqual(info["samples"], 4)
        self.assertIn("cut short", info["notes"][0])
        file = self.example()
        file.sample([], [1])
        self.assertRegex(
            self.wick("info", self.write("bad", file.data()), status=1).stderr,
            r"offset \d+: a sample does not",
        )

    def test_the_corpus(self):
        checked = 0
        answers = collections.defaultdict(dict)
        for line in harness.shared("corpus/ANSWERS.tsv").read_text().splitlines():
            name, what, value = line.split("\t")[:3]
            if name.startswith("pprof/"):
                answers[name][what] = int(value)
        for name, known in answers.items():
            wanted = {
                m[1]: value for what, value in known.items() if (m := re.match(r"total of (\w+)", what))
            }
            if "sum of counts" in known:
                count = known["sum of counts"]
                wanted = {"samples": count, "cpu": count * known["period, microseconds"] * 1000}
            with self.subTest(name):
                self.assertEqual(self.totals(harness.shared(f"corpus/{name}")), wanted)
                checked += 1
        self.assertGreater(checked, 10)


class ReadingOlderForms(TestCase):
    MAPS = (
        "00400000-00500000 r-xp 00001000 08:01 12 /opt/my app\n00600000-00700000 rw-p 0 08:01 12 /opt/data\n"
    )

    def test_cpu_profiles_of_any_word_size_and_byte_order(self):
        words = [0, 3, 0, 10000, 0, 5, 2, 0x400010, 0x400021, 2, 1, 0x999, 0, 1, 0]
        for form in "<Q", ">Q", "<I", ">I":
            data = b"".join(struct.pack(form, word) for word in words)
            path = self.write("p", data + self.MAPS.encode())
            self.assertEqual(self.lines(path), ["0x999 2", "my app+0x1020;my app+0x1010 5"])
        self.assertEqual(self.totals(path), {"samples": 7, "cpu": 70e6})
        self.assertIn("cut short", self.wick_json("info", self.write("cut", data[:-18]))["notes"][0])

    def test_heap_text_is_scaled_up_where_it_was_sampled(self):
        rows = "  1: 1000 [ 4: 4000] @ 0x400011 0x400021\r\n\r\nMAPPED_LIBRARIES:\r\n" + self.MAPS
        exact = self.write("exact", "\ufeffheap profile: 1: 1000 [4: 4000] @ heapprofile\r\n" + rows)
        self.assertEqual(self.lines(exact, "--measure", "alloc_space"), ["my app+0x1020;my app+0x1010 4000"])
        sampled = self.write("sampled", "heap profile: 1: 1000 [4: 4000] @ heap_v2/1000\n" + rows)
        self.assertEqual(self.totals(sampled)["inuse_space"], 1581)  # 1000 / (1 - 1 / e)

    def test_the_text_that_go_writes(self):
        names = "#\t0x10\tmain.(*T).f+0x1\t/src/a b.go:12\n#\t0x20\tmain.main+0x2\t\t/src/m.go:3\n\n"
        count = self.write("g", "goroutine profile: total 6\n6 @ 0x11 0x21\n" + names)
        self.assertEqual(self.lines(count), ["main.main;main.(*T).f 6"])
        self.assertEqual(self.wick_json("report", count, "--by", "line")["rows"][0]["name"], "/src/a b.go:12")
        mutex = "--- mutex:\ncycles/second=2000000000\nsampling period=1\n500 2 @ 0x11 0x21\n" + names
        self.assertEqual(self.totals(self.write("m", mutex)), {"delay": 250, "contentions": 2})
        self.assertIn("line 5", self.wick("info", self.write("m", mutex.replace("#", "?")), status=1).stderr)


def random_profile(chance):
    """Folded text with awkward names, inlined calls, kinds of code and cut stacks."""
    letters = ["a", "b", "::", " ", "é", "<", ">", "(int)", "\\x3b", "=", '"', ",", "_Z3foov", "0"]
    names = ["f" + "".join(chance.choices(letters, k=chance.randrange(5))) + "g" for _ in range(12)]
    lines = []
    for _ in range(chance.randrange(1, 60)):
        frames = [chance.choice(names)]
        frames += [chance.choice(names) + chance.choice(["", "", "_[i]", "_[k]", "_[j]"]) for _ in range(8)]
        frames = ["[cut]"] * (chance.random() < 0.1) + frames[: chance.randrange(1, 10)]
        lines.append(f"{';'.join(frames)} {chance.randrange(1, 2 ** chance.randrange(1, 45) + 1)}\n")
    return "".join(lines)


class Writing(TestCase):
    def test_the_sizes_of_a_heap_are_one_profile_in_speedscope(self):
        file = Builder(("inuse_space", "bytes"))
        for size in 16, 480:
            file.sample([file.location("main")], [size * 2], bytes=size)
        written = self.wick("export", "--format", "speedscope", self.write("heap", file.data())).stdout
        self.assertEqual([profile["endValue"] for profile in json.loads(written)["profiles"]], [992])

    def test_export_then_import_gives_the_same_stacks_and_weights(self):
        for seed in range(25):
            with self.subTest(seed=seed):
                path = self.write("in", random_profile(random.Random(seed)))
                again = self.write("out", self.export(path))
                self.assertEqual(self.lines(again), self.lines(path))
                self.assertEqual(*(self.wick_json("info", each)["stacks"] for each in (path, again)))

    def test_every_measure_thread_and_line_of_a_recording_comes_back(self):
        for name in "version1", "version1-activity", "version1-heap":
            path = harness.ROOT / "tests" / "data" / f"{name}.wick"
            data = self.export(path)
            again, file, totals = self.write("out", data), Reading(data), self.totals(path)
            for measure in totals.keys() - {"wall", "events"}:
                if not totals[measure]:
                    continue
                with self.subTest(name, measure=measure):
                    self.assertAlmostEqual(file.total(measure), totals[measure], delta=1)
                    self.assertEqual(*(self.lines(each, "--measure", measure) for each in (path, again)))
            for by in "line", "thread":
                before, after = (self.wick_json("report", each, "--by", by)["rows"] for each in (path, again))
                self.assertEqual(
                    *(
                        {(r["name"], r.get("tid"), round(r["self"])) for r in rows if r["self"] >= 1}
                        for rows in (before, after)
                    )
                )

    def test_filters_and_transforms_apply_and_the_name_picks_the_format(self):
        path = self.write("in", "main;a;leaf 3\nmain;b;leaf 4\n")
        self.wick("export", path, "--ignore", "^b$", "--hide", "^a$", "-o", "out.pb.gz")
        file = Reading((self.folder / "out.pb.gz").read_bytes())
        self.assertEqual(file.samples, [([("main", "", 0), ("leaf", "", 0)], {"samples": 3}, {})])

    def test_bytes_that_are_not_utf_8_are_spelled_out(self):
        self.assertIn(b"f\\xff", gzip.decompress(self.export(self.write("in", b"main;f\xff 1\n"))))


class WritingCsv(TestCase):
    def rows(self, path, *options):
        text = self.wick("export", "--format", "csv", path, *options).stdout
        return list(csv.DictReader(io.StringIO(text, newline="")))

    def test_no_cell_is_a_formula_with_either_separator(self):
        names = [
            "=1+1",
            "+cmd|' /C calc'!A0",
            "-[NSView draw]",
            "@SUM(A1)",
            "\t=1",
            " =1",
            'a,"b"',
            "a;=1",
            "\r=1",
        ]
        file = Builder(*CPU)
        for name in names:
            file.sample([file.location((name, name, 1))] * 2, [1, 5], thread=name, process=name)
        text = self.wick("export", "--format", "csv", self.write("p", file.data())).stdout
        for separator in ",;":
            for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator):
                self.assertEqual([cell for cell in row if re.match(r"[\t\r]| *[=+@-]", cell)], [])
        functions = [row["function"] for row in self.rows("p")]
        self.assertEqual((len(functions), functions[0], functions[6]), (len(names), "'=1+1", 'a,"b"'))

    def test_a_sample_has_the_innermost_zone_of_its_own_thread(self):
        zones = [Zone("frame", 10 * MS, 50 * MS, [Zone("draw", 20 * MS, 30 * MS)])]
        samples = [Sample(calls("main"), time=time * MS) for time in (5, 15, 25, 35)]
        path = self.folder / "zones.wick"
        write_zones(path, zones, [*samples, Sample(calls("main"), time=25 * MS, thread=WORKER)])
        self.assertEqual([row["zone"] for row in self.rows(path)], ["", "frame", "draw", "frame", ""])
        counts = [
            (labels.get("zone"), values["samples"])
            for _, values, labels in Reading(self.export(path)).samples
        ]
        self.assertEqual(counts, [(None, 1), ("frame", 2), ("draw", 1), (None, 1)])

    def test_rows_have_times_threads_and_stacks_and_add_up(self):
        path = harness.ROOT / "tests" / "data" / "version1.wick"
        stacks = collections.Counter()
        for row in self.rows(path):
            stacks[(row["process"], *row["stack"].split(";"))] += float(row["weight"])
            self.assertEqual((row["measure"], row["unit"]), ("cpu", "nanoseconds"))
            self.assertTrue(row["time_ns"].isdigit() and row["tid"].isdigit())
        self.assertEqual(
            {frames: round(n) for frames, n in stacks.items() if n >= 1},
            self.folded(path, "--measure", "cpu"),
        )


if __name__ == "__main__":
    harness.main()
