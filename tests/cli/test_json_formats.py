"""What each kind of JSON profile becomes, on small files whose answers are plain and on a real producer's."""

import collections
import copy
import json
import random

import json_examples as examples
from harness import TestCase, check, compile_text, main, run
from json_examples import event

MS = 1_000_000


class JsonTest(TestCase):
    def save(self, content, name="profile"):
        return self.write(name, json.dumps(content))

    def rows(self, path, *options, key="self"):
        sums = collections.Counter()  # functions of different modules may have one name
        for row in self.wick_json("report", path, *options)["rows"]:
            sums[row["name"]] += row[key]
        return {name: weight for name, weight in sums.items() if weight}

    def notes(self, path):
        return " ".join(self.wick_json("info", path)["notes"])

    def values(self, path):
        """The counters, as a Chrome trace has them: by name, their times in microseconds and values."""
        tracks = collections.defaultdict(list)
        for row in json.loads(self.wick("export", "--format", "chrome", path).stdout)["traceEvents"]:
            if row["ph"] == "C":
                tracks[row["name"]].append((row["ts"], *row["args"].values()))
        return tracks


class ChromeTraces(JsonTest):
    def test_an_id_may_be_written_as_a_fraction(self):
        trace = {"stackFrames": {"1": {"name": "f"}}, "samples": [{"ts": 1, "tid": 2, "sf": 1.0}]}
        self.assertEqual(self.rows(self.save(trace)), {"f": 1})

    def test_zones_events_and_counters(self):
        path = self.save(examples.ZONES)
        zones = {row["name"]: row for row in self.wick_json("report", path, "--by", "zone")["rows"]}
        self.assertEqual(
            {name: (row["count"], row["self"], row["total"]) for name, row in zones.items()},
            {
                "frame": (1, 2.7 * MS, 5 * MS),
                "draw it": (1, 2 * MS, 2 * MS),
                "parse; lex": (1, 0.3 * MS, 0.3 * MS),
                "request": (2, 2.1 * MS, 2.1 * MS),
            },
        )
        self.assertEqual((zones["parse; lex"]["file"], zones["parse; lex"]["line"]), ("a.c", 7))
        (row,) = self.wick_json("report", path, "--events")["rows"]
        self.assertEqual(
            [row[key] for key in ("time", "event", "process", "thread", "fields")],
            [2 * MS, "vsync", "server", "main", {"text": "data.frame: 3"}],
        )
        self.assertEqual(self.values(path), {"queue long": [(2000, 4)], "queue short": [(2000, 1.5)]})
        written = self.wick("export", "--format", "chrome", path).stdout
        self.assertIn("sizes: 1, 2", written)
        self.assertIn("result: ok", written)

    def test_no_number_of_a_counter_is_lost_unsaid(self):
        zone = event("X", "a", 0, dur=1)
        path = self.save([zone, event("C", "heap", 0, args={"GC: old": 5, "young": 6})])
        self.assertEqual(self.values(path), {"heap GC: old": [(0, 5)], "heap young": [(0, 6)]})
        self.assertEqual(self.notes(path), "")
        path = self.save([zone, event("C", "load", 0, args={f"cpu{at}": 12.5 for at in range(128)})])
        self.assertIn("more than 1 KiB of arguments: 1.", self.notes(path))

    def test_a_process_with_plots_alone_is_exported(self):
        path = self.save([event("X", "a", 0, dur=9, pid=1), event("C", "heat", 2, pid=2, args={"value": 5})])
        self.assertEqual(self.values(path), {"heat": [(2, 5)]})
        self.wick("export", path, "--time", "..5ms", "-o", "part.wick")
        self.assertEqual(self.values("part.wick"), {"heat": [(2, 5)]})
        self.assertNotIn("heat", self.wick("export", path, "--process", "1", "--format", "chrome").stdout)
        self.assertIn("plots left out", self.wick("export", path, "--format", "firefox").stderr)

    def test_zones_alone_give_stacks_that_filters_divide_exactly(self):
        path = self.save(examples.ZONES)
        self.assertEqual(self.folded(path)[("server", "frame", "draw it")], 2 * MS)
        self.assertEqual(self.rows(path, "--zone", "draw it"), {"draw it": 2 * MS})
        self.assertEqual(self.rows(path, "--time", "2ms..4ms"), {"draw it": MS, "frame": MS})

    def test_any_order_of_events_gives_the_nesting_that_was_traced(self):
        dice, events, expected = random.Random(1), [], collections.Counter()

        def call(stack, start, end):
            stack = (*stack, dice.choice("abc"))
            begin_and_end = [event("B", stack[-1], start), event("E", dice.choice([stack[-1], ""]), end)]
            events.extend(dice.choice([begin_and_end, [event("X", stack[-1], start, dur=end - start)]]))
            cuts = sorted(dice.sample(range(start + 1, end), 6)) if end - start > 50 else []
            expected[("[unknown]", *stack)] += 1000 * (end - start - sum(cuts[1::2]) + sum(cuts[::2]))
            for inner in zip(cuts[::2], cuts[1::2]):
                call(stack, *inner)

        call((), examples.EPOCH, examples.EPOCH + 100000)
        dice.shuffle(events)
        self.assertGreater(len(events), 100)
        self.assertEqual(self.folded(self.save(events)), expected)

    def test_nanoseconds_since_1970_are_kept(self):
        zone = '{"ph":"X","name":"%s","pid":"Spans","tid":"stream 7","ts":%d.%03d,"dur":0.%03d}'
        text = f'[{zone % ("outer", examples.EPOCH, 1, 9)},{zone % ("inner", examples.EPOCH, 3, 4)},]'
        path = self.write("trace", text)
        self.assertEqual(
            self.folded(path, "--thread", "stream 7"), {("Spans", "outer"): 5, ("Spans", "outer", "inner"): 4}
        )

    def test_threads_without_numbers_get_ones_that_are_free(self):
        path = self.save([event("X", "a", 0, dur=1, tid=tid) for tid in ("copy", 1, "compute")])
        rows = self.wick_json("report", path, "--by", "thread")["rows"]
        self.assertEqual({row["tid"]: row["name"] for row in rows}, {1: "[unknown]", 2: "copy", 3: "compute"})

    def test_zones_that_do_not_nest_keep_their_length_and_are_noted(self):
        events = [
            event("E", "early", 0),
            event("X", "a", 10, dur=100),
            event("X", "rounded", 20, dur=90.5),
            event("X", "across", 50, dur=100),
            event("B", "open", 200),
            event("i", "last", 300),
        ]
        path = self.save(events)
        self.assertEqual(
            self.rows(path, "--by", "zone", key="total"),
            {"a": 100000, "rounded": 90000, "across": 100000, "open": 100000},
        )
        for note in "began before the profile does: 1", "on their thread: 1", "Unfinished zones: 1":
            self.assertIn(note, self.notes(path))

    def test_an_asynchronous_zone_ends_in_its_own_process_if_it_can(self):
        steps = (
            ("S", 1, 0, 1),
            ("S", 1, 10, 2),
            ("F", 1, 20, 1),
            ("F", 1, 50, 2),
            ("S", 2, 60, 1),
            ("F", 2, 61, 2),
        )
        path = self.save([event(phase, "job", ts, id=key, pid=pid) for phase, key, ts, pid in steps])
        (row,) = self.wick_json("report", path, "--by", "zone")["rows"]
        self.assertEqual([row[key] for key in ("count", "total", "max", "inexact")], [3, 61000, 40000, 0])

    def test_clangs_totals_are_not_counted_again(self):
        total = event("X", "Total Parse", 0, tid=7, dur=5, args={"count": 1, "avg ms": 0})
        self.assertEqual(self.rows(self.save([event("X", "Parse", 0, dur=5), total])), {"Parse": 5000})

    def test_pieces_of_a_profile_are_joined_in_time_order_on_the_sampled_thread(self):
        path = self.save(examples.V8_TRACE)
        self.assertEqual(
            self.rows(path, "--by", "line", "--thread", "6"),
            {"/src/app.js:3": MS, "/src/app.js:42": MS, "/src/app.js:5": MS, "/src/app.js:4": MS / 2},
        )

    def test_samples_of_stack_frames(self):
        path = self.save(examples.STACK_FRAMES)
        self.assertEqual(self.folded(path, "--measure", "tick"), {("app", "outer", "inner"): 15})
        self.assertEqual(self.rows(path, "--by", "module", "--cpu", "2"), {"libx.so": 10})

    def test_missing_and_circular_parents_are_cut_stacks(self):
        frames = {
            "1": {"name": "a", "parent": 2},
            "2": {"name": "b", "parent": 1},
            "3": {"name": "c", "parent": 9},
        }
        path = self.save({"stackFrames": frames, "samples": [{"ts": 1, "sf": 1}, {"ts": 2, "sf": 3}]})
        self.assertEqual(self.folded(path), {("[cut]", "b", "a"): 1, ("[cut]", "c"): 1})
        self.assertEqual(self.wick_json("info", path)["stacks"]["cut"], 2)


