""".nettrace files: made ones of each version, and real ones against independent counts."""

import re

import harness
import nettrace_files as made

MS = 10**6


class Made(harness.TestCase):
    def fields(self, path, event):
        return [
            row["fields"] for row in self.wick_json("report", path, "--events", "--measure", event)["rows"]
        ]

    def test_every_version_gives_the_same_profile(self):
        for name, trace in made.examples().items():
            with self.subTest(name):
                path = self.write("trace", trace.bytes())
                waiting = ("[cut]", *["App.Recurse_[j]"] * 100, "[native or waiting]")
                expected = {
                    ("App.Main_[j]", "App.Old_[j]"): 3,
                    ("App.Main_[j]", "App.New_[j]"): 4,
                    waiting: 7,
                }
                stacks = self.folded(path, "--measure", "wall")
                self.assertEqual(
                    {
                        frames[-102:] if "[cut]" in frames else frames[-2:]: weight // MS
                        for frames, weight in stacks.items()
                    },
                    expected,
                )
                zones = {
                    row["name"]: row["total"]
                    for row in self.wick_json("report", path, "--by", "zone")["rows"]
                }
                self.assertEqual(zones, {"GC": 3 * MS, "Shop/Order": 20 * MS})
                self.assertEqual(self.fields(path, "Shop/Order/Start"), [{"item": "tea"}, {"item": "milk"}])
                values, misfit = self.fields(path, "Shop/Values")
                self.assertEqual(values, {"ok": "true", "sizes": "[5, -6]", "at.x": 7, "at.y": "0.5"})
                self.assertEqual(misfit["data"], "01")
                info = self.wick("info", path).stdout
                self.assertIn("The runtime dropped 5 events", info)
                self.assertRegex(
                    self.wick("export", path, "--format", "chrome").stdout, r'"name":"cpu".*"value":2.5'
                )
                self.assertNotIn("cut short", info)

    def test_plain_rows_are_put_in_order_whatever_their_top_bit(self):
        for top_bit in 0, 1 << 31:
            trace = made.Trace(4, compressed=False)
            start, stop = (trace.kind(made.RUNTIME, id, version=1) | top_bit for id in (1, 2))
            trace.event(stop, 23, bytes(10), tid=2)
            trace.event(start, 20, bytes(18))
            trace.event(trace.kind("Shop", 1, "End"), 30)
            rows = self.wick_json("report", self.write("trace", trace.bytes()), "--by", "zone")["rows"]
            self.assertEqual([(row["name"], row["total"]) for row in rows], [("GC", 3 * MS)])

    def test_a_label_gives_an_event_its_version(self):
        trace = made.Trace(6)
        payload = (7).to_bytes(4, "little") + bytes(6)
        trace.event(trace.kind(made.RUNTIME, 2), 1, payload, activity=1, labels=bytes([10, 1]))
        found = self.fields(self.write("trace", trace.bytes()), made.RUNTIME + "/GC/Stop")
        self.assertEqual(found, [{"Count": 7, "Depth": 0, "ClrInstanceID": 0}])

    def test_an_array_of_characters_may_hold_a_surrogate_pair(self):
        trace = made.Trace(6)
        kind = trace.kind("Shop", 1, "Sign", [("text", (made.FIXED_ARRAY, made.CHARACTER, 6))])
        trace.event(kind, 1, made.wide("a😀\0b"))
        self.assertEqual(self.fields(self.write("trace", trace.bytes()), "Shop/Sign"), [{"text": "a😀b"}])

    def test_what_version_6_adds(self):
        path = self.write("trace", made.example(6).bytes())
        expected = {
            "less": -3,
            "more": 300,
            "text": "é",
            "code": "ab",
            "flag": "true",
            "near": "hi",
            "far": "01020304",
        }
        self.assertEqual(self.fields(path, "Shop/New"), [expected])
        threads = self.wick_json("report", path, "--by", "thread")["rows"]
        self.assertEqual(
            {(row["pid"], row["tid"], row["name"]) for row in threads}, {(77, 1, "t1"), (77, 2, "t2")}
        )

    def test_a_trace_that_ends_early_keeps_what_came_before(self):
        for version in 4, 6:
            whole = made.example(version).bytes()
            cut = whole[: whole.index(made.wide("Main"))]
            info = self.wick("info", self.write("trace", cut)).stdout
            self.assertRegex(info, r"Samples +8")
            self.assertIn("The trace is cut short", info)
            self.assertIn("8 stacks hold code that the trace does not name", info)
            self.assertIn(
                "ends inside its header", self.wick("info", self.write("trace", whole[:40]), status=1).stderr
            )
        damaged = made.example(4).data + b"\7" * 40
        self.assertIn(
            f"damaged at offset {len(damaged) - 40}", self.wick("info", self.write("trace", damaged)).stdout
        )

    def test_a_later_version_is_refused_by_name(self):
        later = b"Nettrace\0\0\0\0\7" + made.example(6).bytes()[13:]
        self.assertIn("nettrace version 7", self.wick("info", self.write("trace", later), status=1).stderr)


class Corpus(harness.TestCase):
    def test_known_answers(self):
        infos, asked = {}, 0
        for line in harness.shared("corpus/ANSWERS.tsv").read_text().splitlines():
            path, question, answer = (line.split("\t") + ["", ""])[:3]
            if not path.startswith("nettrace/"):
                continue
            info = infos[path] = infos.get(path) or self.wick_json("info", harness.shared(f"corpus/{path}"))
            totals = {row["measure"]: row["total"] for row in info["totals"]}
            if question == "format version" or question == "events":
                found = info["facts"]["records" if question == "events" else "version"]
            else:
                found = info["samples"] if made.SAMPLER in question else totals[question.split()[-1]]
            asked += 1
            self.assertEqual(
                (path, question, str(found), info["facts"].get("lost events")), (path, question, answer, None)
            )
        self.assertGreater(asked, 20)

    def test_events_are_as_many_as_perfview_counts(self):
        name = "eventpipe-dotnetcore3.0-win-x64-objver4.nettrace"
        baseline = harness.shared(f"corpus/nettrace/expected/{name}.baseline.txt").read_text()
        theirs = dict(re.findall(r"^(\S+), (\d+),", baseline, re.M))
        info = self.wick_json("info", harness.shared(f"corpus/nettrace/{name}.zip"))
        ours = {row["measure"]: str(row["total"]) for row in info["totals"] if row["measure"] in theirs}
        self.assertGreater(len(ours), 20)
        self.assertEqual(ours, {event: theirs[event] for event in ours})

    def test_a_benchmark_has_names_phases_and_its_own_events(self):
        path = harness.shared("corpus/nettrace/activity.nettrace")
        rows = {row["name"]: row["total"] for row in self.wick_json("report", path)["rows"]}
        self.assertEqual(rows["TraceQ.Fixtures.HotLoopBench.ActivityLoop.RunActivities"], max(rows.values()))
        zones = {row["name"]: row for row in self.wick_json("report", path, "--by", "zone")["rows"]}
        self.assertEqual(zones["Filtrace-ActivityBench/Order"]["count"], 40)
        self.assertAlmostEqual(max(rows.values()) / zones["actual"]["total"], 1, delta=0.01)


if __name__ == "__main__":
    harness.main()
