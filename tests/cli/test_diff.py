"""wick diff, on profiles whose every sample is known."""

import csv
import gzip
import io
import json
import random
import re
import xml.etree.ElementTree as ElementTree

import harness
from profiles import BLOCKED, KERNEL, LIBRARY, MAIN, MS, RUNNABLE, RUNNING, SLEEP
from profiles import Call, Sample, Thread, calls, life, write_profile
from zones import IN_RECORDING, Zone, write_zones

SVG = "{http://www.w3.org/2000/svg}"
STEADY = {f"main;steady{i}": 500 for i in range(8)}
BEFORE = {**STEADY, "main;parse;scan": 1000, "main;old_way": 300, "main;rare": 1}
AFTER = {**STEADY, "main;parse;scan": 2000, "main;new_way": 200, "main;fluke": 1}


class DiffCase(harness.TestCase):
    def stacks(self, name, stacks):
        self.write(name, "".join(f"{stack} {weight}\n" for stack, weight in stacks.items()))
        return name

    def pair(self, before=BEFORE, after=AFTER):
        return self.stacks("old.folded", before), self.stacks("new.folded", after)

    def rows(self, *arguments):
        return {row["name"]: row for row in self.wick_json("diff", *arguments)["rows"]}

    def weights(self, *arguments):
        rows = self.wick_json("diff", *arguments)["rows"]
        return sorted(
            (row["name"], row["before"], row["after"]) for row in rows if row["before"] or row["after"]
        )

    def profile(self, name, samples, **more):
        return write_profile(self.folder / name, samples, **more).name