class CpuProfiles(JsonTest):
    def test_lines_and_times(self):
        expected = {"/src/app.js:3": MS, "/src/app.js:10": 3 * MS, "/src/app.js:11": MS, "(idle)": 2 * MS}
        for content in examples.CPUPROFILE, {"id": 1, "result": {"profile": examples.CPUPROFILE}}:
            self.assertEqual(self.rows(self.save(content), "--by", "line"), expected)
        self.assertEqual(self.wick_json("info", "profile")["duration_ns"], 26 * MS)

    def test_samples_out_of_order_share_the_time_exactly(self):
        dice = random.Random(1)
        for lateness in 3, 1000:
            times = sorted(range(1000, 501000, 1000), key=lambda time: time + 1000 * dice.randrange(lateness))
            deltas = [time - before for before, time in zip([0, *times], times)]
            samples = [2 if time % 5000 else 3 for time in times]
            path = self.save({**examples.CPUPROFILE, "samples": samples, "timeDeltas": deltas})
            self.assertEqual(self.rows(path), {"main": 400 * MS, "work": 100 * MS})

    def test_the_old_tree(self):
        self.assertEqual(self.rows(self.save(examples.OLD_CPUPROFILE), "--by", "line"), {"a.js:3": 2 * MS})
        self.assertEqual(self.folded(self.save({"head": examples.OLD_CPUPROFILE["head"]})), {("f",): 2})

    def test_what_node_writes_today(self):
        script = self.write(
            "hot.js", "function spin() {\n for (let i = 0; i < 5e7; i++) spin.n = i;\n}\nspin();"
        )
        tracing = "--trace-event-categories", "node,v8", "--trace-event-file-pattern", "trace"
        check(run(["node", "--cpu-prof", "--cpu-prof-name=node", *tracing, script], cwd=self.folder))
        written = json.loads((self.folder / "node").read_text())
        spinning = {node["id"] for node in written["nodes"] if node["callFrame"]["functionName"] == "spin"}
        counts = self.rows("node", "--measure", "samples")
        self.assertEqual(sum(counts.values()), len(written["samples"]))
        self.assertEqual(counts.get("spin", 0), sum(sample in spinning for sample in written["samples"]))
        events = json.loads((self.folder / "trace").read_text())["traceEvents"]
        self.assertEqual(
            self.wick_json("info", "trace")["zones"]["count"], sum(row["ph"] in "XBb" for row in events)
        )


