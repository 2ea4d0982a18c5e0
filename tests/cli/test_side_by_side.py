"""Several events in one table, with their ratios."""

import asking
import harness
from profiles import MS, Call, Sample, write_profile

# By function: how many samples each event has there.
EVENTS = "cycles", "instructions", "branches", "branch-misses", "cache-misses"
PERIODS = 1000, 5000, 100, 10, 50
SAMPLES = {
    "fast": (100, 60, 50, 40, 0),
    "slow": (200, 30, 40, 80, 90),
    "rare": (2, 1, 0, 0, 0),
    "aside": (0, 0, 0, 0, 1),
}


def perf_script():
    return "".join(
        f"app 7 1.000000: {period} {event}:\n\t1 {function}+0x1 (/bin/app)\n\t2 main+0x1 (/bin/app)\n\n"
        * count
        for function, counts in SAMPLES.items()
        for event, period, count in zip(EVENTS, PERIODS, counts)
    )


def ratios(row):
    return {ratio["name"]: (ratio["value"], ratio["few_samples"]) for ratio in row["ratios"]}


class SideBySide(asking.AskingTest):
    def setUp(self):
        super().setUp()
        self.path = self.write("script", perf_script())

    def test_each_function_has_every_measure_and_the_usual_ratios(self):
        for measure in "cycles", "branches":
            report = self.wick_json("report", self.path, "--measure", measure)
            self.assertIn("aside", [row["name"] for row in report["other_rows"]])
            rows = {row["name"]: row for row in report["rows"] + report["other_rows"]}
            self.assertEqual(ratios(rows["fast"])["IPC"], (3, False))
            self.assertEqual(ratios(rows["slow"])["branch-misses %"], (20, False))
            self.assertEqual(ratios(rows["slow"])["cache-misses/1k instr"], (30, False))
            self.assertEqual(ratios(rows["rare"])["IPC"], (2.5, True))
            self.assertEqual(ratios(rows["aside"])["IPC"], (None, False))
            self.assertEqual(
                rows["aside"]["beside"][-1], {"measure": "cache-misses", "self": 50, "total": 50}
            )
            self.assertEqual(
                rows["main"]["beside"][-1], {"measure": "cache-misses", "self": 0, "total": 4550}
            )

    def test_filters_apply_to_every_measure(self):
        report = self.wick_json("report", self.path, "--focus", "fast")
        self.assertEqual([side["total"] for side in report["beside"]], [300000, 5000, 400, 0])
        self.assertEqual(ratios(report)["IPC"], (3, False))

    def test_a_line_is_one_row_whichever_of_its_functions_is_heaviest(self):
        first, second = ((Call(name, file="sort.h", line=5),) for name in ("sort<int>", "sort<char>"))
        samples = [Sample(first, 9 * MS), Sample(second), Sample(second, 7, measure="faults")]
        report = self.wick_json("report", write_profile(self.folder / "line.wick", samples), "--by", "line")
        rows = report["rows"] + report["other_rows"]
        self.assertEqual([(row["self"], row["beside"][0]["self"]) for row in rows], [(10 * MS, 7)])

    def test_text_marks_thin_ratios_and_keeps_to_the_terminal(self):
        self.assertRegex(self.wick("report", self.path).stdout, r"(?s)~2\.5 +rare.*~ marks a ratio")
        narrow = self.wick_on_terminal("report", self.path, columns=80, env={"NO_COLOR": "1"})
        self.assertLessEqual(max(map(len, narrow.splitlines())), 80)
        self.assertIn("More columns need a wider terminal", narrow)

    def test_folded_stacks_are_of_one_event(self):
        result = self.wick("export", self.path, "--format", "folded")
        self.assertNotIn("aside", result.stdout)
        self.assertIn("of cycles", result.stderr)

    def test_the_viewer_gets_the_same(self):
        report, table = self.wick_json("report", self.path), self.open(self.path)("functions")
        self.assertEqual((table["beside"], table["ratios"]), (report["beside"], report["ratios"]))
        rows = {row["name"]: (row["beside"], row["ratios"]) for row in report["rows"]}
        self.assertEqual({row["name"]: (row["beside"], row["ratios"]) for row in table["rows"]}, rows)


if __name__ == "__main__":
    harness.main()
