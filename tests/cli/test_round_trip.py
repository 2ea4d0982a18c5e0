"""Exports random profiles under random options, reads them back, and compares stacks and weights."""

import json
import random

import harness
import profiles as p
import waiting
import zones
from test_report_reference import FILTERS, THREADS, TRANSFORMS, random_samples

FORMATS = ["speedscope", "firefox", "chrome"]
AWKWARD = ["a b", 'q"\\', "semi;colon", "über_[k]", "(idle) not", "x" * 3000]


class RoundTrip(harness.TestCase):
    def check(self, source, *options, measure="cpu"):
        options = [*options, "--measure", measure]
        expected = self.wick("export", source, "--format", "folded", *options, status=None)
        for name in FORMATS:
            with self.subTest(name, options=options):
                self.wick(
                    "export", source, "--format", name, "-o", "out", *options, status=expected.returncode
                )
                if expected.returncode == 0:
                    found = self.wick("export", "out", "--format", "folded", "--measure", measure)
                    self.assertEqual(found.stdout, expected.stdout)

    def test_random_profiles_and_options(self):
        for seed in range(25):
            rng = random.Random(seed)
            samples = random_samples(rng, rng.choice([THREADS, THREADS[:2], [None]]))
            samples += [samples[0]._replace(calls=(p.Call(name),), quality=p.EXACT) for name in AWKWARD]
            source = p.write_profile(self.folder / f"{seed}.wick", samples)
            groups = [group for group in FILTERS[1:] + TRANSFORMS if rng.random() < 0.2]
            options = [word for group in groups for word in rng.choice(group)]
            self.check(source, *options, measure=rng.choice(["cpu", "cpu", "samples", "faults"]))

    def test_what_a_profile_lacks_comes_back_once(self):
        notes, samples = ["It is cut short.", 'A "second" note: 100%s.'], [p.Sample(p.calls("main"))]
        for recorder, lost in ("perf", 7), ("etw", 0):  # what ETW counts as lost is not samples
            source = p.write_profile(self.folder / "in.wick", samples, {"recorder": recorder}, notes, lost=7)
            for name in FORMATS + ["pprof"]:
                with self.subTest(name, recorder=recorder):
                    self.wick("export", source, "--format", name, "-o", "once")
                    self.wick("export", "once", "--format", name, "-o", "twice")
                    report = self.wick_json("report", "twice")
                    self.assertEqual((report["notes"], report["lost"]), (notes, lost))

    def test_other_measures(self):
        waiting.write(self.folder / "waits.wick", waiting.SPANS + waiting.IDLE)
        self.check("waits.wick", measure="wait")
        self.check("waits.wick", "--time", "5ms..60ms", measure="wall")
        for measure in "alloc", "peak", "live":
            self.check(harness.ROOT / "tests/data/version1-heap.wick", measure=measure)

    def test_text_without_threads_or_times(self):
        self.check(self.write("in", "main;a 2.5\nmain;b_[k] 7\n[cut];c 1\n"), measure="samples")
        for name in FORMATS:
            self.wick("export", "in", "--format", name, "-o", "out")
            self.assertIn("no times", self.wick("report", "out", "--time", "1s..", status=1).stderr)

    def test_threads_counts_times_and_zones_come_back(self):
        zones.write_game(self.folder / "game.wick")
        views = [["--by", "thread"], ["--measure", "samples"], ["--by", "module"]]
        for name in FORMATS:
            self.wick("export", "game.wick", "--format", name, "-o", "out")
            for view in views + [["--time", "1.05s..3.05s"]] * (name != "speedscope"):
                with self.subTest(name, view=view):
                    ours, theirs = (
                        self.wick_json("report", file, *view)["rows"] for file in ("game.wick", "out")
                    )
                    self.assertEqual(
                        *([(row["name"], row["self"]) for row in rows] for rows in (ours, theirs))
                    )
            ours, theirs = (
                {
                    row["name"]: (row["count"], row["total"])
                    for row in self.wick_json("report", file, "--by", "zone")["rows"]
                }
                for file in ("game.wick", "out")
            )
            self.assertLessEqual(ours.items(), theirs.items(), name)

    def test_zones_that_overlap_all_come_back(self):
        edges = [
            (ph, id, id * 10 + length) for id in range(300) for ph, length in (("b", 0), ("e", 45 + id % 7))
        ]
        events = [{"ph": ph, "name": f"job{id % 3}", "id": id, "ts": ts, "pid": 1} for ph, id, ts in edges]
        self.write("jobs.json", json.dumps(events))
        self.wick("export", "jobs.json", "--format", "speedscope", "-o", "out")
        ours, theirs = (
            {(row["name"], row["count"]) for row in self.wick_json("report", file, "--by", "zone")["rows"]}
            for file in ("jobs.json", "out")
        )
        self.assertEqual(ours, theirs)
        self.assertLessEqual(len(json.loads((self.folder / "out").read_text())["profiles"]), 7)

    def test_the_firefox_profiler_is_told_to_draw_a_plot_s_values(self):
        zones.write_game(self.folder / "game.wick")
        counters = json.loads(self.wick("export", "game.wick", "--format", "firefox").stdout)["counters"]
        self.assertEqual([counter["display"]["graphType"] for counter in counters], ["line-accumulated"])

    def test_lines_come_back(self):
        stacks = [
            (p.Call("main", file="a.c", line=5), p.Call("f", file="b.c", line=line)) for line in (7, 9, 9)
        ]
        p.write_profile(
            self.folder / "profile.wick",
            [p.Sample(stack, time=(at + 1) * p.MS) for at, stack in enumerate(stacks)],
        )
        for name in "firefox", "chrome":
            self.wick("export", "--format", name, "-o", "out")
            rows = self.wick_json("report", "out", "--by", "line")["rows"]
            self.assertEqual(
                [(row["name"], row["self"]) for row in rows], [("b.c:9", 2e6), ("b.c:7", 1e6), ("a.c:5", 0)]
            )

    def test_the_extension_picks_the_format(self):
        zones.write_game(self.folder / "profile.wick")
        for name, key in (
            ("a.speedscope.json", "profiles"),
            ("a.firefox.json", "threads"),
            ("a.json", "traceEvents"),
        ):
            self.wick("export", "-o", name)
            self.assertIn(key, json.loads((self.folder / name).read_text()))

    def test_an_inverted_export_starts_with_the_innermost_frames(self):
        self.write("in", "main;a;leaf 2\nmain;b;leaf 3\n")
        self.wick("export", "in", "--invert", "-o", "out.speedscope.json")
        self.assertEqual(self.folded("out.speedscope.json"), self.folded("in", "--invert"))


if __name__ == "__main__":
    harness.main()