class Speedscope(JsonTest):
    def test_every_unit_of_both_kinds(self):
        units = {
            "nanoseconds": ("nanoseconds", 1),
            "microseconds": ("nanoseconds", 1000),
            "milliseconds": ("nanoseconds", MS),
            "seconds": ("nanoseconds", 1000 * MS),
            "bytes": ("bytes", 1),
            "none": ("count", 1),
        }
        for kind in examples.sampled, examples.evented:
            for name, (unit, scale) in units.items():
                with self.subTest(kind=kind.__name__, unit=name):
                    report = self.wick_json(
                        "report", self.save(kind(name)), "--by", "line", "--thread", "main"
                    )
                    self.assertEqual(report["unit"], unit)
                    self.assertEqual(
                        {row["name"]: (row["self"], row["total"]) for row in report["rows"]},
                        {"a.py:3": (4 * scale, 6 * scale), "b c": (2 * scale, 2 * scale)},
                    )

    def test_samples_follow_each_other_in_time(self):
        self.assertEqual(self.rows(self.save(examples.sampled("seconds")), "--time", "0s..2s"), {"b c": 2e9})

    def test_events_out_of_order_and_unknown_units_are_refused(self):
        content = examples.evented("none")
        content["profiles"][0]["events"][2]["frame"] = 0
        result = self.wick("info", self.write("bad", json.dumps(content, indent=1)), status=1)
        self.assertRegex(result.stderr, r"line 3\d, offset \d+: the events are out of order")
        self.assertIn(
            'the unit "days"', self.wick("info", self.save(examples.sampled("days")), status=1).stderr
        )