class Judging(DiffCase):
    def test_the_largest_change_is_first_and_one_sided_functions_are_listed(self):
        result = self.wick_json("diff", *self.pair())
        keys = "name", "before", "after", "presence", "significant"
        self.assertEqual(
            [tuple(row[key] for key in keys) for row in result["rows"][:5]],
            [
                ("scan", 1000, 2000, "both", True),
                ("old_way", 300, 0, "vanished", True),
                ("new_way", 0, 200, "appeared", True),
                ("fluke", 0, 1, "appeared", False),
                ("rare", 1, 0, "vanished", False),
            ],
        )
        self.assertEqual(sum(row["significant"] for row in result["rows"]), 3)
        self.assertEqual([result["totals"][key] for key in ("before", "after")], [5301, 6201])
        parse = next(row for row in result["rows"] if row["name"] == "parse")
        self.assertEqual((parse["total"]["change"], parse["total"]["significant"]), (1000, True))

    def test_more_functions_raise_the_bar(self):
        for count, expected in (3, True), (500, False):
            others = {f"f{i}": 50 for i in range(count)}
            rows = self.rows(*self.pair({**others, "x": 10}, {**others, "x": 32}))
            self.assertEqual(rows["x"]["significant"], expected)

    def test_fail_over_names_the_function(self):
        files = self.pair()
        self.assertRegex(self.wick("diff", *files, "--fail-over", "5%", status=1).stdout, r"Behind it +scan")
        result = self.wick("diff", *files, "--fail-over", "5%", "--json", status=1)
        self.assertEqual(json.loads(result.stdout)["fail_over"]["culprits"], ["scan", "new_way"])
        self.assertIn("scan", result.stderr)
        self.wick("diff", *files, "--fail-over", "25%")
        self.wick("diff", *reversed(files), "--fail-over", "0%")

    def test_drift_and_moved_work_are_no_regression(self):
        before = {stack: 100 * weight for stack, weight in BEFORE.items()}
        files = self.pair(before, {stack: round(1.15 * weight) for stack, weight in before.items()})
        self.assertIn("drift", self.wick("diff", *files, "--fail-over", "5%").stdout)
        self.assertFalse(any(row["significant"] for row in self.rows(*files).values()))
        self.wick("diff", *files, "--fail-over", "5%", "--drift", "0", status=1)
        self.wick("diff", *self.pair({**STEADY, "a": 9000}, {**STEADY, "b": 9100}), "--fail-over", "0")

    def test_dearer_page_faults_are_drift_but_more_system_calls_are_not(self):
        def files(entry, count=700):
            stack = f"main;steady0;{entry}_[k];clear_page_[k]"
            return self.pair({**STEADY, stack: 10}, {**STEADY, stack: count})

        for entry in "asm_exc_page_fault", "do_mem_abort", "asm_sysvec_reschedule_ipi":
            for more in [], ["--hide", entry]:
                result = self.wick_json("diff", *files(entry), "--fail-over", "5%", *more)
                self.assertFalse(any(r["significant"] or r["total"]["significant"] for r in result["rows"]))
                self.assertIn("+690 is in page faults", result["notes"][0])
        self.wick("diff", *files("do_mem_abort"), "--fail-over", "5%", "--drift", "0", status=1)
        self.wick("diff", *files("do_mem_abort", 2000), "--fail-over", "5%", status=1)
        self.wick("diff", *files("mutex_lock_interruptible"), "--fail-over", "5%", status=1)

    def test_drift_is_not_allowed_twice_for_page_faults(self):
        before = {**STEADY, "main;steady0;asm_exc_page_fault_[k]": 4000}
        for factor, status in (1.15, 0), (1.4, 1):
            after = {stack: round(10 * factor * weight) for stack, weight in before.items()}
            files = self.pair({stack: 10 * weight for stack, weight in before.items()}, after)
            self.wick("diff", *files, "--fail-over", "5%", status=status)

    def test_page_faults_under_another_caller_excuse_no_box(self):
        steady = {stack: 20 * weight for stack, weight in STEADY.items()}
        steady["main;load;copy;asm_exc_page_fault_[k]"] = 10_000
        files = self.pair({**steady, "main;sort;copy": 2000}, {**steady, "main;sort;copy": 9000})
        box = re.search(r"copy \(2,000 → 9,000[^<]*", self.wick("diff", *files, "--format", "svg").stdout)
        self.assertNotIn("within the noise", box[0])

    def test_a_light_function_may_stray_but_not_appear(self):
        steady = {stack: 100 * weight for stack, weight in STEADY.items()}
        rows = self.rows(*self.pair({**steady, "light": 500}, {**steady, "light": 4000, "new": 400}))
        self.assertEqual([name for name, row in rows.items() if row["significant"]], ["new"])

    def test_many_light_functions_that_grow_together_are_a_regression(self):
        steady = {f"main;steady{i}": 20_000 for i in range(20)}
        before, after = ({**steady, **{f"main;new;f{i}": n for i in range(10)}} for n in (2000, 6000))
        self.wick("diff", *self.pair(before, after), "--fail-over", "5%", status=1)
        self.wick("diff", *self.pair(before, {**before, "main;new;f0": 7000}), "--fail-over", "0")

    def test_counts_of_cycles_are_not_taken_for_samples(self):
        dice = random.Random(1)
        names = dice.choices(range(200), [1 / (i + 1) for i in range(200)], k=2000)
        sides = [{}, {}]
        for name in names:
            side = dice.choice(sides)
            side[f"f{name}"] = side.get(f"f{name}", 0) + dice.randint(900_000, 1_100_000)
        self.assertFalse(any(row["significant"] for row in self.rows(*self.pair(*sides)).values()))


