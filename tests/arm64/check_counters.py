"""wick stat and wick list on the emulated PMU, which has a cycle counter and six others.

The emulator takes one cycle and one nanosecond for each instruction."""

import harness
import test_stat
from test_stat import by_event, counted

TURNS = 200_000_000
LOOP = 2 * TURNS  # instructions
INSTRUCTIONS = "r8:u"


class Hardware(test_stat.Counting):
    def assert_loop(self, value, error=0.002):
        self.assertAlmostEqual(value / LOOP, 1, delta=error)

    def test_the_usual_events_and_their_metrics(self):
        report = self.stat(*counted("loop", TURNS))
        counts = by_event(report)
        for event in "instructions", "cycles", "task-clock":
            self.assert_loop(counts[event]["value"], 0.02)
            self.assertEqual(counts[event]["running"], 1)
        self.assertEqual(
            (counts["branch-misses"]["value"], counts["branch-misses"]["status"]), (None, "not supported")
        )
        metrics = {row["metric"]: row["value"] for row in report["metrics"]}
        for name in "ipc", "frequency":
            self.assertAlmostEqual(metrics[name], 1, delta=0.01)

    def test_every_spelling_counts_the_same(self):
        (unit,) = (row["name"] for row in self.wick_json("list", "*/inst_retired/")["events"])
        spellings = ["instructions", "inst_retired", "r8", unit, unit.replace("inst_retired", "event=8")]
        values = self.values("{" + ",".join(spellings) + "}:u", *counted("loop", TURNS))
        self.assert_loop(min(values))
        self.assert_loop(max(values))

    def test_perf_agrees(self):
        events, program = "instructions:u,cycles:u,instructions", counted("loop", TURNS)
        lines = harness.check(
            harness.run(["perf", "stat", "-x,", "-e", events, *program])
        ).stderr.splitlines()
        for ours, line in zip(self.values(events, *program), lines, strict=True):
            self.assertAlmostEqual(ours / int(line.split(",")[0]), 1, delta=0.01)

    def test_modes(self):
        both, user, kernel = self.values("{r8,r8:u,r8:k}", *counted("calls", 100_000))
        self.assertAlmostEqual((user + kernel) / both, 1, delta=0.01)
        self.assertGreater(kernel, 2 * user)  # the program also compares strings for each call
        (row,) = self.stat("-e", "r8", *counted("calls", 100_000), ordinary=True)["counters"]
        self.assertEqual(row["mode"], "user")
        self.assertAlmostEqual(row["value"] / user, 1, delta=0.05)

    def test_events_that_take_turns_are_scaled(self):
        for more in (), ("--per-cpu",):
            rows = self.stat(*more, "-e", ",".join([INSTRUCTIONS] * 12), *counted("loop", TURNS))["counters"]
            for row in rows:
                self.assertAlmostEqual(row["running"], 0.5, delta=0.1)
                self.assert_loop(row["value"], 0.02)
                self.assertLess(row["raw"], 0.7 * LOOP)

    def test_a_group_too_large_is_named(self):
        group = "{" + ",".join([INSTRUCTIONS] * 7) + "}"
        *members, alone = self.stat("-e", f"{group},instructions:u", *counted("loop", TURNS))["counters"]
        self.assertEqual({row["value"] for row in members}, {None})
        self.assertIn(f"the group {group} is too large", members[0]["remark"])
        self.assert_loop(alone["value"])

    def test_a_group_that_finds_no_room_is_named(self):
        group = "{" + ",".join([INSTRUCTIONS] * 6) + "}"
        pinned, *members = self.stat("-e", f"r8:uD,{group}", *counted("loop", TURNS))["counters"]
        self.assert_loop(pinned["value"])
        self.assertEqual({(row["value"], row["running"]) for row in members}, {(None, 0)})
        self.assertIn(f"the group {group} never had", members[0]["remark"])

    def test_whole_cpus_by_interval(self):
        report = self.stat("-a", "--per-cpu", "-I", "50ms", "-e", INSTRUCTIONS, *counted("loop", TURNS))
        self.assert_loop(report["counters"][0]["value"], 0.02)
        parts = [cpu["counters"][0]["value"] for interval in report["intervals"] for cpu in interval["cpus"]]
        self.assertEqual(sum(parts), report["counters"][0]["value"])

    def test_the_list_has_what_opens(self):
        names = [row["name"] for row in self.wick_json("list", "core")["events"]]
        self.assertLessEqual({"cycles", "instructions"}, set(names))
        self.assertNotIn("LLC-loads", names)


if __name__ == "__main__":
    harness.main()