class Firefox(JsonTest):
    def test_gecko(self):
        path = self.save(examples.GECKO)
        self.assertEqual(
            self.folded(path, "--time", "1s.."),
            {
                ("tab 2", "[no stack]"): 1,
                ("tab 2", "ns::run", "go"): 1,
                ("tab 2", "ns::run", "go", "libxul.so+0x334"): 1,
            },
        )
        self.assertEqual(self.rows(path, "--by", "line")["http://x/a.js?v=1:12"], 2 * MS)
        self.assertEqual(self.rows(path, "--by", "zone"), {"Paint": 4 * MS})
        events = self.wick_json("report", path, "--events")["rows"]
        self.assertEqual(
            [(row["time"], row["fields"]["text"]) for row in events],
            [(2 * MS, "name: Paint"), (2002 * MS, "name: Paint")],
        )
        self.assertEqual(
            sorted(self.values(path)["malloc"]), [(1000, 100), (2000, 60), (2001000, 100), (2002000, 60)]
        )

    def test_cpu_time_is_told_from_time_asleep(self):
        path = self.save(examples.PROCESSED)
        inlined, kernel = ("app", "main", "helper_[i]"), ("app", "main", "read_[k]")
        self.assertEqual(self.folded(path, "--measure", "cpu"), {inlined: 1900000, kernel: 50000})
        self.assertEqual(self.folded(path, "--measure", "wall"), {inlined: 2 * MS, kernel: 10 * MS})
        self.assertEqual(self.folded(path, "--measure", "alloc"), {("app", "main"): 64})
        self.assertEqual(self.rows(path, "--by", "line", "--process", "8")["app.c:9"], 1900000)
        self.assertEqual(self.wick_json("info", path)["samples"], 3)

    def test_the_first_sample_does_not_get_the_cpu_time_from_before_the_recording(self):
        content = copy.deepcopy(examples.PROCESSED)
        content["threads"][0]["samples"]["threadCPUDelta"][0] = 60_000_000
        self.assertEqual(self.rows(self.save(content), "--measure", "cpu"), {"helper": 2 * MS, "read": 50000})

    def unsymbolicated(self, library, address):
        content = copy.deepcopy(examples.PROCESSED)
        content["libs"] = [{"name": "app", **library}]
        content["shared"]["stringArray"][1] = hex(address)
        content["shared"]["frameTable"]["address"] = [-1, address, -1]
        return self.save(content, "run.json")

    def test_addresses_are_named_from_the_same_build_on_this_machine(self):
        source = "int wanted(int n) { return n * 3; }\nint main(int n, char **words) { return wanted(n); }"
        for flags, base in (["-pie", "-fPIE"], 0), (["-no-pie"], 0x400000):
            program = compile_text(source, "-Wl,--build-id=0x0123456789abcdef", *flags)
            symbols = dict(
                line.split()[::-2]
                for line in check(run(["nm", "--defined-only", program])).stdout.splitlines()
            )
            address = int(symbols["wanted"], 16) - base
            for build, name in ("0123456789ABCDEF", "wanted"), ("fedcba9876543210", f"app+{address:#x}"):
                path = self.unsymbolicated({"path": str(program), "codeId": build}, address)
                self.assertEqual(self.rows(path).get(name), 1900000)
            path = self.unsymbolicated({"path": "/gone/app", "codeId": "0123456789ABCDEF"}, address)
            for old, saved, options in (path, "1.wick", []), ("1.wick", "2.wick", ["--symbols", program]):
                self.wick("export", old, "-o", saved, *options)
                self.assertEqual(self.rows(saved, "--symbols", program).get("wanted"), 1900000)

    def test_sleep_is_no_cpu_time_where_the_cut_took_the_cpu_column(self):
        text = json.dumps(examples.PROCESSED)
        path = self.write("cut", text[: text.rindex('"threadCPUDelta"')])
        self.assertEqual(self.wick_json("info", path)["measures"], ["wall"])

    def test_addresses_are_named_from_the_symbols_that_samply_saved(self):
        table = [{"rva": 0x100, "size": 0x10, "symbol": 0}, {"rva": 0x200, "size": 0x10, "symbol": 1}]
        library = {"debug_id": "01234567-89ab-cdef-0123-456789abcdef", "symbol_table": table}
        self.save({"string_table": ["saved(int)", "fun_200"], "data": [library]}, "run.syms.json")
        for address, name in (0x105, "saved"), (0x205, "app+0x200"), (0x110, "app+0x110"):
            path = self.unsymbolicated({"breakpadId": "0123456789ABCDEF" * 2 + "0"}, address)
            self.assertEqual(self.rows(path).get(name), 1900000)


class WindowsPerf(JsonTest):
    def test_samples(self):
        path = self.write("profile", json.dumps(examples.WPERF_SAMPLES).replace("\\t", "\t"))
        self.assertEqual(self.rows(path, "--by", "line"), {"C:\\a.c:4": 5, "ns::f": 1, "ns::g": 2})
        self.assertEqual(self.rows(path, "--by", "module"), {"x.dll": 6, "app.exe": 2})
        self.assertEqual(self.wick_json("info", path)["lost"], 2)
        self.assertIn("80.0% of the samples of ld_spec", self.notes(path))

    def test_counts(self):
        path = self.save(examples.WPERF_TIMELINE)
        totals = {row["measure"]: row["total"] for row in self.wick_json("info", path)["totals"]}
        self.assertEqual(totals, {"cycle": 130, "ld_spec": 20, "ld_spec#2": 16, "dsu/cycle": 130})
        self.assertEqual(self.rows(path, "--cpu", "3", "--time", "2s.."), {"core 3": 30})
        self.assertRegex(self.notes(path), "estimates.*: 4.*never got a counter: 2")


if __name__ == "__main__":
    main()