class Matching(DiffCase):
    def test_suffixes_of_builds_are_ignored(self):
        same = [
            ("f.isra.0", "f.constprop.3"),
            ("g.llvm.1234", "g.llvm.987"),
            ("h(int) [clone .cold]", "h(int)"),
            ("a::b::h0123456789abcdef", "a::b::hfedcba9876543210"),
            ("M$$Lambda$14/0x0000000800c01000.run", "M$$Lambda$15/0x0000000800c02200.run"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
        ]
        other = [("run@a.js", "run@b.js"), ("main.func1.1", "main.func1.2")]
        files = self.pair(*({names[side]: 5 for names in same + other} for side in (0, 1)))
        rows = self.rows(*files)
        matched = {name for name, row in rows.items() if row["presence"] == "both"}
        self.assertEqual(matched, {"f", "g", "h(int)", "a::b", "M$$Lambda.run", "memcpy"})
        self.assertEqual(len(rows), 10)

    def test_a_function_and_its_part_count_once(self):
        row = self.rows(*self.pair({"f;f.part.0": 10, "f": 1}, {"f": 11}))["f"]
        self.assertEqual((row["before"], row["total"]["before"], row["after"]), (11, 11, 11))

    def test_renamed_and_versioned_binaries_match_and_namesakes_stay_apart(self):
        def build(program, library, weight):
            places = [Call("init", program), Call("init", library, LIBRARY), Call("init", "[kernel]", KERNEL)]
            thread = Thread(program, weight, program, weight)
            samples = [Sample((call,), MS * weight * (i + 1), thread) for i, call in enumerate(places)]
            return self.profile(f"{program}.wick", samples)

        files = build("old", "libz.so.1.2.11", 10), build("new", "libz.so.1.3", 11)
        self.assertEqual(self.weights(*files), [("init", 10 * MS * i, 11 * MS * i) for i in (1, 2, 3)])
        self.assertEqual(
            set(self.rows(*files, "--by", "module")),
            {"old → new", "libz.so.1.2.11 → libz.so.1.3", "[kernel]"},
        )
        whole = [("old → new", 60 * MS, 66 * MS)]
        self.assertEqual(
            self.weights(*files, "--by", "process", "--process", "old", "--process", "new"), whole
        )
        self.assertIn("old → new", self.wick("diff", *files, "--by", "thread", "--format", "svg").stdout)
        self.assertIn("new.wick", self.wick("diff", *files, "--process", "old", status=1).stderr)

    def test_offsets_of_different_builds_are_said_not_to_match(self):
        before = {"main;app+0x10": 500, "main;app+0x90": 500}
        result = self.wick_json("diff", *self.pair(before, {"main;app+0x20": 500, "main;app+0x90": 500}))
        row = next(row for row in result["rows"] if row["before"])
        self.assertEqual((row["name"], row["presence"], row["change"]), ("app+0x…", "unmatched", 0))
        self.assertIn("cannot be matched", result["notes"][0])
        self.assertIn("app+0x10", self.rows(*self.pair(before, before)))


class Measures(DiffCase):
    def test_unlike_measures_are_refused_by_name(self):
        files = self.profile("a.wick", [Sample(calls("main f"), 40 * MS)]), self.stacks(
            "b.txt", {"main;f": 40}
        )
        self.assertRegex(self.wick("diff", *files, status=1).stderr, r"a\.wick.*'cpu'.*b\.txt.*'samples'")
        self.assertRegex(self.wick("diff", *files, "--measure", "cpu", status=1).stderr, r"b\.txt.*'cpu'")
        self.assertEqual(self.weights(*files, "--measure", "samples"), [("f", 40, 40)])
        self.assertEqual(self.weights(*files, "--normalize"), [("f", 40 * MS, 40 * MS)])

    def test_attached_recordings_are_compared_for_the_same_time(self):
        def watch(name, length):
            samples = [Sample(calls("serve"), time=i * MS) for i in range(length)]
            return self.profile(name, samples, facts={"target": "server"})

        result = self.wick_json("diff", watch("a.wick", 100), watch("b.wick", 400), "--fail-over", "5%")
        self.assertEqual(result["totals"]["after"], 100 * MS)
        self.assertIn("scaled", result["notes"][0])

    def test_filters_apply_to_both_sides(self):
        files = self.pair()
        self.assertEqual(self.weights(*files, "--focus", "parse", "--hide", "scan"), [("parse", 1000, 2000)])
        self.assertEqual(self.weights(*files, "--focus", "old_way"), [("old_way", 300, 0)])
        self.assertIn("nowhere", self.wick("diff", *files, "--focus", "nowhere", status=1).stderr)

    def test_differential_folded_text_is_both_sides(self):
        lines = "".join(
            f"{stack} {BEFORE.get(stack, 0)} {AFTER.get(stack, 0)}\r\n" for stack in BEFORE | AFTER
        )
        self.write("both.gz", gzip.compress(lines.encode()))
        self.assertEqual(self.rows("both.gz"), self.rows(*self.pair()))
        totals = self.wick_json("diff", harness.shared("corpus/folded/differential.txt"))["totals"]
        self.assertEqual((totals["before"], totals["after"]), (333, 513))


class Benchmarks(DiffCase):
    def benchmark(self, name, runs, *, work=20, sleep=5, queue=0):
        """Each iteration runs work(), sleeps in nap(), and may wait for a CPU. Set-up is far longer."""
        samples = [Sample(calls("main prepare"), 900 * MS)]
        zones, spans = [], life(MAIN, (1000, RUNNING))
        for _ in range(runs):
            start = spans[-1].end
            samples += [Sample(calls("main work"), time=start + i * MS + 1) for i in range(work)]
            parts = (work, RUNNING), (sleep, BLOCKED, "main nap nanosleep", SLEEP), (queue + 0.01, RUNNABLE)
            spans += life(MAIN, *parts, start=start)
            zones.append(Zone("actual", start, spans[-1].end, track=IN_RECORDING))
        return write_zones(self.folder / name, zones, samples, spans).name

    def check(self, *files, status=0):
        return self.wick_json("diff", *files, "--fail-over", "5%", status=status)

    def test_iterations_are_compared_and_not_their_sums(self):
        old = self.benchmark("old.wick", 10)
        result = self.check(old, self.benchmark("more.wick", 40))
        self.assertEqual(
            [(row["name"], round(row["after"])) for row in result["rows"] if row["after"]],
            [("work", 20 * MS)],
        )
        self.assertEqual([side["iterations"] for side in result["sides"]], [10, 40])
        slower = self.check(old, self.benchmark("slower.wick", 5, work=40), status=1)
        self.assertEqual(slower["fail_over"]["culprits"], ["work"])

    def test_a_benchmark_without_a_profile_does_not_get_the_samples_of_another(self):
        zones = [Zone(name, 0, 20 * MS, track=IN_RECORDING) for name in ("benchmark a", "actual")]
        samples = [Sample(calls("main work"), time=i * MS + 1) for i in range(20)]
        readings = [(name, 20 * MS) for name in "ab" * 5]
        path = write_zones(self.folder / "both.wick", zones, samples, readings=readings)
        self.assertIn("no function can be named", str(self.wick_json("diff", path)["notes"]))
        self.assertIn("b: it has times but no", self.wick("diff", path, "--focus", "work", status=1).stderr)

    def test_a_longer_sleep_is_a_regression_but_a_busier_machine_is_not(self):
        old = self.benchmark("old.wick", 10)
        sleepy = self.check(old, self.benchmark("sleepy.wick", 10, sleep=30), status=1)
        self.assertRegex(sleepy["fail_over"]["culprits"][0], "nap")
        crowded = self.check(old, self.benchmark("crowded.wick", 10, queue=25))
        self.assertIn("busier machine", crowded["notes"][0])

    def test_waits_that_are_alike_in_each_iteration_show_a_small_change(self):
        old, new = self.benchmark("old.wick", 5, sleep=50), self.benchmark("new.wick", 5, sleep=60)
        row = self.wick_json("diff", old, new, "--by", "wait", "--drift", "0")["rows"][0]
        self.assertTrue(row["significant"], row)

    def test_commands_that_ran_by_turns_share_the_risk_of_an_alarm(self):
        first = [100 * MS] * 12
        slower = [90 * MS] + [110 * MS] * 11  # so uneven a split has a chance of 0.63%
        for runs, status in ([first, slower], 1), ([first, slower, first], 0):
            results = [{"name": f"c{i}", "times_ns": times} for i, times in enumerate(runs)]
            self.write(
                "b.json", json.dumps({"results": results, "timings": "from runs without the profiler"})
            )
            self.check("b.json", status=status)

    def times(self, name, time, reading, amount):
        readings = [{"name": reading, "unit": "nanoseconds", "values": [amount] * 10}]
        result = {"name": "one", "times_ns": [time * (1 + i / 1000) for i in range(10)], "readings": readings}
        self.write(name, json.dumps({"results": [result], "timings": "from runs without the profiler"}))
        return name

    def test_time_lost_to_a_busy_machine_is_no_regression(self):
        old = self.times("old.json", 50 * MS, "queued time", 1 * MS)
        self.check(old, self.times("busy.json", 150 * MS, "queued time", 100 * MS))
        self.check(old, self.times("both.json", 150 * MS, "queued time", 50 * MS), status=1)

    def test_what_is_left_of_an_empty_loop_is_no_regression(self):
        old = self.times("old.json", 0.005, "loop time", 0.3)
        self.check(old, self.times("new.json", 0.02, "loop time", 0.3))
        self.check(old, self.times("real.json", 2, "loop time", 0.3), status=1)

    def test_a_side_with_only_times_is_compared_by_them(self):
        self.wick("bench", "--runs", "3", "-o", "b.json", "-o", "b.wick", "true")
        result = self.wick_json("diff", "b.json", "b.wick")
        self.assertEqual((result["timing"]["change"], result["rows"]), (0, []))


class Writing(DiffCase):
    def test_names_stay_text_in_every_form(self):
        name = "=a|`b`<script>&\x1b[1m"
        files = self.pair({"main;x": 1}, {f"main;{name}": 90})
        text = self.wick("diff", *files, *(f"-oout.{end}" for end in ("svg", "csv", "md", "json"))).stdout
        self.assertNotIn("\x1b", text)
        self.assertEqual(json.loads((self.folder / "out.json").read_text())["rows"][0]["name"], name)
        first = next(csv.DictReader(io.StringIO((self.folder / "out.csv").read_text())))
        self.assertEqual((first["name"][:3], first["after"], first["significant"]), ("'=a", "90", "true"))
        self.assertIn("| `` =a\\|`b`<script>&\\x1b[1m `` |", (self.folder / "out.md").read_text())
        self.assertEqual(len(ElementTree.parse(self.folder / "out.svg").findall(f".//{SVG}script")), 1)

    def boxes(self, *arguments):
        picture = ElementTree.fromstring(self.wick("diff", *arguments, "--format", "svg").stdout)
        return {
            box.findtext(f"{SVG}title").split(" (")[0]: (
                box.get("class").split()[0],
                float(box[1].get("width")),
            )
            for box in picture.iter(f"{SVG}g")
            if box.find(f"{SVG}title") is not None
        }

    def test_the_graph_shows_what_vanished(self):
        for options in [], ["--invert"]:
            boxes = self.boxes(*self.pair(), *options)
            tones = [boxes[name][0] for name in ("scan", "old_way", "new_way", "steady0")]
            self.assertEqual(tones, ["more3", "vanished", "appeared", "noise"])
            self.assertAlmostEqual(boxes["old_way"][1] / boxes["all"][1], 300 / (5301 + 6201), places=2)

    def test_a_renamed_program_is_one_tree(self):
        files = self.pair({"v1;main;f": 100}, {"v2;main;f": 100})
        self.assertEqual(set(self.boxes(*files)), {"all", "v1 → v2", "main", "f"})

    def test_wrong_usage(self):
        old, new = self.pair()
        for arguments, cause in [
            ([], "two files"),
            ([old], "only one side"),
            (["-", "-"], "only once"),
            ([old, new, "--fail-over", "much"], "percentage"),
            ([old, new, "--fail-over", "5%", "--normalize"], "never fail"),
            ([old, new, "-o", "out.png"], ".svg"),
            ([old, new, "--json", "-o", old], "would be lost"),
        ]:
            self.assertIn(cause, self.wick("diff", *arguments, status=2).stderr)
        self.assertIn("absent", self.wick("diff", old, "absent", "-o", "out.svg", status=1).stderr)
        self.assertFalse((self.folder / "out.svg").exists())


if __name__ == "__main__":
    harness.main()
